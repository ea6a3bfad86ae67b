package cli

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/kindred/kindred/internal/mattest"
)

func TestFlagsAreThosePromised(t *testing.T) {
	var lines []string
	for _, command := range []Command{Sysid(), Imitate(), Cluster(nil)} {
		for _, v := range command.verbs {
			flags, _ := v.declare(&console{kind: command.kind})
			flags.VisitAll(func(flag *pflag.Flag) {
				// A choice may gain options at its end, so the two that it started with and each longer list has a line.
				options := strings.Split(flag.Value.Type(), "|")
				for count := min(len(options), 2); count <= len(options); count++ {
					lines = append(lines, fmt.Sprintf("%s %s --%s %s %q",
						command.program(), v.name, flag.Name, strings.Join(options[:count], "|"), flag.DefValue))
				}
			})
		}
	}
	mattest.Promised(t, "../../../api/flags.txt", lines)
}
