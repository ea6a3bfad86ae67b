package design

import (
	"errors"
	"fmt"
	"math/cmplx"
	"slices"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/fleet/internal/loop"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/law"
	"github.com/kindred/kindred/internal/linalg"
)

// linear returns a law within its limits and with the disturbances still, as [A B; C D] from the measurements and then
// the setpoints to the inputs. Its state is the rest of z, which holds the controller's own commands, whatever reaches
// the plant.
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

// Tracking returns the closed loop from the setpoints to their columns, and then to the inputs.
func (p Plant) Tracking(l *law.Law) (control.System, error) {
	// The setpoints pass through the plant, as inputs that it gives straight out. The controller's K(z) sets none of them.
	s, count := p.Fit.StateSpace(), len(l.Controlled)
	whole, n := linear(l)
	passed := l.Inputs + count
	s.B, s.C = linalg.Beside(s.B, linalg.New(s.A.Rows, count)), linalg.Stacked(s.C, linalg.New(passed, s.A.Rows))
	s.D = linalg.Stacked(linalg.Beside(s.D, linalg.New(l.States, count)), linalg.Identity(passed))
	whole.RowRange(n, whole.Rows).Scale(-1)
	whole = linalg.Beside(whole.ColRange(0, n+l.States), linalg.New(whole.Rows, l.Inputs),
		whole.ColRange(n+l.States, whole.Cols))
	whole = linalg.Stacked(whole, linalg.New(count, whole.Cols))
	closed, err := control.Feedback(s.System(p.Dt), control.System{
		A: whole.Block(0, 0, n, n).Dense(), B: whole.Block(0, n, n, whole.Cols-n).Dense(),
		C: whole.Block(n, 0, passed, n).Dense(), D: whole.Block(n, n, passed, whole.Cols-n).Dense(),
	})
	if err != nil {
		return closed, err
	}
	shown := slices.Concat(l.Controlled, linalg.Indices(l.States + l.Inputs)[l.States:])
	closed, err = closed.Channels(shown, linalg.Indices(passed)[l.Inputs:])
	return loop.WithoutCopies(closed), err
}

// sensitivities returns the poles of a closed loop per sample, and the peak of |1/(1 + L)| at each input.
func (p Plant) sensitivities(controller control.System) (poles []control.Pole, peaks []float64, _ error) {
	poles, responses, err := p.sensitivity(controller)
	peaks = make([]float64, len(p.Layout.Inputs))
	for _, response := range responses {
		for i := range peaks {
			peaks[i] = max(peaks[i], cmplx.Abs(response.At(i, i)))
		}
	}
	return poles, peaks, err
}

// sensitivity returns the loop's poles, and the sensitivity at the inputs for each of their [loop.Angles].
func (p Plant) sensitivity(controller control.System) ([]control.Pole, []*mat.CDense, error) {
	s, err := loop.InputSensitivity(p.Fit.StateSpace().System(0), controller)
	if err != nil {
		return nil, nil, err
	}
	s = loop.WithoutCopies(s)
	poles, err := s.Poles()
	if err != nil {
		return nil, nil, err
	}
	responses, err := s.FrequencyResponse(loop.Angles(poles))
	return poles, responses, err
}

// Regulator is a controller, and what it does to the fitted plant.
type Regulator struct {
	*law.Law
	// Q and R are empty for a PID, and Tuning is nil for any other controller.
	Q, R   linalg.Matrix
	Tuning *Tuning
	// Gentler is the share of its integral gain that a PID gave up to be vouched for. RFactor is the factor by which an
	// LQR's default R was raised to that end, or 0.
	Gentler, RFactor float64
	// Ignored has the disturbances that an LQR does not read.
	Ignored []int
	Poles   []control.Pole
	// Margins and Sensitivities have an entry per input, and Steps one per setpoint.
	Margins       []control.Margin
	Sensitivities []float64
	Steps         []Step
	// Load is how a PID's output answers a unit step of load at its input.
	Load control.StepInfo
	structure.Verdict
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
	g.Verdict = p.Verdict(g)
	return figures.Wait()
}

// Measure fills in the figures, and the poles unless they are known. A loop that is unstable has only its poles.
func (p Plant) Measure(g *Regulator) error {
	controller := Controller(g.Law, p.Dt)
	var workers errgroup.Group
	workers.Go(func() (err error) {
		g.Margins, err = control.Margins(p.Fit.StateSpace().System(p.Dt), controller)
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
		if g.Steps, _ = p.steps(g.Law); g.Tuning != nil {
			g.Load, _ = p.load(controller, *g.Tuning)
		}
		return nil
	})
	if err := workers.Wait(); errors.Is(err, control.ErrUnstable) {
		g.Margins, g.Sensitivities, g.Steps = nil, nil, nil
	} else if err != nil {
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
