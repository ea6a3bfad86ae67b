package repr

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/internal/prior"
)

// Structure is the form that plants' coefficients M take.
type Structure string

const (
	// Auto lets validation choose.
	Auto Structure = ""
	// LowRank is M = F Φ, with F the plant's own.
	LowRank Structure = "lowrank"
	// Nominal is M = M₀ + F Φ + D, with F the plant's own and D small. It suits
	// sampled physical plants, whose A is near the identity.
	Nominal Structure = "nominal"
)

// Settings for [Learn]. The zero value chooses everything from the data.
type Settings struct {
	// Rank is the number of rows of Φ, or 0 to choose it.
	Rank      int
	Structure Structure
	// OutputLags says that z starts with this many past values of y, latest first,
	// which lets validation feed predictions back.
	OutputLags int
	// Horizon is how many steps validation runs ahead, at most 100; the default is 10.
	Horizon int
	// LeftOut has the indices of plants that are fitted but have no part in what is shared, such as copies of others.
	LeftOut []int
	// Baseline learns nothing but the fleet's spreads, outliers and pooled fit.
	// Each plant gets its own least squares, and there is no Phi.
	Baseline bool
	// Progress, if set, is told the stage and the part of the work done, from 0 to 1.
	Progress func(stage string, done float64)
}

// givesWay reports whether the fleet's own plants may leave the prior. Asking for M = F Φ rules that out.
func (s Settings) givesWay() bool { return s.Structure != LowRank && !s.Baseline }

func (s Settings) structures() []Structure {
	if s.Structure == Auto {
		return []Structure{LowRank, Nominal}
	}
	return []Structure{s.Structure}
}

// complete checks the settings against a fleet's dimensions and fills in the defaults.
func (s Settings) complete(size fleetSize) (Settings, error) {
	s.Horizon = cmp.Or(s.Horizon, 10)
	if s.Progress == nil {
		s.Progress = func(string, float64) {}
	}
	switch {
	case s.Structure != Auto && s.Structure != LowRank && s.Structure != Nominal:
		return s, fmt.Errorf("%w: the structure %q is neither %s nor %s", ErrSetting, s.Structure, LowRank, Nominal)
	case s.Horizon < 1 || s.Horizon > 100:
		return s, fmt.Errorf("%w: a horizon of %d is not from 1 to 100", ErrSetting, s.Horizon)
	case s.OutputLags < 0 || s.OutputLags > size.regressors/size.outputs:
		return s, fmt.Errorf("%w: %d regressors cannot hold %d lags of %d outputs", ErrSetting, size.regressors,
			s.OutputLags, size.outputs)
	case s.Rank < 0 || s.Rank > size.largestRank():
		return s, fmt.Errorf("%w: %d is not from 1 to %d, the lesser of the regressors (%d) and plants × outputs (%d × %d)",
			ErrRank, s.Rank, size.largestRank(), size.regressors, size.plants, size.outputs)
	}
	return s, nil
}

type fleetSize struct{ plants, regressors, outputs int }

func (s fleetSize) largestRank() int { return min(s.regressors, s.plants*s.outputs) }

func (s Structure) shape() prior.Shape {
	if s == LowRank {
		return prior.LowRank
	}
	return prior.Nominal
}

// takingPart returns the indices of the plants that are not left out.
func (s Settings) takingPart(plants int) ([]int, error) {
	places := linalg.Indices(plants)
	for _, place := range s.LeftOut {
		if place < 0 || place >= plants {
			return nil, fmt.Errorf("%w: there is no plant %d to leave out", ErrSetting, place)
		}
		places[place] = -1
	}
	if places = slices.DeleteFunc(places, func(place int) bool { return place < 0 }); len(places) == 0 {
		return nil, fmt.Errorf("%w: every plant is left out", ErrSetting)
	}
	return places, nil
}

func sizeOf(f moments.Fleet) fleetSize {
	return fleetSize{len(f.Plants), len(f.Units.ZScale), len(f.Units.YScale)}
}
