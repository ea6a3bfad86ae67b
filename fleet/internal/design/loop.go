package design

import (
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/internal/law"
	"github.com/kindred/kindred/internal/linalg"
)

// linear returns a law within its limits and with the disturbances still, as [A B; C D] from the measurements and then the setpoints
// to the inputs. Its state is the rest of z. That holds the controller's own commands, whatever reaches the plant.
func linear(l *law.Law) (whole linalg.Matrix, states int) {
	states = l.FirstInput() - l.States
	free := linalg.Identity(l.FirstInput() + len(l.Controlled))
	signals := linalg.New(l.Signals(), free.Cols)
	signals.RowRange(0, l.States).Copy(free.RowRange(states, l.FirstInput()))
	signals.RowRange(l.States, l.FirstInput()).Copy(free.RowRange(0, states))
	signals.RowRange(l.FirstSetpoint(), l.Signals()).Copy(free.RowRange(l.FirstInput(), free.Rows))
	u := signals.RowRange(l.FirstInput(), l.FirstDisturbance()).AddMul(-1, l.K, signals.RowRange(0, l.FirstInput()))
	if l.Feed.Rows > 0 {
		u.AddMul(1, l.Feed, signals.RowRange(l.FirstDisturbance(), l.Signals()))
	}
	whole = signals.Pick(l.Sources()[l.States:], linalg.Indices(free.Cols))
	if len(l.Own) > 0 {
		whole = linalg.Stacked(whole, linalg.Mul(l.Next, signals))
	}
	return linalg.Stacked(whole, u), states
}

// Controller returns the K(z) of u = −K(z) y, with the setpoints held.
func Controller(l *law.Law, dt float64) control.System {
	whole, n := linear(l)
	next, u := whole.Block(0, 0, n, n+l.States), whole.Block(n, 0, l.Inputs, n+l.States).Scale(-1)
	return control.System{
		A: next.ColRange(0, n).Dense(), B: next.ColRange(n, next.Cols).Dense(),
		C: u.ColRange(0, n).Dense(), D: u.ColRange(n, u.Cols).Dense(), Dt: dt,
	}
}

// inputSensitivity returns the response of a plant's inputs to a signal added to them, per sample.
// Its state is the plant's, and then the controller's.
func inputSensitivity(plant, controller control.System) (control.System, error) {
	plant.Dt, controller.Dt = 0, 0
	loop, err := control.Sensitivities(plant, controller)
	return loop.InputSensitivity, err
}

func withoutCopies(s control.System) control.System {
	a, b, c := linalg.WithoutCopies(linalg.From(s.A), linalg.From(s.B), linalg.From(s.C))
	return control.System{A: a.Dense(), B: b.Dense(), C: c.Dense(), D: s.D, Dt: s.Dt}
}

// Tracking returns the closed loop from the setpoints to their columns, and then to the inputs.
func (p Plant) Tracking(l *law.Law) (control.System, error) {
	// The setpoints pass through the plant, as inputs that it gives straight out. The controller's K(z) sets none of them.
	s, count := p.dynamics(), len(l.Controlled)
	whole, n := linear(l)
	passed := l.Inputs + count
	s.b, s.c = linalg.Beside(s.b, linalg.New(s.a.Rows, count)), linalg.Stacked(s.c, linalg.New(passed, s.a.Rows))
	s.d = linalg.Stacked(linalg.Beside(s.d, linalg.New(l.States, count)), linalg.Identity(passed))
	whole.RowRange(n, whole.Rows).Scale(-1)
	whole = linalg.Beside(whole.ColRange(0, n+l.States), linalg.New(whole.Rows, l.Inputs), whole.ColRange(n+l.States, whole.Cols))
	whole = linalg.Stacked(whole, linalg.New(count, whole.Cols))
	closed, err := control.Feedback(s.system(p.Dt), control.System{
		A: whole.Block(0, 0, n, n).Dense(), B: whole.Block(0, n, n, whole.Cols-n).Dense(),
		C: whole.Block(n, 0, passed, n).Dense(), D: whole.Block(n, n, passed, whole.Cols-n).Dense(),
	})
	if err != nil {
		return closed, err
	}
	shown := slices.Concat(l.Controlled, linalg.Indices(l.States + l.Inputs)[l.States:])
	closed, err = closed.Channels(shown, linalg.Indices(passed)[l.Inputs:])
	return withoutCopies(closed), err
}

