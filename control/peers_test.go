package control_test

import (
	"math"
	"math/cmplx"
	"slices"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

// The expected values in this file are from python-control 0.10 with slycot.

// densePlant returns one plant, with its states in the given units.
func densePlant(units []float64) control.Continuous {
	a := mattest.Rows(row{-1.2, 3.1, .4, -.7}, row{-2.9, -.3, 1.1, .2}, row{.5, -.8, -2.4, 1.6}, row{.3, .9, -1.3, -.6})
	b := mattest.Rows(row{1, .3}, row{-.4, .8}, row{.7, -1.1}, row{.2, .5})
	c := mattest.Rows(row{.9, -.2, .6, 1.3}, row{.1, 1.4, -.5, .4})
	inverse := linalg.Reciprocals(units)
	return control.Continuous{
		A: linalg.From(a).ScaleBoth(units, inverse).Dense(), B: linalg.From(b).ScaleRows(units).Dense(),
		C: linalg.From(c).ScaleCols(inverse).Dense(), D: mattest.Rows(row{.1, 0}, row{.05, -.2}),
	}
}

func inAnyUnits(test func(plant control.Continuous, units []float64)) {
	for seed := range 6 {
		units := mattest.Units(mattest.Seeded(seed), 4, 2*float64(seed))
		test(densePlant(units), units)
	}
}

func nearValues(t *testing.T, what string, got, want row, tolerance float64) {
	t.Helper()
	mattest.Near(t, what, mattest.Rows(got), mattest.Rows(want), tolerance)
}

type responder interface {
	FrequencyResponse([]float64) ([]*mat.CDense, error)
}

func responseAt(s responder, frequency float64) []complex128 {
	return mattest.Must(s.FrequencyResponse([]float64{frequency}))[0].RawCMatrix().Data
}

func nearResponse(t *testing.T, what string, got, want []complex128, tolerance float64) {
	t.Helper()
	if !slices.EqualFunc(got, want, func(a, b complex128) bool { return cmplx.Abs(a-b) <= tolerance }) {
		t.Errorf("%s is %v, want %v", what, got, want)
	}
}

func TestContinuousAnalysisAgreesWithPeers(t *testing.T) {
	inAnyUnits(func(plant control.Continuous, _ []float64) {
		norm, frequency, err := plant.HInfNorm()
		mattest.Within(t, "the norm", mattest.Must(norm, err), 2.0420913835867665, 1e-10)
		mattest.Within(t, "its frequency", frequency, 0.69770733, 1e-5)
		pair := -1.225223445781536 + 2.9431884539148196i
		expectRoots(t, "the zeros", mattest.Must(plant.Zeros()),
			[]complex128{8.201658874584908, pair, cmplx.Conj(pair), -17.60121198302193}, 1e-11)
		nearValues(t, "the Hankel values", mattest.Must(plant.HankelSingularValues()),
			row{1.44529382465824, 0.713674862138704, 0.24064340524770267, 0.20584876336608735}, 1e-12)
		nearValues(t, "the singular values", mattest.Must(plant.SingularValues(row{2}))[0],
			row{1.4108960946868665, 0.43738458660179125}, 1e-13)
		first := mattest.Must(plant.TransferFunctions())[0][0]
		nearValues(t, "the numerator", first.Numerator, row{0.1, 2.11, 5.861, 12.131, -14.46038}, 1e-12)
		nearValues(t, "the denominator", first.Denominator, row{1, 4.5, 18.08, 27.568, 23.2988}, 1e-12)
		plant.D = nil
		mattest.Within(t, "the H2 norm", mattest.Must(plant.H2Norm()), 2.089025183552863, 1e-12)
	})
}

func TestDiscreteAnalysisAgreesWithPeers(t *testing.T) {
	inAnyUnits(func(continuous control.Continuous, _ []float64) {
		plant := mattest.Must(continuous.Sample(0.2))
		norm, frequency, err := plant.HInfNorm()
		mattest.Within(t, "the norm", mattest.Must(norm, err), 2.0433876180710775, 1e-10)
		mattest.Within(t, "its frequency", frequency, 0.70390952, 1e-5)
		pair := 0.6598370787562756 + 0.4190827913842493i
		expectRoots(t, "the zeros", mattest.Must(plant.Zeros()),
			[]complex128{-2.303320369055117, 2.5146329374793788, pair, cmplx.Conj(pair)}, 1e-11)
		nearValues(t, "the Hankel values", mattest.Must(plant.HankelSingularValues()),
			row{1.522602749353957, 0.829301452263885, 0.2651414552353087, 0.21542658876124107}, 1e-12)
		nearValues(t, "the numerator", mattest.Must(plant.TransferFunctions())[0][0].Numerator,
			row{0.1, -0.029118798816061414, -0.30795995338709614, 0.3414145362001388, -0.11870227878020345}, 1e-11)
	})
}

func TestTruncationAndTustinAgreeWithPeers(t *testing.T) {
	inAnyUnits(func(plant control.Continuous, _ []float64) {
		reduced, bound, err := plant.Truncate(2)
		nearResponse(t, "the reduced response", responseAt(mattest.Must(reduced, err), 2), []complex128{
			0.9831615679541312 + 0.19941569250819124i, -0.06523069878105603 - 0.8952296140308998i,
			-0.2979746690352563 + 0.6992004323485848i, 0.23570271126547998 - 0.4927448045713828i,
		}, 1e-11)
		mattest.Within(t, "the bound", bound, 2*(0.24064340524770267+0.20584876336608735), 1e-11)
		sampled := mattest.Must(plant.Tustin(0.2, 3))
		nearResponse(t, "the sampled response", responseAt(sampled, 2), []complex128{
			0.9158107949054904 + 0.3319956574535412i, -0.034952955252915335 - 0.6895833443041562i,
			-0.4578895384496157 + 0.6887360904839276i, 0.09829177410391371 - 0.3306607249424007i,
		}, 1e-12)
		nearResponse(t, "the response at the prewarp", responseAt(sampled, 3), responseAt(plant, 3), 1e-12)
		nearResponse(t, "the response on the way back", responseAt(mattest.Must(sampled.InverseTustin(3)), 7),
			responseAt(plant, 7), 1e-12)
	})
}

func TestContinuousDesignAgreesWithPeers(t *testing.T) {
	inAnyUnits(func(plant control.Continuous, units []float64) {
		inverse := linalg.Reciprocals(units)
		cost := control.Cost{Q: linalg.Identity(4).ScaleBoth(inverse, inverse).Dense(), R: mat.NewDiagDense(2, row{1, 2})}
		mattest.Near(t, "K", linalg.From(mattest.Must(plant.LQR(cost)).K).ScaleCols(units).Dense(), mattest.Rows(
			row{0.519722720186228, -0.2335473130839561, 0.18587831229294735, -0.24202986847429744},
			row{-0.05029539131416373, 0.20345590739697272, -0.1435029181192113, 0.26964370435528523}), 1e-12)
		noise := control.Noise{
			Process: linalg.Outer(linalg.From(plant.B)).Dense(), Sensor: mat.NewDiagDense(2, row{0.5, 0.1}),
		}
		mattest.Near(t, "Lᵀ", linalg.From(mattest.Must(plant.Kalman(noise)).L).ScaleRows(inverse).T().Dense(), mattest.Rows(
			row{0.6307354679512049, -0.23879241095921808, 0.23255904246374096, 0.5127257841045171},
			row{-0.4312723247599232, 2.6908069831103747, -2.9368192628535557, 1.3663637430222284}), 1e-12)
	})
}

func rational(numerator, denominator row) control.Continuous {
	return mattest.Must(control.TransferFunction{Numerator: numerator, Denominator: denominator}.Continuous())
}

func TestALoopsFiguresAgreeWithPeers(t *testing.T) {
	plant, one := rational(row{25}, row{1, 10, 10, 10}), control.Continuous{D: mattest.Scalar(1)}
	disk, margin := mattest.Must(control.DiskMargins(plant, one))[0], mattest.Must(plant.Margins(one))[0]
	nearValues(t, "the disk", row{disk.Size, 20 * math.Log10(disk.UpperGain), disk.Phase},
		row{0.4580925477, 4.050798457, 25.80170939}, 1e-8)
	nearValues(t, "the margins", row{margin.UpperGain, margin.Phase, margin.Crossover},
		row{3.6, 29.110369130415705, 1.7844356208299719}, 1e-8)

	inverse := rational(row{-1, 4}, row{1, 1.2, 4})
	mattest.Within(t, "the bandwidth", mattest.Must(inverse.Bandwidth()).At(0, 0), 3.1823915898087263, 1e-8)
	step := mattest.Must(inverse.StepInfo())[0][0]
	nearValues(t, "the step's times", row{step.Rise, step.Settling}, row{0.5776, 6.9635}, 1e-3)
	nearValues(t, "the step's sizes", row{step.Overshoot, step.Undershoot}, row{40.962978, 10.019088}, 1e-4)
	nearResponse(t, "Padé's response", responseAt(mattest.Must(control.Pade(0.5, 3)), 5),
		responseAt(rational(row{-1, 24, -240, 960}, row{1, 24, 240, 960}), 5), 1e-13)
}
