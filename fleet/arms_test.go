package fleet_test

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

var armEquations = &fleet.Equations{Name: "arm.toml", Text: `
[parameters]
kS = { guess = 0.2, min = 0, unit = "V" }
kV = { guess = 3, min = 0 }
kA = { guess = 0.1, min = 0 }
kG = 0.5

[derivatives]
x1 = "v"
v = "(u1 - kS*sign(v) - kV*v - kG*cos(x1)) / kA"
`}

// arm has an encoder of 4,096 counts, which is read every armDt.
type arm struct {
	constants    map[string]float64
	angle, speed float64
}

const armDt = 0.02

func drawArm(rng *rand.Rand) *arm {
	return &arm{constants: map[string]float64{
		"kS": scattered(rng, 0.4), "kV": scattered(rng, 1.5), "kA": scattered(rng, 0.3), "kG": scattered(rng, 1.2),
	}}
}

func (a *arm) reading() float64 {
	const count = 2 * math.Pi / 4096
	return math.Round(a.angle/count) * count
}

func (a *arm) drive(volts float64) {
	const steps, h = 200, armDt / 200
	kS, kV, kA, kG := a.constants["kS"], a.constants["kV"], a.constants["kA"], a.constants["kG"]
	for range steps {
		free := a.speed + h*(volts-kV*a.speed-kG*math.Cos(a.angle))/kA
		next := math.Copysign(max(math.Abs(free)-h*kS/kA, 0), free)
		a.angle, a.speed = a.angle+h*(a.speed+next)/2, next
	}
}

// swing logs it under a soft loop with dither, which reaches it so many rows late.
func (a *arm) swing(rng *rand.Rand, name string, rows, late int) datasets.Trajectory {
	angles, volts, push, phase := linalg.New(rows, 1), linalg.New(rows, 1), 0.0, 6*rng.Float64()
	for k := range rows {
		if k%10 == 0 {
			push = math.Copysign(1.5, rng.NormFloat64())
		}
		angles.Data[k] = a.reading()
		volts.Data[k] = 2*(1.3*math.Sin(0.03*float64(k)+phase)-a.reading()) + 1 + push
		a.drive(volts.Data[max(k-late, 0)] + 0.03*rng.NormFloat64())
	}
	return datasets.Trajectory{Plant: name, States: angles.Dense(), Inputs: volts.Dense(), Dt: armDt}
}

func swingArms(rng *rand.Rand, count, rows int) (arms []*arm, logs datasets.Trajectories) {
	for i := range count {
		arms = append(arms, drawArm(rng))
		logs = append(logs, arms[i].swing(rng, fmt.Sprintf("arm%02d", i), rows, 0))
	}
	return arms, logs
}

// exampleArms are those that swung for the logs of examples/arms. The last is the newcomer.
func exampleArms() (arms []*arm) {
	for rng := mattest.Seeded(7); len(arms) < 9; {
		arms = append(arms, drawArm(rng))
	}
	return arms
}
