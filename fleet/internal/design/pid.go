package design

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/cmplx"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/fleet/internal/loop"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
)

// ErrNoTuning means a loop that no PI or PID keeps stable within the limit on its sensitivity.
var ErrNoTuning = errors.New("no tuning")

// Tuning is u = Gain·(Weight·r − y + Σ(r − y)/Integral − Derivative·ẏ), with times in samples. The sum includes the
// present error, and ẏ is a backward difference through a lag of Filter.
type Tuning struct {
	Output, Input                      int
	Gain, Integral, Derivative, Filter float64
	Weight                             float64
	// IsGiven says that it was not tuned for this plant alone, so nothing has held its peak sensitivity down.
	IsGiven bool
}

// DerivativeOverFilter bounds the gain on noise to so many times the proportional gain.
const DerivativeOverFilter = 10

// derivativeShares are the ratios of derivative time to integral time that are tried. A larger one would give the
// controller a notch, and the response to a load would ring.
var derivativeShares = []float64{0, 0.005, 0.02, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35}

// response returns the tuning's K(z) with a Gain of 1, where back is 1/z.
func (t Tuning) response(back complex128) complex128 {
	difference := 1 - back
	return 1 + complex(1/t.Integral, 0)/difference +
		complex(t.Derivative, 0)*difference/(1+complex(t.Filter, 0)*difference)
}

// PID tunes one loop for the least error after a load. It gives the stiffest loop within the limit that can be vouched
// for, or else the one that suits the fit. Other inputs stay where they are.
func (p Plant) PID(l Request) (*Regulator, error) {
	t, err := p.tunerFor(l)
	if err != nil {
		return nil, err
	}
	best, gentler, err := t.tune()
	if err != nil {
		return nil, err
	}
	best.Weight = t.weightFor(best)
	g := &Regulator{Law: t.lawOf(best, t.feedforwardShares(best)), Tuning: &best, Gentler: gentler}
	return g, p.assess(g)
}

func (p Plant) tunerFor(l Request) (*tuner, error) {
	if err := p.checkHoldable([]int{l.Output}, []int{l.Input}); err != nil {
		return nil, err
	}
	point, _, err := p.equilibrium(l.Setpoint)
	if err != nil {
		return nil, err
	}
	t := &tuner{Plant: p, output: l.Output, input: l.Input, limit: l.Limit, point: point, shares: derivativeShares[:1],
		mostIntegral: math.Inf(1)}
	if l.Derivative {
		t.shares = derivativeShares
	}
	if err := t.measure(); err != nil {
		return nil, fmt.Errorf("plant %q: %w", p.Name, err)
	}
	return t, nil
}

// tune returns the best tuning, and the share of its integral gain that caution cost.
func (t *tuner) tune() (best Tuning, gentler float64, _ error) {
	stiffest, found := t.search()
	if !found {
		var names []string
		for _, plant := range t.all() {
			names = append(names, strconv.Quote(plant.Name))
		}
		return best, 0, fault.Of(ErrNoTuning,
			"no %s from %s to %s keeps plant %s stable with a peak sensitivity under %g; %s",
			map[bool]string{true: "PID", false: "PI"}[len(t.shares) > 1], t.Layout.States[t.output], t.Layout.Inputs[t.input],
			strings.Join(names, " and "), t.limit, t.remedy())
	}
	best, _ = t.cautious(stiffest)
	return best, max(1-best.Gain/best.Integral/(stiffest.Gain/stiffest.Integral), 0), nil
}

func (t *tuner) vouches(tuning Tuning) bool {
	return t.vouch(&Regulator{Law: t.bareLaw(tuning), Tuning: &tuning}).Doubts == nil
}

// gentled lowers a tuning's gain until it holds across the plant's uncertainty. It returns 0 if the gain would fall
// under least.
func (t *tuner) gentled(tuning Tuning, least float64) float64 {
	const gentler, steps, halvings = 0.7, 16, 5
	holds, gain, failing := t.holding(tuning), tuning.Gain, tuning.Gain
	for step := 0; !holds(gain); step++ {
		if failing, gain = gain, gentler*gain; step == steps || math.Abs(gain) <= least {
			return 0
		}
	}
	for halving := 0; halving < halvings && failing != gain; halving++ {
		if between := (failing + gain) / 2; holds(between) {
			gain = between
		} else {
			failing = between
		}
	}
	return gain
}

