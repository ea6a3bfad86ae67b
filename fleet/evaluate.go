package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/estimate"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/screen"
	"github.com/kindred/kindred/repr"
)

// Method is a way to predict.
type Method string

const (
	// Fitted is the plant's fit in the model.
	Fitted Method = "model"
	// OwnData is the fit that the same logs gave with no help from the fleet.
	// Beside hidden states it is a regression with one lag.
	OwnData Method = "own_data"
	// Pooled is one fit to the whole fleet.
	Pooled Method = "pooled"
	// Persistence predicts that nothing changes.
	Persistence Method = "persistence"
)

var methods = []Method{Fitted, OwnData, Pooled, Persistence}

// EvaluateSettings for [Evaluate].
type EvaluateSettings struct {
	// Horizon is scored beside one step and the free run. The default is the model's own, or else 10.
	Horizon int
	// WarmUp is as in [PredictSettings].
	WarmUp int
	// Dynamics are as in [FewShotSettings].
	Dynamics *Dynamics
	Progress Progress
}

// Evaluation is how well a model predicts some logs.
type Evaluation struct {
	// Outputs names the entries of each score.
	Outputs []string `json:"outputs"`
	// Plants are sorted by name.
	Plants  []PlantScores    `json:"plants"`
	Reading datasets.Reading `json:"read"`
	// Residuals has an entry per method, over all the plants. Drivers names what they are
	// compared with: the inputs and disturbances, or for an expert the states.
	Residuals []Residuals `json:"residuals"`
	Drivers   []string    `json:"drivers"`
}

// PlantScores are the scores on one plant's logs.
type PlantScores struct {
	Name    string `json:"name"`
	Samples int    `json:"samples"`
	// Seen counts the samples that the model was fitted on, which are no test of it. Where rows cannot be recognised, as
	// in a model of an earlier release, a log of just the fitted length is taken for the fitted one.
	Seen int `json:"seen"`
	// Scores has each method at each horizon that the logs were long enough for.
	Scores []Score `json:"scores"`
	// Replay is nil except for an expert.
	Replay *Replay `json:"replay,omitempty"`
}

