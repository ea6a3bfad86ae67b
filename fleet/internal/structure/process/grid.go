package process

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/kindred/kindred/fleet/internal/pem"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/innovations"
	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/linalg"
)

func init() { ask.Handle[grid]() }

// grid asks a plant how well one lag explains its rows, for each of some dead times of one drive.
type grid struct {
	Units structure.Units
	innovations.Timing
	Output, Drive int
	Shifts        []int
	Lags          []float64
	// Apart is nil, or has a lag for each drive, and the Lags are then tried for the one Drive alone.
	Apart []float64
	// FromRest takes the runs whose output starts at zero to start at rest. Others start anywhere.
	FromRest bool
	// Describes asks too how the runs start and travel.
	Describes bool
}

// gridFit is the best gains and offset for a lag and some dead times. Cost is the negative log-likelihood.
type gridFit struct {
	Cost, Offset, Noise float64
	Gains               []float64
}

// gridAnswer has a fit for each shift, and within that for each lag.
type gridAnswer struct {
	Fits    [][]gridFit
	Travels []travel
	// StartsAtZero says that some run's output does.
	StartsAtZero bool
}

// driftMemory is the c of (1 − q⁻¹)/(1 − c·q⁻¹), which takes a wandering room out of the errors.
const driftMemory = 0.9

// withoutDrift overwrites the values.
func withoutDrift(values []float64) []float64 {
	filtered, before := 0.0, values[0]
	for k, value := range values {
		filtered, before = driftMemory*filtered+(value-before), value
		values[k] = filtered
	}
	return values
}

// gridRun is what the fits of every lag need of a run. Its y is without drift, which starts as a multiple of fading.
type gridRun struct {
	rows      linalg.Matrix
	y, fading []float64
	sum       float64
	isAtRest  bool
}

func (q grid) Answer(p *pem.Plant) gridAnswer { return q.on(p.Rows(q.Units)) }

func (q grid) on(rows *structure.Rows) gridAnswer {
	const mostRows = 2400
	columns := append([]int{q.Output}, linalg.Indices(len(q.Units.Scale))[len(rows.Layout.States):]...)
	logs, zero := structure.PickColumns(rows.Within(mostRows).Logs(false), columns), linalg.Picked(q.Units.Zero(), columns)
	a := gridAnswer{Fits: make([][]gridFit, len(q.Shifts))}
	runs := make([]gridRun, len(logs))
	for i, log := range logs {
		y := log.Col(0)
		runs[i] = gridRun{rows: log, sum: floats.Sum(y), isAtRest: q.FromRest && innovations.StartsAtZero(log, zero[:1])}
		runs[i].y, runs[i].fading = withoutDrift(y), powers(make([]float64, log.Rows), driftMemory)
	}
	for _, lag := range q.Lags {
		lags := slices.Repeat([]float64{lag}, len(q.Delays))
		copy(lags, q.Apart)
		lags[q.Drive] = lag
		for i, fit := range q.fits(runs, structure.Pairs(logs), lags, zero) {
			a.Fits[i] = append(a.Fits[i], fit)
		}
	}
	if q.Describes {
		a.StartsAtZero, a.Travels = someStartAtZero(logs, zero), travelsIn(logs, len(rows.Layout.Inputs), zero)
	}
	return a
}

func someStartAtZero(logs []linalg.Matrix, zero []float64) bool {
	return slices.ContainsFunc(logs, func(rows linalg.Matrix) bool { return innovations.StartsAtZero(rows, zero[:1]) })
}

// fits has one for each shift. It is given each drive's lag, and the columns' zeros.
func (q grid) fits(runs []gridRun, rows int, lags, zero []float64) []gridFit {
	const ridge = 1e-9
	drives, distinct, room := len(q.Delays), slices.Compact(slices.Sorted(slices.Values(lags))), linalg.TakeRoom()
	defer room.Release()
	// A scatter is of the drives' responses and then y, apart from what each run's own start explains.
	scatters, means := make([]linalg.Matrix, len(q.Shifts)), make([]float64, drives+1)
	for i := range scatters {
		scatters[i] = room.New(drives+1, drives+1)
	}
	for _, run := range runs {
		log, starts := run.rows, room.New(min(1+len(distinct), run.rows.Rows), run.rows.Rows)
		if copy(starts.Row(0), run.fading); run.isAtRest {
			starts.Rows = 1
		}
		for i, lag := range distinct[:starts.Rows-1] {
			withoutDrift(powers(starts.Row(1+i), math.Exp(-1/lag)))
		}
		basis := linalg.OrthonormalRows(starts)
		responses := make([][]float64, drives)
		for j := range responses {
			before := log.At(0, 1+j)
			if run.isAtRest {
				before = zero[1+j]
			}
			response := lagged(room.T(log.ColRange(1+j, 2+j)).Data, before, math.Exp(-1/lags[j]))
			means[j] += floats.Sum(response) / float64(rows)
			responses[j] = withoutDrift(response)
		}
		means[drives] += run.sum / float64(rows)
		series, delays := append(responses, run.y), make([]int, drives+1)
		for j, delay := range q.Delays {
			delays[j] = min(int(delay), log.Rows)
		}
		for i, shift := range q.Shifts {
			delays[q.Drive] = min(shift, log.Rows)
			addScatter(scatters[i], series, delays, basis)
		}
	}
	fits := make([]gridFit, len(scatters))
	for i, s := range scatters {
		cross := s.Block(0, drives, drives, 1)
		gains := linalg.FactorSemidefinite(s.Block(0, 0, drives, drives).Clone().AddDiagonal(ridge)).Solve(cross.Clone()).Data
		variance := max(s.At(drives, drives)-floats.Dot(gains, cross.Col(0)), 0)/float64(rows) + structure.LeastVariance
		cost := float64(rows) * math.Log(variance) / 2
		fits[i] = gridFit{cost, means[drives] - floats.Dot(gains, means[:drives]), math.Sqrt(variance), gains}
	}
	return fits
}

// addScatter adds that of some series, each delayed by some rows, apart from what an orthonormal basis explains.
func addScatter(scatter linalg.Matrix, series [][]float64, delays []int, basis linalg.Matrix) {
	rows, along := basis.Cols, linalg.New(len(series), basis.Rows)
	for i, own := range series {
		for j := range basis.Rows {
			along.Set(i, j, linalg.Inner(own[:rows-delays[i]], basis.Row(j)[delays[i]:]))
		}
		for j, other := range series[:i+1] {
			from := max(delays[i], delays[j])
			product := linalg.Inner(own[from-delays[i]:rows-delays[i]], other[from-delays[j]:rows-delays[j]])
			scatter.Set(i, j, scatter.At(i, j)+product-floats.Dot(along.Row(i), along.Row(j)))
			scatter.Set(j, i, scatter.At(i, j))
		}
	}
}

// powers fills in a list of zeros. It stops where they are [structure.Faint].
func powers(all []float64, base float64) []float64 {
	for k, power := 0, 1.0; k < len(all) && power > structure.Faint; k++ {
		all[k], power = power, power*base
	}
	return all
}

// lagged overwrites a drive with the response of a lag with a gain of 1, which had settled at some value.
func lagged(drive []float64, settled, pole float64) []float64 {
	for k, u := range drive {
		drive[k], settled = settled, pole*settled+(1-pole)*u
	}
	return drive
}
