package fleet_test

import (
	"testing"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

// track returns the model after some logs, by way of its JSON, and the first sample at which it drifted, or 0.
func track(t *testing.T, model *fleet.Model, settings fleet.TrackSettings,
	logs ...datasets.Trajectory) (tracked *fleet.Model, driftedAt int) {
	t.Helper()
	tracker, count := mattest.Must(fleet.NewTracker(model, settings)), 0
	mattest.Must(tracker.Follow(t.Context(), datasets.Trajectories(logs), func(datasets.Pair) error {
		count++
		if driftedAt == 0 && tracker.Status().Drifting {
			driftedAt = count
		}
		return nil
	}))
	tracked = new(fleet.Model)
	if err := tracked.UnmarshalJSON(mattest.Must(mattest.Must(tracker.Model()).MarshalJSON())); err != nil {
		t.Fatal(err)
	}
	return tracked, driftedAt
}

func TestTrackingResumesWithNothingLost(t *testing.T) {
	world := simulate(datasets.Simulation{})
	model, first, second := world.fit(t, 200, fleet.Settings{}), world.newLog(0, 300)[0], world.newLog(1, 300)[0]
	settings := fleet.TrackSettings{Plant: "new", Memory: 200}
	whole, _ := track(t, model, settings, first, second)
	half, _ := track(t, model, settings, first)
	resumed, _ := track(t, half, fleet.TrackSettings{}, second)
	got, want := resumed.Plants[0], whole.Plants[0]
	mattest.Near(t, "A", got.A, want.A, 0)
	mattest.Near(t, "the posterior", got.Posterior, want.Posterior, 0)
	mattest.Near(t, "the noise", got.Noise, want.Noise, 1e-14)
	mattest.Near(t, "the operating point", mattest.Rows(got.OperatingPoint), mattest.Rows(want.OperatingPoint), 1e-14)
	if got.Name != "new" || got.Samples != 598 || len(got.Warnings) > 0 {
		t.Errorf("%s has %d samples and the warnings %q", got.Name, got.Samples, got.Warnings)
	}
}

func TestAStepChangeIsNoticedAndFollowed(t *testing.T) {
	world := simulate(datasets.Simulation{})
	model := fewShot(t, world.fit(t, 200, fleet.Settings{}), world.newLog(0, 500))
	tracked, driftedAt := track(t, model, fleet.TrackSettings{Memory: 300}, world.newLog(1, 3000)[0],
		mattest.Must(world.Log(2, 1, 3000)))
	if off := relativeError(tracked.Plants[0].A, world.Plants[2].A); driftedAt < 3000 || driftedAt > 3100 || off > 0.05 ||
		relativeError(model.Plants[0].A, world.Plants[2].A) < 2*off {
		t.Errorf("the change at 3000 was noticed at %d, and A is off by %g", driftedAt, off)
	}
}

func TestTrackingAllowsForLimits(t *testing.T) {
	rng := mattest.Seeded(5)
	first, _, limit := saturating(rng, "e", 60, 0.3)
	later, k, _ := saturating(mattest.Seeded(5), "e", 20_000, 0.3)
	model := train(t, datasets.Trajectories{first},
		fleet.Settings{Limits: map[string]fleet.Limit{"u1": {Low: -limit, High: limit}}})
	tracked, _ := track(t, model, fleet.TrackSettings{Memory: 1000}, later)
	mattest.Within(t, "the share of the gain", linalg.Dot(linalg.From(tracked.Plants[0].K), k), 1, 0.05)
}
