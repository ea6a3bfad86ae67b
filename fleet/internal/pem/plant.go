package pem

import (
	"slices"
	"sync"
	"weak"

	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/internal/ask"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

const (
	// mostPairs is how many pairs a plant keeps, unless fewestBlocks need more.
	mostPairs, fewestBlocks = 8192, 8
	// A block has shortestBlock pairs, or blockHorizons times the horizon.
	shortestBlock, blockHorizons = 512, 4
)

// Plant keeps evenly spread blocks of a plant's consecutive pairs, as rows (z, y). Get one from [NewPlant].
type Plant struct {
	layout regressor.Layout
	// blockPairs is the length of a whole block.
	blockPairs int
	blocks     []block
	open       block
	// Of the blocks that have been offered, one in stride is kept.
	offered, stride, kept int
	// Pairs counts all the pairs that were added, kept or not.
	Pairs int
	runs  int

	// load is 0, or the kept pair at which an unlogged load arrives. Its stretch is cut there.
	load  int
	place ask.Place

	// The standardised rows of the latest question mostly serve the next. They are held weakly, so that a large fleet
	// does not fill the memory. The few plants on trial are asked again and again, and hold theirs.
	mutex   sync.Mutex
	latest  weak.Pointer[structure.Rows]
	onTrial *structure.Rows
	pieces  pieces
	cut     cut
}

type block struct {
	rows linalg.Matrix
	// follows says that the block goes on from the kept block before it.
	follows bool
}

// NewPlant returns a plant with no rows, for fits up to a horizon.
func NewPlant(layout regressor.Layout, horizon int) *Plant {
	return &Plant{layout: layout, blockPairs: max(shortestBlock, blockHorizons*horizon), stride: 1}
}

// Elsewhere returns a plant of so many pairs, whose rows are at another site.
func Elsewhere(place ask.Place, pairs int) *Plant { return &Plant{place: place, Pairs: pairs} }

// Place makes it an [ask.Plant].
func (p *Plant) Place() ask.Place { return p.place }

func init() {
	ask.Handle[profile]()
	ask.Handle[Fit]()
	ask.Handle[Linearise]()
	ask.Handle[Trial]()
	ask.Handle[Examine]()
	ask.Handle[UnderFeedback]()
	ask.Handle[Unsampled]()
}

// Add copies in one pair.
func (p *Plant) Add(z, y []float64, follows bool) {
	if !follows || p.open.rows.Rows == p.blockPairs {
		p.close()
		p.open.follows = follows
	}
	rows, z := &p.open.rows, z[:p.layout.LinearWidth()]
	*rows = linalg.Shaped(rows.Rows+1, len(z)+len(y), append(append(rows.Data, z...), y...))
	p.Pairs++
}

// Append takes over the pairs of a later run.
func (p *Plant) Append(later *Plant) {
	later.close()
	for _, b := range later.blocks {
		p.offer(b)
	}
	p.Pairs, p.runs = p.Pairs+later.Pairs, p.runs+min(later.Pairs, 1)
}

func (p *Plant) close() {
	if p.open.rows.Rows > 0 {
		p.offer(p.open)
	}
	p.open = block{}
}

func (p *Plant) offer(b block) {
	p.offered++
	if (p.offered-1)%p.stride != 0 {
		return
	}
	b.follows = b.follows && p.stride == 1
	p.blocks = append(p.blocks, b)
	p.kept += b.rows.Rows
	if p.kept <= max(mostPairs, fewestBlocks*p.blockPairs) {
		return
	}
	var thinned []block
	p.kept, p.stride = 0, 2*p.stride
	for i := 0; i < len(p.blocks); i += 2 {
		thinned = append(thinned, block{rows: p.blocks[i].rows})
		p.kept += p.blocks[i].rows.Rows
	}
	p.blocks = thinned
}

// Block returns the length of the blocks in which long runs are kept, or 0 if the runs that are kept are whole.
func (p *Plant) Block() int {
	isWhole := func(b block) bool { return b.rows.Rows == p.blockPairs }
	if p.kept < p.Pairs && slices.ContainsFunc(p.blocks, isWhole) {
		return p.blockPairs
	}
	return 0
}

// Stretches returns copies of the pairs that are kept, joined where none are missing between them.
func (p *Plant) Stretches() []linalg.Matrix {
	stretches, _ := p.stretches()
	return stretches
}

// stretches also returns a [structure.Rows.AfterLoad].
func (p *Plant) stretches() (stretches []linalg.Matrix, afterLoad int) {
	for from, earlier := 0, 0; from < len(p.blocks); {
		parts := []linalg.Matrix{p.blocks[from].rows}
		for from++; from < len(p.blocks) && p.blocks[from].follows; from++ {
			parts = append(parts, p.blocks[from].rows)
		}
		rows := linalg.Stacked(parts...)
		if at := p.load - earlier; at > 0 && at < rows.Rows {
			stretches, rows, earlier = append(stretches, rows.RowRange(0, at)), rows.RowRange(at, rows.Rows), p.load
			afterLoad = len(stretches)
		}
		stretches, earlier = append(stretches, rows), earlier+rows.Rows
	}
	return stretches, afterLoad
}

// Rows returns the kept rows in standard units.
func (p *Plant) Rows(units structure.Units) *structure.Rows {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	rows := p.latest.Value()
	if rows == nil || !rows.Units.Equal(units) {
		stretches, afterLoad := p.stretches()
		rows = units.Standardise(p.layout, stretches)
		rows.AfterLoad, rows.Runs, p.latest = afterLoad, min(p.runs, len(stretches)), weak.Make(rows)
	}
	return rows
}

// WithLoad returns a local plant with an unlogged load at one of the kept pairs, or with none for 0. No pairs can be
// added to the result.
func (p *Plant) WithLoad(at int) *Plant {
	if at == p.load {
		return p
	}
	return &Plant{
		layout: p.layout, blockPairs: p.blockPairs, blocks: p.blocks, kept: p.kept, Pairs: p.Pairs, runs: p.runs, load: at,
	}
}

// Load returns what [Plant.WithLoad] was given.
func (p *Plant) Load() int { return p.load }

// Halves splits the kept pairs into an earlier and a later plant.
func (p *Plant) Halves() [2]*Plant {
	halves, stretches := [2]*Plant{NewPlant(p.layout, 0), NewPlant(p.layout, 0)}, p.Stretches()
	width := p.layout.LinearWidth()
	left := structure.Pairs(stretches) / 2
	for _, pairs := range stretches {
		for k := range pairs.Rows {
			halves[min(max(1-left, 0), 1)].Add(pairs.Row(k)[:width], pairs.Row(k)[width:], k > 0 && left != 0)
			left--
		}
	}
	halves[0].close()
	halves[1].close()
	return halves
}

// Outputs counts the outputs of a local plant.
func (p *Plant) Outputs() int { return len(p.layout.States) }
