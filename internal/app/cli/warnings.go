package cli

import (
	"maps"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/words"
)

// warnAboutReading also puts the hints in the reading, for --json.
func (c *console) warnAboutReading(read datasets.Reading) {
	wording.Hint(read.Warnings)
	for _, warning := range read.Warnings {
		c.warn("%s", warning)
	}
}

// grouped keeps the names that go with each sentence, and the sentences in order.
type grouped struct {
	sentences []string
	names     map[string][]string
}

func (g *grouped) add(name, sentence string) {
	if g.names == nil {
		g.names = map[string][]string{}
	}
	if g.names[sentence] == nil {
		g.sentences = append(g.sentences, sentence)
	}
	g.names[sentence] = append(g.names[sentence], name)
}

// warnAbout says each sentence once, with the plants that it is about.
func (c *console) warnAbout(model *fleet.Model) {
	const sentencesPerWarning = 5
	c.warnAboutReading(model.Reading)
	byCode := map[fleet.Warning]grouped{}
	for _, p := range model.Plants {
		for _, code := range p.Warnings {
			g := byCode[code]
			g.add(p.Name, p.Details[code])
			byCode[code] = g
		}
	}
	for _, code := range slices.Sorted(maps.Keys(byCode)) {
		var others []string
		for i, sentence := range byCode[code].sentences {
			if plants := byCode[code].names[sentence]; i < sentencesPerWarning {
				c.warn("%s: %s", words.List(plants, 10), sentence)
			} else {
				others = append(others, plants...)
			}
		}
		if others != nil {
			c.warn("%s: also marked %q; the model file has the details", words.List(others, 10), code)
		}
	}
}
