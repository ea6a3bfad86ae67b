package process

import (
	"cmp"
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

// grid asks a plant how well each of some paths explains its rows, for each of some dead times of one drive.
type grid struct {
	Units structure.Units
	innovations.Timing
	Output, Drive int
	Shifts        []int
	Paths         []path
	// Apart is nil, or has a path for each drive. The Paths are then tried only for the one Drive.
	Apart []path
	// Valves is nil, or has the valve that the first drive acts through.
	Valves []innovations.Valve
	// FromRest takes the runs whose output starts at zero to start at rest. Others start anywhere.
	FromRest bool
	// Describes also asks how the runs start, and what they could show of friction.
	Describes bool
	// SeeksCycle then asks for any cycle too.
	SeeksCycle bool
}

// gridFit is the best gains and offset for a path and some dead times. Cost is the negative log-likelihood.
type gridFit struct {
	Cost, Offset, Noise float64
	// Gains has an entry for each response of each drive's path.
	Gains []float64
}

// gridAnswer has a fit for each shift, and within that for each path.
type gridAnswer struct {
	Fits    [][]gridFit
	Travels []travel
	// StartsAtZero says that some run's output starts at zero.
	StartsAtZero bool
	// Cycle is the result of [cycleIn] for the longest run, under the best path.
	Cycle float64
}

// driftMemory is the c of (1 − q⁻¹)/(1 − c·q⁻¹), which takes a wandering room out of the errors.
const driftMemory = 0.9

// withoutDrift applies that filter in place.
func withoutDrift(values []float64) []float64 {
	filtered, before := 0.0, values[0]
	for k, value := range values {
		filtered, before = driftMemory*filtered+(value-before), value
		values[k] = filtered
	}
	return values
}

// gridRun is what the fits of every path need of a run. Its y has the drift filtered out, and fading is the shape of
// the drift's first state.
type gridRun struct {
	rows      linalg.Matrix
	y, fading []float64
	sum       float64
	isAtRest  bool
	// load is 0, or the row at which an unlogged load arrives.
	load int
}

func (q grid) Answer(p *pem.Plant) gridAnswer { return q.on(p.Rows(q.Units)) }

func (q grid) on(rows *structure.Rows) gridAnswer {
	const mostRows = 2400
	columns := append([]int{q.Output}, linalg.Indices(len(q.Units.Scale))[len(rows.Layout.States):]...)
	rows = rows.Within(mostRows)
	logs, zero := structure.PickColumns(rows.Logs(false), columns), linalg.Picked(q.Units.Zero(), columns)
	a := gridAnswer{Fits: make([][]gridFit, len(q.Shifts))}
	var runs []gridRun
	for i, log := range logs {
		run := gridRun{rows: log}
		if i > 0 && i == rows.AfterLoad {
			runs = runs[:i-1]
			run.rows, run.load = rows.Rejoined(logs)
		}
		if q.Valves != nil {
			run.rows = run.rows.Clone()
			run.rows.ColRange(1, 2).Copy(linalg.Shaped(run.rows.Rows, 1, q.Valves[0].Apply(run.rows.Col(1))))
		}
		y := run.rows.Col(0)
		run.sum, run.isAtRest = floats.Sum(y), q.FromRest && innovations.StartsAtZero(run.rows, zero[:1])
		run.y, run.fading = withoutDrift(y), powers(make([]float64, len(y)), driftMemory)
		runs = append(runs, run)
	}
	for _, tried := range q.Paths {
		for i, fit := range q.fits(runs, structure.Pairs(logs), q.beside(tried), zero) {
			a.Fits[i] = append(a.Fits[i], fit)
		}
	}
	if q.Describes && q.SeeksCycle {
		best := slices.MinFunc(linalg.Indices(len(q.Paths)), func(i, j int) int { return byCost(a.Fits[0][i], a.Fits[0][j]) })
		longest := slices.MaxFunc(runs, func(a, b gridRun) int { return len(a.y) - len(b.y) })
		a.Cycle = cycleIn(q.errors(longest, q.beside(q.Paths[best]), a.Fits[0][best], zero),
			longest.rows.ColRange(1, longest.rows.Cols))
	}
	if q.Describes {
		a.StartsAtZero, a.Travels = someStartAtZero(logs, zero), travelsIn(logs, len(rows.Layout.Inputs), zero)
		if len(rows.Layout.Inputs) == 1 {
			a.Travels[0].Stroke = strokeIn(runs, rows.Runs)
		}
	}
	return a
}

func byCost(a, b gridFit) int { return cmp.Compare(a.Cost, b.Cost) }

// beside returns each drive's path while one is tried.
func (q grid) beside(tried path) []path {
	paths := slices.Repeat([]path{tried}, len(q.Delays))
	copy(paths, q.Apart)
	paths[q.Drive] = tried
	return paths
}

func someStartAtZero(logs []linalg.Matrix, zero []float64) bool {
	return slices.ContainsFunc(logs, func(rows linalg.Matrix) bool { return innovations.StartsAtZero(rows, zero[:1]) })
}

// fits returns the best fit at each shift, given each drive's path and the columns' zeros.
func (q grid) fits(runs []gridRun, rows int, paths []path, zero []float64) []gridFit {
	const ridge = 1e-9
	each, room := 1, linalg.TakeRoom()
	defer room.Release()
	if paths[0].Damping > 0 {
		each = 2
	}
	// A scatter is of the drives' responses and then y, apart from what each run's own start explains.
	terms := each * len(paths)
	scatters, means := make([]linalg.Matrix, len(q.Shifts)), make([]float64, terms+1)
	for i := range scatters {
		scatters[i] = room.New(terms+1, terms+1)
	}
	for _, run := range runs {
		series := run.responses(room, paths, zero)
		for term, response := range series {
			means[term] += floats.Sum(response) / float64(rows)
			withoutDrift(response)
		}
		means[terms] += run.sum / float64(rows)
		series = append(series, run.y)
		basis, delays := run.starts(room, paths), make([]int, terms+1)
		for i, shift := range q.Shifts {
			for term := range terms {
				if delays[term] = min(int(q.Delays[term/each]), run.rows.Rows); term/each == q.Drive {
					delays[term] = min(shift, run.rows.Rows)
				}
			}
			addScatter(scatters[i], series, delays, basis)
		}
	}
	fits := make([]gridFit, len(scatters))
	for i, s := range scatters {
		cross := s.Block(0, terms, terms, 1)
		gains := linalg.FactorSemidefinite(s.Block(0, 0, terms, terms).Clone().AddDiagonal(ridge)).Solve(cross.Clone()).Data
		variance := max(s.At(terms, terms)-floats.Dot(gains, cross.Col(0)), 0)/float64(rows) + structure.LeastVariance
		cost := float64(rows) * math.Log(variance) / 2
		fits[i] = gridFit{cost, means[terms] - floats.Dot(gains, means[:terms]), math.Sqrt(variance), gains}
	}
	return fits
}

// responses returns those of each drive's path in turn, with no dead time.
func (r gridRun) responses(room *linalg.Room, paths []path, zero []float64) (series [][]float64) {
	for j, own := range paths {
		before := r.rows.At(0, 1+j)
		if r.isAtRest {
			before = zero[1+j]
		}
		series = append(series, own.responses(room.T(r.rows.ColRange(1+j, 2+j)).Data, before)...)
	}
	return series
}

// starts returns an orthonormal basis of what the states of its drift and of some paths can explain, from the run's
// first row and from any load.
func (r gridRun) starts(room *linalg.Room, paths []path) linalg.Matrix {
	starts := r.statesFrom(room, 0, paths)
	if r.load > 0 {
		starts = room.Stacked(starts, r.statesFrom(room, r.load, paths))
	}
	return linalg.OrthonormalRows(starts)
}

func (r gridRun) statesFrom(room *linalg.Room, row int, paths []path) linalg.Matrix {
	var lags []float64
	for _, own := range paths {
		if (row > 0 || !r.isAtRest) && !slices.Contains(lags, own.Lag) && 1+len(lags) < r.rows.Rows-row {
			lags = append(lags, own.Lag)
		}
	}
	states := room.New(1+len(lags), r.rows.Rows)
	copy(states.Row(0)[row:], r.fading)
	for i, lag := range lags {
		powers(states.Row(1 + i)[row:], math.Exp(-1/lag))
		withoutDrift(states.Row(1 + i))
	}
	return states
}

// addScatter adds the scatter of some series, each delayed by some rows, less what an orthonormal basis explains.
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

// powers fills a list of zeros with the powers of a base, until they are [structure.Faint].
func powers(all []float64, base float64) []float64 {
	for k, power := 0, 1.0; k < len(all) && power > structure.Faint; k++ {
		all[k], power = power, power*base
	}
	return all
}