// anglesFor returns angles, in radians a sample, that are close enough to follow a system with these poles.
func anglesFor(poles []control.Pole) []float64 {
	const perDecade, belowSlowest, lowest, sharp = 80, 0.03, 1e-8, 0.1
	from := 1.0
	var angles []float64
	for _, pole := range poles {
		from = min(from, cmplx.Abs(pole.Z-1))
		if angle, width := cmplx.Phase(pole.Z), math.Abs(1-cmplx.Abs(pole.Z)); angle > 0 && width < sharp*angle {
			for _, away := range []float64{-2, -1, -0.4, 0.02, 0.4, 1, 2} {
				angles = append(angles, min(angle+away*width, math.Pi))
			}
		}
	}
	from = max(belowSlowest*from, lowest)
	angles = append(angles, floats.LogSpan(make([]float64, int(perDecade*math.Log10(math.Pi/from))), from, math.Pi)...)
	slices.Sort(angles)
	return slices.Compact(angles)
}

// sensitivities returns the poles of a closed loop per sample, and the peak of |1/(1 + L)| at each input.
func (p Plant) sensitivities(controller control.System) (poles []control.Pole, peaks []float64, _ error) {
	s, err := inputSensitivity(p.dynamics().system(0), controller)
	if err != nil {
		return nil, nil, err
	}
	s = withoutCopies(s)
	if poles, err = s.Poles(); err != nil {
		return nil, nil, err
	}
	responses, err := s.FrequencyResponse(anglesFor(poles))
	peaks = make([]float64, len(p.Layout.Inputs))
	for _, response := range responses {
		for i := range peaks {
			peaks[i] = max(peaks[i], cmplx.Abs(response.At(i, i)))
		}
	}
	return poles, peaks, err
}

// Regulator is a controller, and what it does to the fitted plant.
type Regulator struct {
	*law.Law
	// Q and R are empty for a PID, and Tuning is nil for any other.
	Q, R   linalg.Matrix
	Tuning *Tuning
	Poles  []control.Pole
	// Margins and Sensitivities have an entry per input, and Steps one per setpoint.
	Margins       []control.Margin
	Sensitivities []float64
	Steps         []Step
	Verdict
}

// Step is how a column follows a unit step of its setpoint.
type Step struct {
	control.StepInfo
	Bandwidth float64
	// PeakInputs has each input's furthest move.
	PeakInputs []float64
}

// assess fills in the figures and the verdict.
func (p Plant) assess(g *Regulator) error {
	var figures errgroup.Group
	figures.Go(func() error { return p.Measure(g) })
	g.Verdict = p.Judge(Controller(g.Law, p.Dt))
	g.Doubts = slices.Concat(g.Doubts, p.extrapolation(g.Point), p.Jump())
	return figures.Wait()
}

// Measure fills in the figures, and the poles unless they are known.
func (p Plant) Measure(g *Regulator) error {
	controller := Controller(g.Law, p.Dt)
	var workers errgroup.Group
	workers.Go(func() (err error) {
		g.Margins, err = control.Margins(p.dynamics().system(p.Dt), controller)
		return err
	})
	workers.Go(func() error {
		poles, peaks, err := p.sensitivities(controller)
		g.Sensitivities = peaks
		if g.Poles == nil {
			for _, pole := range poles {
				if p.Dt > 0 {
					pole.Frequency /= p.Dt
				}
				g.Poles = append(g.Poles, pole)
			}
		}
		return err
	})
	workers.Go(func() (err error) {
		// A loop too slow or ill-conditioned for these figures is still judged.
		g.Steps, _ = p.steps(g.Law)
		return nil
	})
	if err := workers.Wait(); err != nil {
		return fmt.Errorf("plant %q: %w", p.Name, err)
	}
	return nil
}

func (p Plant) steps(l *law.Law) (steps []Step, _ error) {
	if len(l.Controlled) == 0 {
		return nil, nil
	}
	closed, err := p.Tracking(l)
	if err != nil {
		return nil, err
	}
	infos, err := closed.StepInfo()
	if err != nil {
		return nil, err
	}
	if closed, err = closed.Channels(linalg.Indices(len(l.Controlled)), nil); err != nil {
		return nil, err
	}
	bandwidths, err := closed.Bandwidth()
	if err != nil {
		return nil, err
	}
	for i := range l.Controlled {
		step := Step{StepInfo: infos[i][i], Bandwidth: bandwidths.At(i, i)}
		for _, input := range infos[len(l.Controlled):] {
			step.PeakInputs = append(step.PeakInputs, input[i].Peak)
		}
		steps = append(steps, step)
	}
	return steps, nil
}
