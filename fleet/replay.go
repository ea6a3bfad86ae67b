package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/fleet/internal/design"
	"github.com/kindred/kindred/fleet/internal/estimate"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/fleet/internal/structure/replay"
	"github.com/kindred/kindred/internal/linalg"
)

// Replay is how an imitated gain drives, when its expert's demonstrations are run again with the gain in the expert's
// place.
type Replay struct {
	// Vouched says that the replay is sound on rows that the fit has not seen, and the margins decent.
	// A gain that Fails is not exported. With neither, the loop is unchecked.
	Vouched bool `json:"vouched"`
	Fails   bool `json:"fails"`
	// Reason is empty if the gain is vouched for. Its wording may change.
	Reason string `json:"reason"`
	// Strays has an entry for each state that the actions move. The others are replayed as they were logged.
	Strays []Stray `json:"strays"`
	// PhaseMargin is the least of any action's, in degrees and at most 180.
	// It is 0 if the loop is unstable or the plant unknown.
	PhaseMargin float64 `json:"phase_margin"`
	// Checksum identifies the gain that was replayed, so that the verdict does not outlive an edit.
	Checksum uint32 `json:"checksum,omitzero"`
}

// Stray is how far a state gets from its log, in the log's unit.
type Stray struct {
	State string `json:"state"`
	// Typical is the RMS.
	Typical float64 `json:"typical"`
	Worst   float64 `json:"worst"`
	// LeavesRange says that the state goes clearly outside the range that the expert kept it in.
	LeavesRange bool `json:"leaves_range"`
}

func unchecked(reason string) *Replay { return &Replay{Reason: reason, Strays: []Stray{}} }

// ReplayOf returns an expert's verdict. For an expert that was never replayed, the verdict says why.
func (m *Model) ReplayOf(p *Plant) *Replay {
	return cmp.Or(p.replay(), m.unreplayed())
}

func (p *Plant) replay() *Replay {
	if p.Replay == nil || p.Replay.Checksum != p.gainChecksum() {
		return nil
	}
	return p.Replay
}

// gainChecksum takes the entries as a file has them, which does not keep the sign of a zero.
func (p *Plant) gainChecksum() uint32 {
	entries := slices.Concat(linalg.From(p.K).Clone().Data, p.Offset)
	floats.AddConst(0, entries)
	return crc32.ChecksumIEEE(fmt.Append(nil, entries))
}

func (m *Model) unreplayed() *Replay {
	if m.replays == nil || m.replays.Plant != nil {
		return unchecked("this gain has not been replayed")
	}
	return unchecked(m.replays.Why)
}

// closedLoop is a gain around the plant of its replay, with its margins or the reason that it has none.
type closedLoop struct {
	plant   *replay.Plant
	margins []control.Margin
	err     error
	// runaway is the gain's [Model.runaway]. Some plants need such a gain, but only dynamics that are given can show it.
	runaway string
}

func (m *Model) closeOn(p *Plant, plant *replay.Plant) closedLoop {
	system := control.System{A: plant.A.Dense(), B: plant.B.Dense(), C: plant.C.Dense(), Dt: m.Dt}
	margins, err := control.Margins(system, m.Controller(p))
	loop := closedLoop{plant: plant, margins: margins, err: err}
	if !plant.IsGiven {
		loop.runaway = m.runaway(p)
	}
	return loop
}

// leak is how far from 1 rounding in the logs can move an imitated integral's pole.
const leak = 0.01

// runaway returns why a gain that is unstable by itself must not be used, or "". Such a gain can match a filtered PID's
// actions and its replay, and yet grows without bound whenever a limit opens its loop.
func (m *Model) runaway(p *Plant) string {
	if pole := m.slowestOwnPole(p); pole > 1+leak {
		return fmt.Sprintf("the gain is unstable by itself, with a pole at %.3g, and would run away at a limit; "+
			"if the expert has a filter, give more [Settings.InputLags]", pole)
	}
	return ""
}

// slowestOwnPole returns the largest size of an imitated gain's own poles, which come from its past actions.
func (m *Model) slowestOwnPole(p *Plant) float64 {
	if m.InputLags == 0 {
		return 0
	}
	return linalg.SpectralRadius(linalg.From(m.Controller(p).A))
}

