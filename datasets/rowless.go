package datasets

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/internal/parallel"
	"github.com/kindred/kindred/internal/screen"
	"github.com/kindred/kindred/internal/words"
	"github.com/kindred/kindred/repr"
)

// dropRows leaves only moments and sums. It empties the runs that are too short for those to hide their rows, and
// returns their names.
func (d *Digest) dropRows() (withheld []string) {
	plants := map[string][]*moments.Record{}
	for i := range d.content.Runs {
		run := &d.content.Runs[i]
		for j, command := range run.Notes.Commands {
			run.Notes.Commands[j] = command.Rounded()
		}
		if count := run.Summary.Count(); count >= d.Layout.fewestHidden() {
			plants[run.Report.Plant] = append(plants[run.Report.Plant], recordOf(run.Summary))
		} else if count > 0 {
			run.Summary, run.Profile = new(repr.Summary), RunProfile{Name: run.Report.Name}
			run.Notes, run.Withheld = new(screen.Notes), true
			withheld = append(withheld, run.Report.Name)
		}
	}
	runs := slices.Collect(maps.Values(plants))
	parallel.Each(len(runs), func(i int) { moments.DropRows(d.Layout.regression(), runs[i]) })
	return withheld
}

func (l Layout) fewestHidden() int {
	return moments.FewestHidden(l.regression().Width(), len(l.Outputs()))
}

func withheldWarnings(runs []string, layout Layout) []string {
	if len(runs) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%s: left out, since the moments of under %d samples give their rows away; "+
		"if rows may leave the site, summarise with [SummarySettings.Excerpts]", words.List(runs, 3), layout.fewestHidden())}
}
