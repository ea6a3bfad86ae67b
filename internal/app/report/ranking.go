package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/verdict"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/words"
)

func isOdd(p *fleet.Plant) bool { return p.Has(fleet.Stranger) || p.Has(fleet.Outlier) }

// changes returns the block on what has changed, which is empty unless later logs show a change.
func (s subject) changes() block {
	if s.Comparison == nil || s.Comparison.Plants[0].Status != fleet.Changed {
		return block{}
	}
	b := block{Title: "What has changed", Text: wording.Changes(s.Model, s.Comparison)}
	for _, p := range s.Comparison.Plants[:min(len(s.Comparison.Plants), mostDetailed)] {
		if p.Status == fleet.Changed {
			item := p.Name + ": " + wording.Hinted(p.Reason) + "."
			if p.Loop != nil {
				item += " " + wording.LoopChange(p.Loop)
			}
			b.Items = append(b.Items, item)
		}
	}
	return b
}

// ranking has the columns that matter first, since a phone shows only those.
func (s subject) ranking(listed []int) block {
	t := table{
		Head: []string{s.noun(), "verdict", "error, free run", "why", "samples fitted"}, Class: "ranking", Sortable: true,
	}
	text := "The worst come first: by their verdict, with faults and changes leading, and then by their error. " +
		"A heading sorts by its column. " +
		wording.ErrorExplained
	if s.Kind == datasets.Imitation {
		t.Head[2] = "error in the actions"
	} else {
		t.Head, text = append(t.Head, "error, 1 step"), text+" A free run is a simulation from the logged inputs alone."
	}
	for _, at := range listed {
		p := &s.Plants[at]
		judged := s.judged[p.Name]
		var why []string
		if judged.Level != verdict.Good {
			why = append(why, judged.Worst().Reason)
		}
		if len(p.Warnings) > 0 {
			why = append(why, words.Count(len(p.Warnings), "warning"))
		}
		cells := []string{
			p.Name, wording.ErrorCell(judged.Error()), cmp.Or(strings.Join(why, "; "), "-"), strconv.Itoa(p.Samples),
		}
		if s.Kind == datasets.Identification {
			cells = append(cells, wording.ErrorCell(wording.ErrorOf(judged.Scores, 1)))
		}
		t.Rows = append(t.Rows, row{slices.Contains(s.detailed, at), isOdd(p), &judged.Level, cells})
	}
	if len(listed) < len(s.Plants) {
		text += fmt.Sprintf(" These are the worst %d of %d; evaluate --json has them all.", mostListed, len(s.Plants))
	}
	if len(s.detailed) < len(s.Plants) {
		text += fmt.Sprintf(" The %d with a link are in this page in detail, with their warnings explained. "+
			"For any other, run report "+
			"with --plant NAME.", len(s.detailed))
	}
	return block{Text: text, Tables: []table{t}}
}
