package release

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/kindred/kindred/internal/mattest"
)

var (
	block = regexp.MustCompile("(?s)```(sh|text)\r?\n(.*?)```")
	// Installing is done already, and testing would never end.
	setUp = regexp.MustCompile(`(?m)^go (install|test) .*$`)
	link  = regexp.MustCompile(`\]\(([^):#]+)(#[^)]*)?\)`)
)

func TestTheManualsCommandsPrintWhatItShows(t *testing.T) {
	for _, page := range []string{"README.md", "docs/tutorial.md"} {
		withExamples(t)
		printed, blocks := "", block.FindAllStringSubmatch(read(filepath.Join(root, page)), -1)
		for _, b := range blocks {
			if b[1] == "sh" {
				printed = shell(t, strings.ReplaceAll(setUp.ReplaceAllString(b[2], ""), "go run ./cmd/", ""))
				continue
			}
			for line := range strings.Lines(b[2]) {
				if !strings.Contains(printed, strings.TrimSpace(line)) {
					t.Errorf("%s shows %q, but the commands before it print\n%s", page, line, printed)
				}
			}
		}
		if len(blocks) == 0 {
			t.Errorf("%s has no commands", page)
		}
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	for _, page := range append(mattest.Must(filepath.Glob(root+"/docs/*.md")), root+"/README.md", root+"/CHANGELOG.md") {
		for _, match := range link.FindAllStringSubmatch(read(page), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), match[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}
