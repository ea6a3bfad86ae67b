package fleet

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
)

// explainStrangers says how each differs from the fleet: by the figures that lie furthest outside those of its other
// plants.
func (m *Model) explainStrangers() {
	const mostNamed = 2
	if !slices.ContainsFunc(m.Plants, func(p Plant) bool { return p.Has(Stranger) }) {
		return
	}
	usual := m.fleetFigures()
	for i := range m.Plants {
		p := &m.Plants[i]
		if !p.Has(Stranger) || usual == nil {
			continue
		}
		var sentences []string
		for _, d := range differences(m.figures(p, fewDraws), usual) {
			name, unit := d.split()
			sentences = append(sentences,
				fmt.Sprintf("its %s is %.3g%s, and the fleet's %.3g to %.3g%[3]s", name, d.Value, unit, d.low, d.high))
		}
		if sentences != nil {
			p.Details[Stranger] = strings.Join(sentences[:min(len(sentences), mostNamed)], "; ") +
				"; it is " + p.Details[Stranger]
		}
	}
}

// difference is a figure that lies outside a fleet's range, by so many times the width of that.
type difference struct {
	Figure
	low, high, widths float64
}

// differences has the largest first.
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

// split returns its name as a sentence has it, and its unit after a space.
func (f Figure) split() (name, unit string) {
	name = strings.TrimPrefix(f.Name, "Its ")
	for _, known := range []string{"s", "samples", "Hz", "cycles a sample"} {
		if bare, has := strings.CutSuffix(name, " ("+known+")"); has {
			name, unit = bare, " "+known
		}
	}
	if !strings.HasPrefix(name, "K") {
		name = strings.ToLower(name[:1]) + name[1:]
	}
	return name, unit
}
