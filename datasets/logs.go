package datasets

import (
	"cmp"
	"context"
	"math"
	"reflect"
	"runtime"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/kindred/kindred/internal/fault"
)

// Source is [Files], [Readers], a [Stream], [Trajectories], or [Logs] that are open already.
type Source interface {
	open() (backend, error)
}

// backend is an opened source: parts that can be read side by side, in a fixed order.
type backend interface {
	selectColumns(wanted Columns) (Columns, error)
	describe(ctx context.Context, wanted Columns) ([]Description, error)
	// sizes returns the work in each part, in any unit.
	sizes() []int64
	read(ctx context.Context, part int, job job) ([]*runReport, error)
	// givenDt is the sample time that the user stated, or 0.
	givenDt() float64
	shard() shard
	close() error
}

// job is what a backend needs to read a part.
type job struct {
	layout Layout
	start  func(Run) (Consumer, error)
	// wantDt and wantUnits are from the settings.
	wantDt    float64
	wantUnits map[string]string
	// advance reports work done, in the unit of sizes.
	advance func(int64)
	// handOver takes a run before its part is done, once the parts before are.
	handOver func(context.Context, *runReport) error
	// total is the size of all the parts.
	total           int64
	serial, asTyped bool
}

// cores returns a part's share of them, so that a large file is not left running alone.
func (j job) cores(size int64) int {
	const worthSharing = 1 << 20
	if size < worthSharing || j.serial {
		return 1
	}
	return int(math.Ceil(float64(runtime.GOMAXPROCS(0)) * float64(size) / float64(j.total)))
}

// Logs is an opened source, which can be read more than once. Get one from [Open].
type Logs struct {
	backend backend
}

// Open finds a source's logs and assigns them to plants. Close the result.
func Open(source Source) (*Logs, error) {
	if pointer := reflect.ValueOf(source); source == nil || pointer.Kind() == reflect.Pointer && pointer.IsNil() {
		return nil, fault.Of(ErrSetting, "there is no source of logs")
	}
	backend, err := source.open()
	if err != nil {
		return nil, err
	}
	return &Logs{backend}, nil
}

// borrowed is a backend that its lender closes.
type borrowed struct{ backend }

func (borrowed) close() error { return nil }

func (l *Logs) open() (backend, error) { return borrowed{l.backend}, nil }

// CanReread holds for every source but a [Stream].
func (l *Logs) CanReread() bool {
	switch b := l.backend.(type) {
	case borrowed:
		return (&Logs{b.backend}).CanReread()
	case *fileBackend:
		return b.stream == nil
	}
	return true
}

// Close releases what Open holds.
func (l *Logs) Close() error { return l.backend.close() }

// Select turns names and globs into the names of columns, in the order given. An
// exact name wins over a glob, and letter case is ignored where that is unambiguous.
// With no states it takes x1, x2, …, and with no inputs either, u1, u2, … as well.
func (l *Logs) Select(wanted Columns) (Columns, error) { return l.backend.selectColumns(wanted) }

// Run is one uninterrupted recording of a plant.
type Run struct {
	Plant string
	// Name is the file, with only as many folders as tell it from the others, or says which trajectory.
	Name string
}

// Consumer takes the pairs of one run.
type Consumer interface {
	// Add sees the pairs in order. Consumers of different runs may be called at once.
	Add(Pair) error
	// Close is called after the last pair, for one run at a time in a fixed order.
	Close() error
}

// ReadSettings for [Logs.Read] and [Logs.Summarize].
type ReadSettings struct {
	// Dt is the sample time in seconds that the logs must have, if both are known.
	Dt float64
	// Units are the units that columns must be in, where the logs state any.
	Units map[string]string
	// AsTyped names runs by their whole paths.
	AsTyped bool
	// Serial reads one file at a time, so that no two calls to consumers or Progress overlap.
	Serial bool
	// Progress, if set, is told the part of the work done, from 0 to 1, one call at a time.
	Progress func(done float64)
}

// Read streams every run's pairs, on every core, to the consumer that start returns
// for it. The layout's columns are names, not globs. Of several errors it returns
// that of the first file.
func (l *Logs) Read(ctx context.Context, layout Layout, start func(Run) (Consumer, error),
	settings ReadSettings) (Reading, error) {
	return l.read(ctx, layout, start, settings, func(*runReport) {})
}

// read also calls done with each run, in order.
func (l *Logs) read(ctx context.Context, layout Layout, start func(Run) (Consumer, error), settings ReadSettings,
	done func(*runReport)) (Reading, error) {
	if err := layout.Check(); err != nil {
		return Reading{}, err
	}
	sizes := l.backend.sizes()
	work := job{layout: layout, start: start, wantDt: settings.Dt, wantUnits: settings.Units, serial: settings.Serial,
		asTyped: settings.AsTyped}
	for _, size := range sizes {
		work.total += size
	}
	work.advance = progressMeter(work.total, settings.Progress)
	tally := newTally(l.backend.givenDt(), settings.Dt)

	workers, ctx := errgroup.WithContext(ctx)
	// Twice the cores, since a part that finishes early waits for its turn.
	workers.SetLimit(2 * runtime.GOMAXPROCS(0))
	if settings.Serial {
		workers.SetLimit(1)
	}
	turn := make(chan struct{})
	close(turn)
	for part := 0; part < len(sizes) && ctx.Err() == nil; part++ {
		mine, next := turn, make(chan struct{})
		turn = next
		workers.Go(func() error {
			awaitTurn := func(ctx context.Context) error {
				select {
				case <-mine:
					return nil
				case <-ctx.Done():
					return ctx.Err()
				}
			}
			own := work
			own.handOver = func(ctx context.Context, run *runReport) error {
				if err := awaitTurn(ctx); err != nil {
					return err
				}
				if err := tally.add(run); err != nil {
					return err
				}
				done(run)
				return nil
			}
			runs, err := l.backend.read(ctx, part, own)
			for err = cmp.Or(awaitTurn(ctx), err); err == nil && len(runs) > 0; runs = runs[1:] {
				err = own.handOver(ctx, runs[0])
			}
			if err == nil {
				tally.reading.Files++
				close(next)
			}
			return err
		})
	}
	if err := workers.Wait(); err != nil {
		return Reading{}, err
	}
	if tally.reading.Files < len(sizes) {
		return Reading{}, ctx.Err()
	}
	return tally.finish()
}

func progressMeter(total int64, report func(float64)) func(int64) {
	if report == nil {
		return func(int64) {}
	}
	var mutex sync.Mutex
	var done int64
	return func(more int64) {
		mutex.Lock()
		defer mutex.Unlock()
		done += more
		report(min(1, float64(done)/float64(max(total, 1))))
	}
}
