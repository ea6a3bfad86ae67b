package release

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kindred/kindred/internal/mattest"
)

var (
	block = regexp.MustCompile("(?s)```(sh|text)\r?\n(.*?)```")
	// Installing is done already, testing would never end, and another test runs the example.
	setUp   = regexp.MustCompile(`(?m)^go (install|test|run \./examples).*$`)
	link    = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading = regexp.MustCompile(`(?m)^#+ (.*?)\r?$`)
	// GitHub leaves these out of a heading's anchor.
	punctuation = regexp.MustCompile(`[^\w -]`)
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
			target := filepath.Join(filepath.Dir(page), cmp.Or(match[1], filepath.Base(page)))
			isAnchor := func(h []string) bool {
				return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == match[2]
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if match[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(read(target), -1), isAnchor) {
				t.Errorf("%s links to %s, which has no such heading", page, match[0])
			}
		}
	}
}
