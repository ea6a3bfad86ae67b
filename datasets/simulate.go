package datasets

import (
	"cmp"
	"fmt"
	"strconv"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
)

// Newcomer is the name of a simulated fleet's last plant, which is meant to be left out of its fit.
const Newcomer = "newcomer"

// Simulation describes a fleet. The zero value is twelve DC servos with flexible shafts, in open loop.
type Simulation struct {
	// Kind defaults to Identification. For Imitation, each plant is run by an LQR expert of its own.
	Kind Kind
	// Paper asks for the DFW paper's fleet in place of the servos: that of its section 4.2, or of C.3 for Imitation.
	Paper bool
	// Heaters asks for plants whose state is hidden: two lags behind a dead time, with one noisy thermometer.
	Heaters bool
	// Plants does not count the newcomer. The default is 12, or the paper's 25.
	Plants int
	// Diversity is the relative scatter of the servos' or heaters' parameters, by default 0.2, or
	// that of [control.FleetSpec]. The paper's experts have none to set.
	Diversity float64
	// SensorNoise gives standard deviations by the name or glob of a state.
	SensorNoise map[string]float64
	// Feedback logs each plant under a regulator of its own, as Imitation always does.
	Feedback bool
	// NoDither leaves out the random part of the inputs, without which B cannot be identified.
	NoDither bool
	Seed     uint64
}

// Simulate draws a fleet and a newcomer, and returns their truth. The same simulation gives the same fleet.
func Simulate(s Simulation) (*Truth, error) {
	const mostPlants = 100_000
	if s.Plants < 0 || s.Plants > mostPlants {
		return nil, fault.Of(ErrSetting, "%d plants are not from 1 to %d", s.Plants, mostPlants)
	}
	s.Kind = cmp.Or(s.Kind, Identification)
	draw := servos
	if s.Heaters {
		draw = heaters
	} else if s.Paper && s.Kind == Imitation {
		draw = paperExperts
	} else if s.Paper {
		draw = paperPlants
	}
	truth, err := draw(s)
	if err != nil {
		return nil, err
	}
	truth.Kind, truth.seed = s.Kind, s.Seed
	if err := (Layout{Kind: s.Kind, Columns: truth.Columns, Lags: 1}).Check(); err != nil {
		return nil, err
	}
	sensors, err := truth.SensorCovariance(s.SensorNoise)
	if err != nil {
		return nil, err
	}
	for i := range truth.Plants {
		p := &truth.Plants[i]
		if !s.Heaters || sensors != nil {
			p.Noise.Sensor = sensors
		}
		if s.NoDither {
			p.Noise.Input = nil
		}
	}
	return truth, nil
}

// plantName numbers plants with enough zeros to sort.
func plantName(stem string, index, count int) string {
	if index == count {
		return Newcomer
	}
	return fmt.Sprintf("%s-%0*d", stem, max(2, len(strconv.Itoa(count))), index+1)
}

func paperPlants(s Simulation) (*Truth, error) {
	count := cmp.Or(s.Plants, 25)
	fleet, err := control.RandomFleet(control.FleetSpec{Plants: count + 1, Diversity: s.Diversity, Seed: s.Seed})
	if err != nil {
		return nil, fault.Of(ErrSetting, "%w", err)
	}
	n, m := fleet.Plants[0].B.Dims()
	truth := &Truth{Columns: Columns{States: numbered("x", n), Inputs: numbered("u", m)}, Phi: fleet.Phi, hold: 1}
	for i, system := range fleet.Plants {
		plant := TruePlant{Name: plantName("plant", i, count), System: system, Noise: fleet.Noise, Offset: make([]float64, m)}
		if s.Feedback {
			if err := plant.regulate(control.Cost{Q: linalg.Identity(n).Sym(), R: linalg.Identity(m).Sym()}); err != nil {
				return nil, err
			}
		}
		truth.Plants = append(truth.Plants, plant)
	}
	return truth, nil
}

func paperExperts(s Simulation) (*Truth, error) {
	if s.Diversity != 0 {
		return nil, fault.Of(ErrSetting, "the paper's experts share one plant, so they have no diversity to set")
	}
	count := cmp.Or(s.Plants, 25)
	experts, err := control.RandomExperts(control.ExpertSpec{Experts: count + 1, Seed: s.Seed})
	if err != nil {
		return nil, fault.Of(ErrSetting, "%w", err)
	}
	n, m := experts.Plant.B.Dims()
	truth := &Truth{Columns: Columns{States: numbered("x", n), Inputs: numbered("u", m)}, Phi: experts.Phi, hold: 1}
	for i, gain := range experts.Gains {
		truth.Plants = append(truth.Plants, TruePlant{
			Name: plantName("expert", i, count), System: experts.Plant, Noise: experts.Noise, K: gain, Cost: experts.Costs[i],
			Offset: make([]float64, m),
		})
	}
	return truth, nil
}

// regulate puts the plant under its LQR gain, about the equilibrium of its present offset.
func (p *TruePlant) regulate(cost control.Cost) error {
	regulator, err := control.LQR(p.System, cost)
	if err != nil {
		return err
	}
	floats.Add(p.Offset, linalg.From(regulator.K).MulVec(p.equilibrium()))
	p.K, p.Cost = regulator.K, cost
	return nil
}

func (p *TruePlant) gain() linalg.Matrix {
	if p.K == nil {
		return linalg.From(p.B).T().Zero()
	}
	return linalg.From(p.K)
}

func (p *TruePlant) equilibrium() []float64 {
	b := linalg.From(p.B)
	x, _ := linalg.Solve(linalg.Mul(b, p.gain()).Add(-1, linalg.From(p.A)).AddDiagonal(1),
		linalg.Shaped(b.Rows, 1, b.MulVec(p.Offset)))
	return x.Data // Every simulated loop is stable, so it has one.
}
