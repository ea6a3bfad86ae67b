package fleet

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// explainStrangers says how each stranger differs from a fleet: by the figures that lie furthest outside the other
// plants'.
func (m *Model) explainStrangers(fleet *Model) {
	const mostNamed = 2
	if !slices.ContainsFunc(m.Plants, func(p Plant) bool { return p.Has(Stranger) }) {
		return
	}
	usual := fleet.fleetFigures()
	for i := range m.Plants {
		p := &m.Plants[i]
		if !p.Has(Stranger) || usual == nil {
			continue
		}
		var sentences []string
		for _, d := range differences(m.figures(p, fewDraws), usual) {
			sentences = append(sentences,
				fmt.Sprintf("its %s is %.3g%s, and the fleet's %.3g to %.3g%[3]s", cmp.Or(d.phrase, d.Name), d.Value,
					d.suffix, d.low, d.high))
		}
		if sentences != nil {
			p.Details[Stranger] = strings.Join(sentences[:min(len(sentences), mostNamed)], "; ") +
				"; it is " + p.Details[Stranger]
		}
	}
}

// difference is a figure that lies outside a fleet's range, by so many times the range's width.
type difference struct {
	Figure
	low, high, widths float64
}

// differences returns the figures that lie outside the usual ones, furthest first.
func differences(figures []Figure, usual map[string][]float64) (all []difference) {
	for _, figure := range figures {
		if values := usual[figure.Name]; len(values) > 1 {
			low, high := slices.Min(values), slices.Max(values)
			if outside := max(low-figure.Value, figure.Value-high); outside > figure.Within {
				all = append(all, difference{figure, low, high, outside / (high - low + math.SmallestNonzeroFloat64)})
			}
		}
	}
	slices.SortStableFunc(all, func(a, b difference) int { return cmp.Compare(b.widths, a.widths) })
	return all
}
