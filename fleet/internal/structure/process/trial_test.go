package process

import (
	"math"
	"reflect"
	"testing"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/innovations"
	"github.com/kindred/kindred/fleet/internal/structure/structuretest"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

func TestATrialsOutcomeOwesNothingToEarlierTrials(t *testing.T) {
	layout := structuretest.Layout(1, 1)
	run := structuretest.Lag{Pole: 0.9, Gain: 1, Noise: 0.02, Delay: 2}.Run(mattest.Seeded(1), 800, 100)
	asked := structuretest.Plant(layout, run)
	units := structuretest.Survey(layout, asked).Units
	s := Shapes{Timing: innovations.Timing{Delays: []float64{0}, Fixed: []bool{false}}}
	form := s.form(draft{Shape{Lags: 1}, values{{LogLag, 0}: 2, {Gain, 0}: 1, {Delay, 0}: 1.5}}, units,
		guess{noise: []float64{0.05}, travels: []travel{{Varies: true}}})
	size := len(form.Centre)
	priors := []pem.Prior{pem.Vague(size), {Mean: form.Centre, Precision: linalg.Identity(size).Scale(1e4)}}
	for _, rows := range []int{150, pem.WholeLog} {
		for _, leads := range []int{1, 8} {
			trial := pem.Trial{
				Units: units, Objective: structure.Objective{Structure: form, Leads: leads, Inflation: 1},
				Priors: priors, Rows: rows, Starts: 4, Most: math.Inf(1), Horizon: 10, WarmUp: 5,
			}
			trial.Answer(asked)
			for _, prior := range priors {
				trial.Priors, trial.Spread = []pem.Prior{prior}, linalg.Identity(size)
				got, want := trial.Answer(asked), trial.Answer(structuretest.Plant(layout, run))
				if len(want) != trial.Starts || !reflect.DeepEqual(got, want) {
					t.Errorf("%d rows, %d leads: the outcomes are %v, and %v for a plant that was never asked",
						rows, leads, got, want)
				}
			}
		}
	}
}