type tuner struct {
	Plant
	output, input int
	limit         float64
	point, shares []float64
	// These have an entry per angle.
	angles []float64
	gains  structure.Response
	backs  []complex128
	// isCautious holds a loop to what the plant's uncertainty allows, and mostIntegral bounds its integral gain.
	isCautious   bool
	mostIntegral float64
	// others are plants that the same tuning must serve.
	others []*tuner
}

func (t *tuner) all() []*tuner { return append([]*tuner{t}, t.others...) }

func (t *tuner) measure() error {
	// A pole at 1 must not fall among the angles.
	const lowest = 1e-7
	poles, err := t.Fit.StateSpace().System(0).Poles()
	if err != nil {
		return err
	}
	t.angles = loop.Angles(append(poles, control.Pole{Z: 1 - lowest}))
	responses, err := t.Fit.Response(t.angles,
		structure.FromInput(t.input, len(t.Layout.Inputs), len(t.Layout.States), len(t.angles)))
	if err != nil {
		return err
	}
	t.gains = responses[t.output]
	for _, angle := range t.angles {
		t.backs = append(t.backs, cmplx.Rect(1, -angle))
	}
	return nil
}

// search tries integral times over six decades, and then ever closer ones about the best.
func (t *tuner) search() (best Tuning, found bool) {
	const shortest, longest, coarse, fine, refinements, mostTried = 0.1, 1e6, 57, 9, 2, 60
	least := math.Inf(1)
	times := floats.LogSpan(make([]float64, coarse), shortest, longest)
	for range refinements + 1 {
		var all []proposal
		for _, integral := range times {
			for _, share := range t.shares {
				derivative := share * integral
				all = append(all, t.boldest(Tuning{
					Output: t.output, Input: t.input, Integral: integral, Derivative: derivative,
					Filter: derivative / DerivativeOverFilter,
				})...)
			}
		}
		slices.SortStableFunc(all, byLeastError)
		for tried := 0; len(all) > 0 && all[0].leastError() < least && tried < mostTried; {
			next := all[0]
			// Checking the uncertainty is slow, and only lowers a gain, so it waits until a tuning has come to the front.
			if all = all[1:]; t.isCautious && !next.isGentled {
				if next.Gain, next.isGentled = t.gentled(next.Tuning, next.lowest), true; math.Abs(next.Gain) > next.lowest {
					at, _ := slices.BinarySearchFunc(all, next, byLeastError)
					all = slices.Insert(all, at, next)
				}
			} else if cost, stable := t.costOf(next.Tuning); stable {
				if tried++; cost < least {
					best, least, found = next.Tuning, cost, true
				}
			}
		}
		if !found {
			break
		}
		ratio := times[1] / times[0]
		times = floats.LogSpan(make([]float64, fine), best.Integral/ratio, best.Integral*ratio)
	}
	return best, found
}

// proposal is a tuning at the top of a span of gains, which starts at lowest.
type proposal struct {
	Tuning
	lowest    float64
	isGentled bool
}

// leastError is the integral of the error after a unit load, and so a lower bound on the tuning's cost.
func (p proposal) leastError() float64 { return math.Abs(p.Integral / p.Gain) }

func byLeastError(a, b proposal) int { return cmp.Compare(a.leastError(), b.leastError()) }

// span is a range of gains.
type span struct{ from, to float64 }

// boldest returns a shape of PID with the greatest gain of each span that the limit allows. The loop is stable on all
// of a span, or on none of it.
func (t *tuner) boldest(shape Tuning) (all []proposal) {
	for _, sign := range []float64{1, -1} {
		var barred []span
		for _, plant := range t.all() {
			for k, gain := range plant.gains {
				loop := complex(sign, 0) * shape.response(plant.backs[k]) * gain.Value
				square, least := squared(loop), 1/t.limit
				// |1 + kL| < least, and |1 + kL| < least·|kL|
				barred = appendNegative(barred, square, real(loop), 1-least*least)
				barred = appendNegative(barred, square*(1-least*least), real(loop), 1)
			}
		}
		slices.SortFunc(barred, func(a, b span) int { return cmp.Compare(a.from, b.from) })
		reached := 0.0
		for _, s := range barred {
			if s.from > reached {
				if shape.Gain = sign * min(s.from, t.mostIntegral*shape.Integral); math.Abs(shape.Gain) > reached {
					all = append(all, proposal{Tuning: shape, lowest: reached})
				}
			}
			reached = max(reached, s.to)
		}
	}
	return all
}

