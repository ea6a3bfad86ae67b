package cli

import (
	"fmt"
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
				lines = append(lines, fmt.Sprintf("%s %s --%s %s %q",
					command.program(), v.name, flag.Name, flag.Value.Type(), flag.DefValue))
			})
		}
	}
	mattest.Promised(t, "../../../api/flags.txt", lines)
}