// judged gives the verdict on some strays of a loop, as if they were held out.
func (m *Model) judged(loop closedLoop, strays []replay.Stray) *Replay {
	// A sound replay strays by under mostStray of the fleet's standard deviation, where it would explain half of the
	// variance.
	const leastPhase, slackOfRange, mostStray = 20, 0.1, 0.7
	r, faults := unchecked(""), []string{}
	if errors.Is(loop.err, control.ErrUnstable) {
		faults = append(faults, "the loop is unstable")
	} else if loop.err != nil {
		return unchecked("its margins cannot be worked out: " + loop.err.Error())
	} else if r.PhaseMargin = leastPhaseOf(loop.margins); r.PhaseMargin < leastPhase {
		faults = append(faults, fmt.Sprintf("the loop has only %.0f° of phase margin", r.PhaseMargin))
	}
	if loop.runaway != "" {
		faults = append(faults, loop.runaway)
	}
	for i, s := range strays {
		if !loop.plant.Moves(i) || s.Rows == 0 {
			continue
		}
		spread := m.replays.Units.Scale[i]
		slack := max(slackOfRange*(s.Logged.High-s.Logged.Low), replay.Slack*spread)
		leaves := s.Replayed.Low < s.Logged.Low-slack || s.Replayed.High > s.Logged.High+slack
		own := Stray{m.States[i], math.Sqrt(s.Squares / float64(s.Rows)), s.Worst, leaves}
		if r.Strays = append(r.Strays, own); own.LeavesRange {
			faults = append(faults, fmt.Sprintf("%s goes from %.3g to %.3g, where the expert kept it from %.3g to %.3g",
				own.State, s.Replayed.Low, s.Replayed.High, s.Logged.Low, s.Logged.High))
		} else if own.Typical > mostStray*spread {
			faults = append(faults, fmt.Sprintf("%s typically strays by %.3g, and its standard deviation in the fleet is %.3g",
				own.State, own.Typical, spread))
		}
	}
	if r.Fails = len(faults) > 0; r.Fails {
		r.Reason = faults[0]
	} else if r.Vouched = len(r.Strays) > 0; !r.Vouched {
		r.Reason = tooFewToHoldOut
	}
	return r
}

func leastPhaseOf(margins []control.Margin) float64 {
	return min(slices.MinFunc(margins, func(a, b control.Margin) int { return cmp.Compare(a.Phase, b.Phase) }).Phase, 180)
}

// replayed gives the verdict on a fit's replays.
func (m *Model) replayed(p *Plant, r *estimate.Replay) *Replay {
	loop := m.closeOn(p, r.Plant)
	own := m.judged(loop, r.Own)
	if own.Fails {
		return own
	}
	heldOut := m.judged(loop, r.HeldOut)
	switch {
	case len(heldOut.Strays) == 0:
		own.Vouched, own.Reason = false, tooFewToHoldOut
	case heldOut.Fails && !r.IsFitted:
		// A one-step gain had the fleet's help, which the fits to half of its rows did not.
		own.Vouched, own.Reason = false, "its replay is sound, but that of a gain from half of its rows is not"
	default:
		return heldOut
	}
	return own
}

const tooFewToHoldOut = "it has too few rows to hold some out"

// addReplays gives each expert its verdict.
func (m *Model) addReplays(plants []estimate.Plant, areNewcomers bool) {
	failing := 0
	for i, plant := range plants {
		if p := &m.Plants[i]; plant.Replay != nil {
			p.Replay = m.replayed(p, plant.Replay)
			if p.Replay.Checksum = p.gainChecksum(); p.Replay.Fails {
				failing++
			}
		} else if why := m.runaway(p); why != "" {
			p.Replay = &Replay{Fails: true, Reason: why, Strays: []Stray{}, Checksum: p.gainChecksum()}
		}
	}
	if m.replays != nil && !areNewcomers {
		m.replays.Failing = float64(failing) / float64(len(plants))
	}
	for _, p := range m.Plants {
		m.doubtShort(p.Replay, p.Samples)
	}
}

// doubtShort withholds a verdict that rests on a short log, in a fleet whose long ones show that gains often fail.
func (m *Model) doubtShort(r *Replay, rows int) {
	const often = 0.1
	if r != nil && r.Vouched && 2*rows < m.replays.Rows && m.replays.Failing > often {
		r.Vouched, r.Reason = false,
			fmt.Sprintf("its replay is sound but short, and on some %d rows %.0f%% of the fleet's fail",
				m.replays.Rows, 100*m.replays.Failing)
	}
}

// plantsIn returns a function that finds each expert's plant among some dynamics, or nil if there are no dynamics.
func (m *Model) plantsIn(d *Dynamics) func(expert string) (*replay.Plant, error) {
	if d == nil {
		return nil
	}
	return func(expert string) (*replay.Plant, error) {
		wiring, unwired := m.wire(d)
		plant, unknown := d.plant(expert)
		if err := cmp.Or(unwired, unknown); err != nil {
			return nil, fmt.Errorf("%s: %w", cmp.Or(d.name, "the dynamics"), err)
		}
		a, b, c := wiring.Seen(plant.system)
		return &replay.Plant{A: a, B: b, C: c, IsGiven: true}, nil
	}
}

func (m *Model) wire(d *Dynamics) (design.Wiring, error) {
	return design.Wire(design.Signals{Columns: m.Columns, Units: m.Units, Dt: m.Dt, Setpoints: m.Setpoints}, d.signals)
}

func (m *Model) replaysFault() error {
	r, layout := m.replays, arx.LayoutOf(m.Layout)
	switch {
	case r == nil || r.Units.Scale == nil && r.Plant == nil && r.Methods == nil:
		return nil
	case !replay.Serves(layout) || len(r.Units.Scale) != len(m.All()) || len(r.Units.Centre) != len(m.All()) ||
		!(slices.Min(r.Units.Scale) > 0) || r.Plant != nil && !r.Plant.Suits(layout):
		return errors.New("the parts of learnt.replay do not agree")
	case r.Methods != nil:
		return r.Methods.Check(replay.PlantLayout(layout))
	}
	return nil
}
