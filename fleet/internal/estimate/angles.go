package estimate

import (
	"context"
	"fmt"
	"maps"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/fault"
)

// CheckUnwrapped is for a part of a fleet's logs, which must be read as the other parts are and so cannot be unwrapped
// unasked.
func CheckUnwrapped(layout datasets.Layout, reading datasets.Reading) error {
	for _, name := range layout.States {
		if turn, wraps := reading.Wraps[name]; wraps && layout.Kind == datasets.Identification {
			return fault.Of(datasets.ErrData, "column %q is an angle that wraps; add [Settings.Angles] '%[1]s=%.7g'", name, turn)
		}
	}
	return nil
}

// unwrap reads a plant's logs again if a measured column plainly wraps, since a loop on such a fit would be wrong.
// A newcomer must be read as its fleet was, and so is refused.
func (p *pipeline) unwrap(ctx context.Context) error {
	var warnings []string
	angles := map[string]float64{}
	maps.Copy(angles, p.Layout.Angles)
	for _, name := range p.Layout.States {
		turn, wraps := p.reading.Wraps[name]
		if !wraps || p.logs == nil || p.Layout.Kind != datasets.Identification {
			continue
		}
		if p.Fleet != nil {
			return fault.Of(datasets.ErrData,
				"column %q is an angle that wraps, and the fleet's did not; fit the fleet with [Settings.Angles] "+
					"'%[1]s=%.7g'", name, turn)
		}
		angles[name] = turn
		warnings = append(warnings,
			fmt.Sprintf("column %q is an angle that wraps, so it was unwrapped as by [Settings.Angles] '%[1]s=%.7g'",
				name, turn))
	}
	if warnings == nil {
		return nil
	}
	p.Layout.Angles, p.unwrapped = angles, warnings
	return p.gather(ctx)
}
