package estimate

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/choose"
	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/replay"
	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/repr"
)

// Replaying is how experts are to be replayed.
type Replaying struct {
	// Horizon is 1 to keep the one-step fit, and 0 to keep it where it drives as well.
	Horizon int
	// Plant is nil, or returns the plant that the user gave for an expert.
	Plant func(expert string) (*replay.Plant, error)
}

// Replays is what a fleet of experts says of replaying one.
type Replays struct {
	// Plant is nil if the demonstrations could not show it, and Why then says so.
	Plant *replay.Plant
	Why   string
	Units structure.Units
	// Rows is how many rows a typical expert has, and Failing the share of the experts whose replay fails.
	Rows    int
	Failing float64
	// Methods is nil where the one-step fit stays.
	Methods *choose.Fleet
}

// Replay is how one expert's gain drives. The strays have an entry per state.
type Replay struct {
	Plant *replay.Plant
	// Own are the strays on the rows that the gain was fitted to. In HeldOut each half of those rows is driven by a fit
	// to the other half.
	Own, HeldOut []replay.Stray
	// IsFitted says that the gain was fitted on its replay.
	IsFitted bool
}

// replay fits the experts on their loops where that is better, and replays each.
func (p *pipeline) replay(ctx context.Context, plants []Plant) (err error) {
	if p.Layout.Kind != datasets.Imitation || p.stream != nil {
		return nil
	}
	hasRows := replay.Serves(p.layout()) && (p.logs != nil || p.sites != nil)
	var rows []*pem.Plant
	if hasRows {
		rows = p.rows()
	}
	if p.Fleet == nil {
		if p.fleet.Replays, err = p.learnReplays(ctx, rows, plants); err != nil {
			return err
		}
		if p.Replaying.Horizon != 0 && p.Replaying.Horizon != 1 && p.fleet.Replays.Methods == nil {
			return fault.Of(datasets.ErrSetting, "the gains cannot be fitted over a [Settings.Horizon]: %s",
				cmp.Or(p.fleet.Replays.Why, "the runs are too short, or the gains follow setpoints"))
		}
	}
	fleet := p.fleet.Replays
	if !hasRows || fleet == nil || fleet.Units.Scale == nil {
		return nil
	}
	var questions []replayQuestion
	var asked []int
	for i, plant := range plants {
		own := fleet.Plant
		if p.Replaying.Plant != nil {
			if own, err = p.Replaying.Plant(plant.Name); err != nil {
				return err
			}
		}
		if own != nil && rows[i].Pairs > 0 {
			q := replayQuestion{
				Loop: replay.Loop{Plant: *own, Layout: p.layout(), Limits: p.Limits}, Units: fleet.Units, Gain: plant.Fit.Whole(),
			}
			q.Earlier = p.Continuation.forPEM(plant.Name)
			if fleet.Methods != nil {
				q.Methods = fleet.Methods.Methods
			}
			questions, asked = append(questions, q), append(asked, i)
		}
	}
	answers, err := ask.Each(ctx, linalg.Picked(rows, asked), func(i int) replayQuestion { return questions[i] })
	for i, a := range answers {
		plant := &plants[asked[i]]
		if plant.Replay = &answers[i].Replay; a.IsFitted {
			plant.Fit.M, plant.Fit.Offset = a.Gain.ColRange(0, a.Gain.Cols-1).Clone(), a.Gain.Col(a.Gain.Cols-1)
			plant.Warnings, plant.Past.Fit = plant.Warnings.OfReplayed(), a.Past
		}
		plant.Replay.Plant = &questions[i].Loop.Plant
	}
	return err
}

// wholeReplay is as many steps as it takes most loops to forget where they started.
const wholeReplay = 200

func (p *pipeline) learnReplays(ctx context.Context, rows []*pem.Plant, plants []Plant) (*Replays, error) {
	if !replay.Serves(p.layout()) {
		return &Replays{Why: "a gain with terms, or on very many columns, is not replayed"}, nil
	}
	members := slices.DeleteFunc(p.members(), func(i int) bool { return rows == nil || rows[i].Pairs == 0 })
	if len(members) == 0 {
		return &Replays{Why: "no consecutive rows were at hand to replay"}, nil
	}
	layout := replay.PlantLayout(p.layout())
	survey, err := pem.NewSurvey(ctx, layout, linalg.Picked(rows, members))
	if err != nil {
		return nil, err
	}
	r := &Replays{Units: survey.Units, Rows: survey.TypicalRows}
	if p.Replaying.Plant != nil {
		r.Plant, err = p.Replaying.Plant(plants[members[len(members)/2]].Name)
	} else {
		r.Plant, r.Why, err = replay.LearnPlant(ctx, survey)
	}
	// Where the residuals are white, the one-step fit is the expert's own gain as nearly as any can be.
	if err != nil || r.Plant == nil || len(p.Loops) > 0 || p.Replaying.Horizon == 1 ||
		p.Replaying.Horizon == 0 && areWhite(plants) {
		return r, err
	}
	s, err := replay.Loop{Plant: *r.Plant, Layout: p.layout(), Limits: p.Limits}.On(ctx, survey)
	if err != nil {
		return nil, err
	}
	settings := choose.Settings{Horizon: p.Replaying.Horizon, Families: []choose.Family{s}, Progress: p.Progress}
	if settings.Horizon < 1 {
		settings.Horizon = min(max(survey.LongestRun/3, 2), wholeReplay)
	}
	methods, err := choose.Learn(ctx, layout, linalg.Picked(rows, members), settings)
	if errors.Is(err, choose.ErrTooShort) || errors.Is(err, repr.ErrNotFinite) {
		return r, nil
	} else if err == nil && (p.Replaying.Horizon != 0 || methods.HasWindows()) {
		r.Methods = methods
	}
	return r, err
}

// replayQuestion asks an expert to replay its gain. With Methods, the gain is first fitted by those.
type replayQuestion struct {
	Loop    replay.Loop
	Units   structure.Units
	Gain    linalg.Matrix
	Methods []choose.Method
	Earlier choose.Earlier
}

type replayAnswer struct {
	Replay
	Gain linalg.Matrix
	Past pem.Past
}

func init() { ask.Handle[replayQuestion]() }

func (q replayQuestion) Answer(plant *pem.Plant) replayAnswer {
	s, layout := replay.Structure{Loop: q.Loop}, replay.PlantLayout(q.Loop.Layout)
	fleet := choose.Fleet{Units: q.Units, Methods: q.Methods}
	fit := func(plant *pem.Plant) linalg.Matrix {
		if q.Methods == nil {
			return s.Gain(q.Units, s.Bind(plant.Rows(q.Units), structure.Objective{Leads: 1}).Guess())
		}
		return s.Gain(q.Units, fleet.Solve(plant, layout, s, q.Earlier).Theta)
	}
	d := replayAnswer{
		Replay: Replay{IsFitted: q.Methods != nil, HeldOut: make([]replay.Stray, len(layout.States))}, Gain: q.Gain,
	}
	if d.IsFitted {
		d.Past = fleet.Solve(plant, layout, s, q.Earlier)
		d.Gain = s.Gain(q.Units, d.Past.Theta)
	}
	d.Own = q.Loop.Strays(d.Gain, plant.Stretches())
	halves := plant.Halves()
	for i := 0; i < len(halves) && min(halves[0].Pairs, halves[1].Pairs) > q.Loop.Layout.RowsPerPair(); i++ {
		for state, stray := range q.Loop.Strays(fit(halves[i]), halves[1-i].Stretches()) {
			d.HeldOut[state].Merge(stray)
		}
	}
	return d
}