// appendNegative adds the span of positive k on which a k² + 2b k + c is negative, if there is one.
// Both a and c are positive.
func appendNegative(spans []span, a, b, c float64) []span {
	if root := math.Sqrt(b*b - a*c); b < 0 && root > 0 {
		return append(spans, span{c / (root - b), (root - b) / a})
	}
	return spans
}

// costOf returns the summed absolute error after a unit step of load, in the worst plant. Error that swings back past
// the setpoint counts several times, since a setpoint step overshoots by that share whatever its weight.
func (t *tuner) costOf(tuning Tuning) (cost float64, stable bool) {
	const swingWeight = 3
	for _, plant := range t.all() {
		load, isStable := plant.load(Controller(plant.bareLaw(tuning), 0), tuning)
		if !isStable {
			return 0, false
		}
		cost = max(cost, load.AbsoluteError+swingWeight*max(load.AbsoluteError-math.Abs(tuning.Integral/tuning.Gain), 0))
	}
	return cost, true
}

// load returns how a PID's output answers a unit step of load at its input, with times in samples.
func (p Plant) load(controller control.System, tuning Tuning) (_ control.StepInfo, isStable bool) {
	controller.Dt = 0
	closed, err := control.Feedback(p.Fit.StateSpace().System(0), controller)
	if err != nil || !linalg.NewCompanion(linalg.From(closed.A), 0).Decays() {
		return control.StepInfo{}, false
	}
	infos, err := closed.StepInfo()
	if err != nil {
		return control.StepInfo{}, false
	}
	return infos[tuning.Output][tuning.Input], true
}

// remedy names the least change of settings that gives a loop, where there is none.
func (t tuner) remedy() string {
	limit, shares := t.limit, t.shares
	for _, t.shares = range [][]float64{shares, derivativeShares} {
		for _, t.limit = range []float64{limit, 2, 2.4, 2.9} {
			if t.limit < limit {
				continue
			}
			if _, found := t.cautious(Tuning{}); found && len(t.shares) == len(shares) {
				return fmt.Sprintf("one does with [PIDSettings.MaxSensitivity] %g", t.limit)
			} else if found {
				return fmt.Sprintf("one does with [PIDSettings.Derivative] and [PIDSettings.MaxSensitivity] %g", t.limit)
			}
		}
	}
	return "use [LQRSettings.Integral]"
}

// cautious returns the stiffest tuning that is vouched for, or else the stiffest that holds across the uncertainty, or
// else the one that it is given.
func (t tuner) cautious(best Tuning) (_ Tuning, isVouched bool) {
	const gentler, tries = 0.7, 8
	t.isCautious = true
	// The search allows for the response's errors, but a verdict has other tests too.
	for try := range tries {
		tuning, found := t.search()
		isVouched = found && !slices.ContainsFunc(t.all(), func(plant *tuner) bool { return !plant.vouches(tuning) })
		if isVouched || found && try == 0 {
			best = tuning
		}
		if isVouched || !found || t.Doubts != nil || t.limit > mostPeak {
			break
		}
		t.mostIntegral = gentler * math.Abs(tuning.Gain/tuning.Integral)
	}
	return best, isVouched
}

// Request is what a PID is asked to do.
type Request struct {
	Output, Input int
	Derivative    bool
	// Limit bounds the peaks of the sensitivity and of its complement.
	Limit    float64
	Setpoint map[string]float64
}

// holding returns a test of a shape's gain: that each plant's peak sensitivity stays near its nominal value across its
// uncertainty. A verdict looks at other angles, so the test leaves a little room.
func (t *tuner) holding(shape Tuning) func(gain float64) bool {
	const room = 0.99
	var units []structure.Response
	for _, plant := range t.all() {
		own := make(structure.Response, len(plant.gains))
		for k, gain := range plant.gains {
			own[k] = withTiming(gain.Times(shape.response(plant.backs[k])), plant.timing(plant.input, true)*plant.angles[k])
		}
		units = append(units, own)
	}
	return func(gain float64) bool {
		for _, loops := range units {
			nearest := 1.0
			for k := range loops {
				if own := squared(1 + complex(gain, 0)*loops[k].Value); !(own >= nearest) {
					nearest = own
				}
			}
			allowed := room * mostRise / math.Sqrt(nearest)
			for k := len(loops) - 1; k >= 0; k-- {
				if !(worstSensitivity(loops[k].Times(complex(gain, 0)), uncertainty, allowed) <= allowed) {
					return false
				}
			}
		}
		return true
	}
}
