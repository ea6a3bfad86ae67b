package equations

import (
	"errors"
	"math"
	"slices"
	"strings"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/innovations"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/prior"
	"github.com/kindred/kindred/internal/regressor"
)

// Structure is equations, with what a fleet's logs say of where they run. The model file holds it.
type Structure struct {
	Source `json:"source"`
	// The first Inputs of the Drives are inputs.
	Outputs []string        `json:"outputs"`
	Drives  []string        `json:"drives"`
	Inputs  int             `json:"inputs"`
	Dt      float64         `json:"dt"`
	Units   structure.Units `json:"units"`
	// Delays has each drive's dead time at a θ of 0, in samples. Those that are Fixed are not in θ.
	Delays linalg.Vector `json:"delays"`
	Fixed  []bool        `json:"fixed"`
	// Centre is a typical θ, and Noise the standard deviation of each output's error there.
	Centre linalg.Vector `json:"centre"`
	Noise  linalg.Vector `json:"noise"`
	// Reference is the state about which the filter is designed. Scales has the change in each state that moves the
	// outputs by their spread.
	Reference linalg.Vector `json:"reference"`
	Scales    linalg.Vector `json:"scales"`
}

func init() { structure.Register(new(Structure)) }

// programs caches compiled equations, since a structure is a plain value that comes again with each question.
var programs sync.Map

// program returns the compiled equations, or nil if they have an error.
func (s *Structure) program() *program {
	key := [3]string{s.Text, strings.Join(s.Outputs, "\n"), strings.Join(s.Drives, "\n")}
	if known, isKnown := programs.Load(key); isKnown {
		return known.(*program)
	}
	p, _ := s.compile(s.Outputs, s.Drives)
	programs.Store(key, p)
	return p
}

func (s *Structure) freeDelays() []int {
	return slices.DeleteFunc(linalg.Indices(len(s.Drives)), func(drive int) bool { return s.Fixed[drive] })
}

func (s *Structure) firstNoise() int { return len(s.Centre) - len(s.Scales) - (len(s.Outputs) - 1) }

func (s *Structure) placeOfDelay(drive int) int {
	return len(s.program().parameters) + slices.Index(s.freeDelays(), drive)
}

func (s *Structure) thetaOfDelay(drive int, delay float64) float64 {
	return innovations.DelayAxis(s.Delays[drive]).ThetaAt(delay)
}

func (s *Structure) delaysOf(theta []float64) []float64 {
	delays := slices.Clone(s.Delays)
	for _, drive := range s.freeDelays() {
		delays[drive] = innovations.DelayAxis(s.Delays[drive]).At(theta[s.placeOfDelay(drive)])
	}
	return delays
}

const (
	// A guess may be off by roughness in θ, which for a bounded parameter is a factor of twenty.
	roughness = 3
	// usualLogNoise is the logarithm of a state's noise over a sensor's, in their scales. It gives a filter that follows
	// its sensors within a few rows.
	usualLogNoise = -1
)

// addWeakPrior holds what the rows do not determine near its guess, by Student's t, and keeps dead times from going
// negative.
func (s *Structure) addWeakPrior(n *structure.Normal, theta []float64) {
	for i, gap := range theta {
		cost, weight := prior.StudentsT(gap*gap/(roughness*roughness), 1)
		weight /= roughness * roughness
		n.Cost, n.Gradient[i] = n.Cost+cost, n.Gradient[i]+weight*gap
		n.Information.Row(i)[i] += weight
	}
	for _, drive := range s.freeDelays() {
		place, axis := s.placeOfDelay(drive), innovations.DelayAxis(s.Delays[drive])
		n.AddCausality(place, axis.At(theta[place]), axis.Slope(theta[place]))
	}
}

// Facts implements [structure.Structure], as do the methods that follow.
func (s *Structure) Facts() structure.Facts {
	const perDeadTime = 0.01
	f := structure.Facts{
		Name: "the equations of " + s.Name, Centre: s.Centre, Lags: 1, Order: len(s.Scales), Physical: true,
		Nonlinear: true, IsGiven: true,
		Shared: [][]int{linalg.Indices(s.firstNoise())}, Price: perDeadTime * float64(len(s.freeDelays())),
	}
	for _, p := range s.program().parameters {
		f.Labels = append(f.Labels, p.Name)
	}
	for _, drive := range s.freeDelays() {
		f.Labels = append(f.Labels, "dead time of "+s.Drives[drive])
		f.Delays = append(f.Delays,
			structure.Delay{Place: s.placeOfDelay(drive), Axis: innovations.DelayAxis(s.Delays[drive])})
	}
	if f.Price > 0 || floats.Sum(s.Delays) > 0 {
		f.Name += " and a dead time"
	}
	return f
}

func (s *Structure) Refined(typical []float64, starts []structure.Starts) structure.Structure {
	refined := *s
	refined.Centre, refined.Noise = typical, slices.Clone(s.Noise)
	for i := range s.Noise {
		var variances []float64
		for _, own := range starts {
			if own.Rows > 0 {
				variances = append(variances, own.Errors[i])
			}
		}
		if variances != nil {
			refined.Noise[i] = math.Sqrt(linalg.Median(variances))
		}
	}
	refined.Reference = s.restAt(s.program().machine(typical), s.Units.Centre).x
	return &refined
}

// Directions returns the rows as they are, since θ has no other units.
func (s *Structure) Directions(_ structure.Units, rows linalg.Matrix) linalg.Matrix { return rows }

func (s *Structure) Admits(theta []float64) bool {
	const furthest = 100
	isAmiss := func(delay float64) bool { return !(math.Abs(delay) <= innovations.LongestDelay) }
	return len(theta) == len(s.Centre) && !floats.HasNaN(theta) &&
		floats.Norm(theta[s.firstNoise():], math.Inf(1)) < furthest &&
		!slices.ContainsFunc(s.delaysOf(theta), isAmiss)
}

func (s *Structure) Check(layout regressor.Layout) error {
	if err := s.Source.Check(s.Outputs, s.Drives); err != nil {
		return err
	}
	p, columns := s.program(), len(s.Outputs)+len(s.Drives)
	isSpread := func(v []float64, length int) bool { return len(v) == length && slices.Min(v) > 0 }
	if !slices.Equal(slices.Concat(s.Outputs, s.Drives), layout.Columns()) || len(s.Outputs) != len(layout.States) ||
		s.Inputs != len(layout.Inputs) || layout.Lags != 1 || layout.HasTerms() || !(s.Dt > 0) ||
		len(s.Delays) != len(s.Drives) || len(s.Fixed) != len(s.Drives) || len(s.Units.Centre) != columns ||
		len(s.Reference) != len(p.states) ||
		!isSpread(s.Units.Scale, columns) || !isSpread(s.Scales, len(p.states)) || !isSpread(s.Noise, len(s.Outputs)) ||
		s.firstNoise() != len(p.parameters)+len(s.freeDelays()) || !s.Admits(s.Centre) {
		return errors.New("the parts of its equations do not agree")
	}
	return nil
}
