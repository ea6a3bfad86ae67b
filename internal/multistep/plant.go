package multistep

import (
	"github.com/kindred/kindred/internal/errand"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/regressor"
)

const (
	// mostPairs is how many a plant keeps, unless fewestBlocks need more.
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
	// Pairs counts all that were added.
	Pairs int

	// courier is nil unless the rows are at another site, where the plant has its index.
	courier errand.Courier
	index   int

	trial  trialRows
	latest latestWindows
}

type block struct {
	rows linalg.Matrix
	// follows says that it goes on from the block that is kept before it.
	follows bool
}

// NewPlant returns an empty one, for fits up to a horizon.
func NewPlant(layout regressor.Layout, horizon int) *Plant {
	return &Plant{layout: layout, blockPairs: max(shortestBlock, blockHorizons*horizon), stride: 1}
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
	p.Pairs += later.Pairs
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

// stretches returns copies of the pairs that are kept, joined where none are missing between them.
func (p *Plant) stretches() (stretches []linalg.Matrix) {
	for from := 0; from < len(p.blocks); {
		parts := []linalg.Matrix{p.blocks[from].rows}
		for from++; from < len(p.blocks) && p.blocks[from].follows; from++ {
			parts = append(parts, p.blocks[from].rows)
		}
		stretches = append(stretches, linalg.Stacked(parts...))
	}
	return stretches
}

// Survey asks a plant for its [Profile].
type Survey struct{}

// Profile describes the rows that a plant keeps.
type Profile struct {
	// Pairs counts them, and Longest those of the longest stretch.
	Pairs, Longest int
	// Mean and Variance have an entry per column, and then per term.
	Mean, Variance []float64
	// Roughness is the variance of the first output's steps over its own. It tells plants apart whatever their names and units.
	Roughness float64
}

func (Survey) answer(p *Plant) Profile {
	stretches := p.stretches()
	all := linalg.Stacked(stretches...)
	z := all.ColRange(0, p.layout.LinearWidth())
	profile := Profile{Pairs: all.Rows, Mean: p.layout.Latest(z.Means()), Variance: p.layout.Latest(z.Variances())}
	if own := p.layout.TermEntries(); own != nil {
		values := regressor.WithTerms(z, p.layout.Tape()).ColRange(z.Cols, z.Cols+len(own))
		means, variances := values.Means(), values.Variances()
		for i, entry := range own {
			if entry.Lag == 0 {
				profile.Mean, profile.Variance = append(profile.Mean, means[i]), append(profile.Variance, variances[i])
			}
		}
	}
	for _, rows := range stretches {
		profile.Longest = max(profile.Longest, rows.Rows)
	}
	if steps := all.ColRange(z.Cols, z.Cols+1).Clone().Add(-1, all.ColRange(0, 1)); profile.Variance[0] > 0 {
		profile.Roughness = steps.Variances()[0] / profile.Variance[0]
	}
	return profile
}