// Evaluate scores a model on logs, beside baselines: at one step, at the horizon and
// in free run, or for experts at one step and in a replay.
// It matches logs to plants by name, unless the model has just one.
func Evaluate(ctx context.Context, model *Model, source datasets.Source,
	settings EvaluateSettings) (*Evaluation, error) {
	warmUp, err := model.warmUpPairs(settings.Horizon, settings.WarmUp)
	if err != nil {
		return nil, err
	}
	logs, err := model.open(source)
	if err != nil {
		return nil, err
	}
	defer logs.Close()
	const usualHorizon = 10
	horizons := slices.Compact([]int{1, cmp.Or(settings.Horizon, max(model.Horizon, 0), usualHorizon), FreeRun})
	if model.Kind == datasets.Imitation {
		horizons = horizons[:1]
	}
	totals, residuals := map[string][]scoreSums{}, make([]residualSums, len(methods))
	blank := newRunErrors(arx.LayoutOf(model.Layout))
	read := datasets.ReadSettings{Progress: settings.Progress.of("scoring")}
	watch := rangeWatch{model: model}
	replays := map[string]*replayer{}
	reading, err := model.readRuns(ctx, logs, read, func(run datasets.Run, plant *Plant) (datasets.Consumer, error) {
		replayer, err := model.newReplayer(plant, settings.Dynamics)
		scorer := &scorer{
			replayer: replayer, replays: replays, Bridging: model.bridging(),
			plant: run.Plant, totals: totals, residuals: residuals, errors: slices.Repeat([]runErrors{blank}, len(methods)),
		}
		for _, horizon := range horizons {
			// One step ahead, every row is scored.
			from := 0
			if horizon == FreeRun {
				from = warmUp
			} else if horizon > 1 {
				from = model.warmUp()
			}
			for _, method := range methods {
				next := method.forecast(model, plant, horizon, from)
				if method == Fitted && horizon == FreeRun {
					next = watch.watching(next, run, horizon)
				}
				scorer.forecasts = append(scorer.forecasts, next)
				scorer.sums = append(scorer.sums, newScoreSums(method, horizon, len(model.Outputs())))
			}
		}
		return scorer, err
	})
	if err != nil {
		return nil, err
	}
	reading.Warnings = append(reading.Warnings, watch.warnings()...)
	evaluation := &Evaluation{Outputs: model.Outputs(), Reading: reading, Residuals: []Residuals{}, Drivers: blank.drivers}
	for i, sums := range residuals {
		if sums.count > 0 {
			evaluation.Residuals = append(evaluation.Residuals, sums.residuals(methods[i]))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(totals)) {
		plant := PlantScores{Name: name, Samples: totals[name][0].count, Scores: []Score{}}
		for _, sums := range totals[name] {
			if sums.count > 0 {
				plant.Scores = append(plant.Scores, sums.score())
			}
		}
		if r := replays[name]; r != nil {
			plant.Replay = model.judged(model.closeOn(r.plant, &r.run.Plant), r.strays)
			model.doubtShort(plant.Replay, plant.Samples)
		} else if model.Kind == datasets.Imitation {
			plant.Replay = model.unreplayed()
		}
		evaluation.Plants = append(evaluation.Plants, plant)
	}
	ranFree := func(p PlantScores) bool {
		return slices.ContainsFunc(p.Scores, func(s Score) bool { return s.Horizon == FreeRun })
	}
	if settings.WarmUp > 0 && !slices.ContainsFunc(evaluation.Plants, ranFree) {
		return nil, fault.Of(repr.ErrTooFewSamples, "no run is longer than its warm-up of %d rows", settings.WarmUp)
	}
	return evaluation, model.countSeen(ctx, logs, evaluation.Plants)
}

func (m *Model) countSeen(ctx context.Context, logs *datasets.Logs, plants []PlantScores) (err error) {
	var runs []estimate.Unseen
	marks, seen := m.marks(), map[string]int{}
	if marks != nil && logs.CanReread() {
		runs, _, err = estimate.FindUnseen(ctx, m.completed(estimate.Job{}), logs, marks)
	}
	for _, run := range runs {
		seen[run.Plant] += run.Repeated
	}
	for i, scores := range plants {
		fit, _ := m.plantFor(scores.Name) // It has been scored.
		if plants[i].Seen = seen[scores.Name]; (runs == nil || fit.past.Runs == nil) && scores.Samples == fit.Samples {
			plants[i].Seen = scores.Samples
		}
	}
	return err
}

func (method Method) forecast(m *Model, plant *Plant, horizon, warmUp int) structure.Forecast {
	baseline := arx.Of(arx.LayoutOf(m.Layout), plant.Own)
	var fit structure.Plant
	switch {
	case method == Fitted:
		fit = m.fitOf(plant)
	case method == Pooled && plant.fitted != nil:
		typical := *plant
		typical.fitted = new(*plant.fitted)
		typical.fitted.Theta = m.methods.Methods[plant.fitted.method].Objective.Structure.Facts().Centre
		fit = m.fitOf(&typical)
	case method == Pooled:
		fit = arx.Plant{Fit: arx.Of(baseline.Layout, m.Prior.Pooled())}
	case method == Persistence && m.Kind == datasets.Imitation:
		return lastAction()
	case method == Persistence:
		baseline.M, baseline.Offset = linalg.New(baseline.M.Rows, baseline.M.Cols).AddDiagonal(1),
			make([]float64, baseline.M.Rows)
		fallthrough
	default:
		fit = arx.Plant{Fit: baseline}
	}
	next, limits := fit.Forecast(horizon, warmUp), m.outputLimits()
	return func(pair datasets.Pair) []float64 { return limits.Clip(next(pair)) }
}

func lastAction() structure.Forecast {
	var previous, current []float64
	return func(pair datasets.Pair) []float64 {
		previous, current = current, append(previous[:0], pair.Y...)
		if !pair.Follows {
			return nil
		}
		return previous
	}
}

// scorer scores one run, and adds the result to its plant's totals.
type scorer struct {
	screen.Bridging
	plant     string
	forecasts []structure.Forecast
	sums      []scoreSums
	totals    map[string][]scoreSums
	// errors and residuals have an entry per method.
	errors    []runErrors
	residuals []residualSums
	// replayer is nil unless an expert's plant is known. It is merged with the other runs' at the end.
	replayer *replayer
	replays  map[string]*replayer
}

func (s *scorer) Add(pair datasets.Pair) error {
	if s.replayer != nil {
		s.replayer.next(pair)
	}
	for i, next := range s.forecasts {
		predicted := next(pair)
		if predicted == nil || pair.Filled {
			continue
		}
		if s.sums[i].add(predicted, pair.Y); i < len(s.errors) {
			s.errors[i].add(pair, predicted)
		}
	}
	return nil
}

func (s *scorer) Close() error {
	for i, run := range s.errors {
		s.residuals[i].add(run)
	}
	if s.totals[s.plant] == nil {
		s.totals[s.plant], s.replays[s.plant] = s.sums, s.replayer
		return nil
	}
	if s.replayer != nil {
		s.replays[s.plant].merge(s.replayer)
	}
	for i, sums := range s.sums {
		s.totals[s.plant][i].merge(sums)
	}
	return nil
}
