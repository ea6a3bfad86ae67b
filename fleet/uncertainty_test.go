package fleet_test

import (
	"fmt"
	"math"
	"math/cmplx"
	"os"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

// share counts how often something holds.
type share struct{ held, tried float64 }

func (s *share) add(holds bool) {
	s.tried++
	if holds {
		s.held++
	}
}

func (s share) expect(t *testing.T, what string, least, most float64) {
	t.Helper()
	t.Logf("%s: %.3f of %g", what, s.held/s.tried, s.tried)
	if !(s.held >= least*s.tried && s.held <= most*s.tried && s.tried > 0) {
		t.Errorf("that is not from %g to %g", least, most)
	}
}

// halves fits the first 25 plants of a fleet, and returns a way to fit the others as newcomers.
func halves(t *testing.T, s datasets.Simulation,
	newcomers, rows int) func(samples int) (*fleet.Model, []datasets.TruePlant) {
	const members = 25
	s.Plants = members + newcomers
	world := simulate(s)
	model := mattest.Must(fleet.Fit(t.Context(), world.logs(rows)[:members], fleet.Settings{Kind: s.Kind}))
	return func(samples int) (*fleet.Model, []datasets.TruePlant) {
		return fewShot(t, model, world.logs(samples + model.RowsPerPair() - 1)[members:]), world.Plants[members:]
	}
}

// sweep marks a test that repeats, for its statistics, what others do once.
func sweep(t *testing.T) {
	if os.Getenv("KINDRED_SWEEPS") == "" {
		t.Skip("set KINDRED_SWEEPS=1 to run this one too")
	}
	t.Parallel()
}

func TestIntervalsCoverTheTruth(t *testing.T) {
	sweep(t)
	for name, s := range map[string]datasets.Simulation{
		"the paper's plants":                {Paper: true},
		"the paper's plants under feedback": {Paper: true, Feedback: true},
		"diverse plants":                    {Paper: true, Diversity: 1},
		"servos":                            {},
		"servos under feedback":             {Feedback: true},
		"the paper's experts":               {Paper: true, Kind: datasets.Imitation},
		"servo experts":                     {Kind: datasets.Imitation},
	} {
		// One fleet's errors reach all of its plants, so it takes many to see the rate, and the more the fewer their
		// coefficients.
		members, newcomers, rows, fleets := 12, 20, 200, 24
		switch {
		case s.Paper && s.Kind == "":
			members, newcomers, fleets = 25, 4, 8
		case s.Paper:
			members, newcomers, rows, fleets = 25, 4, 75, 24
		case s.Kind == datasets.Imitation:
			rows, fleets = 75, 150
		}
		sizes := []int{20, 100, 1000}
		covered := make([]share, len(sizes)+1)
		for seed := range uint64(fleets) {
			s.Plants, s.Seed = members+newcomers, 9000+seed
			world := simulate(s)
			known := mattest.Must(fleet.Fit(t.Context(), world.logs(rows)[:members], fleet.Settings{Kind: s.Kind}))
			covered[len(sizes)].addCoefficients(known, world.Plants)
			for size, samples := range sizes {
				covered[size].addCoefficients(fewShot(t, known, world.logs(samples + 1)[members:]), world.Plants[members:])
			}
		}
		for size, samples := range sizes {
			covered[size].expect(t, fmt.Sprint(name, ", newcomers of ", samples, " samples"), 0.92, 0.98)
		}
		covered[len(sizes)].expect(t, name+", members", 0.92, 0.98)
	}
}

func (s *share) addCoefficients(model *fleet.Model, truths []datasets.TruePlant) {
	for i, p := range model.Plants {
		errors := coefficientErrors(p, truths[i])
		for j, std := range linalg.From(p.Std()).Data {
			s.add(math.Abs(errors.Data[j]) <= 1.96*std)
		}
	}
}

func coefficientErrors(p fleet.Plant, truth datasets.TruePlant) linalg.Matrix {
	if p.K != nil {
		return linalg.From(p.K).Add(-1, linalg.From(truth.K))
	}
	return linalg.Beside(linalg.From(p.A).Add(-1, linalg.From(truth.A)), linalg.From(p.B).Add(-1, linalg.From(truth.B)))
}

func TestPolesAreCovered(t *testing.T) {
	sweep(t)
	var poles share
	for seed := range uint64(6) {
		model, truths := halves(t, datasets.Simulation{Seed: seed}, 40, 100)(60)
		for i := range model.Plants {
			exact := linalg.Eigenvalues(linalg.From(truths[i].A))
			for _, pole := range mattest.Must(model.Poles(&model.Plants[i])) {
				poles.add(slices.ContainsFunc(exact, func(z complex128) bool { return cmplx.Abs(z-pole.Z) <= pole.Within }))
			}
		}
	}
	poles.expect(t, "poles", 0.92, 0.98)
}

func TestPredictionsAreCovered(t *testing.T) {
	world := simulate(datasets.Simulation{Plants: 25 + 40})
	model, _ := halves(t, datasets.Simulation{}, 40, 100)(60)
	var later datasets.Trajectories
	for i := range model.Plants {
		later = append(later, mattest.Must(world.Log(25+i, 1, 60)))
	}
	for _, horizon := range []int{1, 10, fleet.FreeRun} {
		var covered share
		mattest.Must(fleet.Predict(t.Context(), model, later, fleet.PredictSettings{Horizon: horizon, ErrorBars: true},
			func(p fleet.Prediction) error {
				for i, std := range p.Std {
					covered.add(math.Abs(p.Predicted[i]-p.Measured[i]) <= 1.96*std)
				}
				return nil
			}))
		covered.expect(t, fmt.Sprint("predictions at a horizon of ", horizon), 0.92, 0.98)
	}
}

func TestTheChanceOfStabilityIsWhatIsObserved(t *testing.T) {
	sweep(t)
	model, truths := halves(t, datasets.Simulation{}, 120, 100)(20)
	bold := fleet.LQRSettings{Q: mat.NewDiagDense(4, []float64{0, 0, 0, 1}), R: mat.NewDiagDense(2, []float64{1e-6, 1e6})}
	var observed, expected [2]share
	for i, p := range model.Plants {
		bold.Plant = p.Name
		if d := mattest.Must(fleet.LQR(model, bold)); d.Stability != nil {
			_, unstable := control.Margins(truths[i].System, control.Gain(d.K))
			bin := map[bool]int{true: 1}[*d.Stability > 0.8]
			observed[bin].add(unstable == nil)
			expected[bin] = share{expected[bin].held + *d.Stability, expected[bin].tried + 1}
		}
	}
	for bin, e := range expected {
		chance := e.held / e.tried
		margin := 2.5 * math.Sqrt(chance*(1-chance)/e.tried)
		observed[bin].expect(t, fmt.Sprintf("stable where the mean chance is %.3f", chance), chance-margin, chance+margin)
	}
}

func TestErrorBarsAreWithheldWhereResidualsAreColoured(t *testing.T) {
	world := simulate(datasets.Simulation{Plants: 3, SensorNoise: servoSensors})
	model := fewShot(t, world.fit(t, 1000, fleet.Settings{Lags: 1, Horizon: 1}), world.newLog(0, 30))
	p := &model.Plants[0]
	if p.Std() != nil || model.Draws(p, 1) != nil || mattest.Must(model.Poles(p))[0].Within != 0 {
		t.Errorf("there are error bars, and the doubts %q", p.Doubts())
	}
}
