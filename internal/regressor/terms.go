package regressor

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/terms"
)

// Terms come last in z, and are functions of the entries before them. Each of the layout's own stands at every lag that
// those reach, and then come the products of the entries, by rising degree.

// HasTerms reports whether the regression is nonlinear in the columns.
func (l Layout) HasTerms() bool { return len(l.Terms) > 0 || l.Degree > 1 }

// Linear returns the layout without its terms.
func (l Layout) Linear() Layout {
	l.Terms, l.Degree = nil, 0
	return l
}

// FewestLags returns how many lags the terms need.
func (l Layout) FewestLags() int {
	lags := 1
	for _, term := range l.Terms {
		lags = max(lags, term.Reach()+1)
	}
	return lags
}

// TermEntries returns, for each entry of z that holds one of the layout's own terms, the term's index and its lag.
func (l Layout) TermEntries() (entries []Entry) {
	for i, term := range l.Terms {
		for lag := range l.Lags - term.Reach() {
			entries = append(entries, Entry{i, lag})
		}
	}
	return entries
}

// CountProducts counts the products. The count is a float, since it may overflow an int.
func (l Layout) CountProducts() (count float64) {
	entries := float64(l.LinearWidth())
	for degree, own := 2.0, entries; degree <= float64(l.Degree) && count < 1e300; degree++ {
		own = own * (entries + degree - 1) / degree
		count += own
	}
	return count
}

// Products returns the places in z of each product's factors, in ascending order.
func (l Layout) Products() (products [][]int) {
	var lower [][]int
	for place := range l.LinearWidth() {
		lower = append(lower, []int{place})
	}
	for degree := 2; degree <= l.Degree; degree++ {
		first := len(products)
		for _, factors := range lower {
			for place := factors[len(factors)-1]; place < l.LinearWidth(); place++ {
				products = append(products, append(slices.Clone(factors), place))
			}
		}
		lower = products[first:]
	}
	return products
}

// TermLabels writes the entries of z that hold terms.
func (l Layout) TermLabels() (labels []string) {
	columns, entries := l.Columns(), l.Entries()
	for _, entry := range l.TermEntries() {
		labels = append(labels, l.Terms[entry.Column].Text(columns, entry.Lag))
	}
	for _, factors := range l.Products() {
		var parts []string
		for _, place := range slices.Compact(slices.Clone(factors)) {
			part := terms.Label(columns[entries[place].Column], entries[place].Lag)
			power := len(slices.DeleteFunc(slices.Clone(factors), func(other int) bool { return other != place }))
			if power > 1 {
				part += "^" + strconv.Itoa(power)
			}
			parts = append(parts, part)
		}
		labels = append(labels, strings.Join(parts, "*"))
	}
	return labels
}

// Tape returns the tape whose slots start with z, or nil if there are no terms.
func (l Layout) Tape() *terms.Tape { return l.StandardTape(nil, nil) }

// StandardTape is Tape in standard units, given the centre and scale of each column and then of each of the layout's
// own terms. The products are then those of the standard entries.
func (l Layout) StandardTape(centre, scale []float64) *terms.Tape {
	if !l.HasTerms() {
		return nil
	}
	entries, own := l.Entries(), l.TermEntries()
	tape := terms.NewTape(len(entries), l.Width()-len(entries))
	slotOf := func(column, lag int) int {
		slot := slices.Index(entries, Entry{column, lag})
		if centre == nil {
			return slot
		}
		// In this order a logged zero comes back as just that, which a sign needs.
		return tape.Affine(slot, centre[column]*(1/scale[column]), scale[column])
	}
	for i, entry := range own {
		slot := tape.Term(l.Terms[entry.Column], entry.Lag, slotOf)
		if at := len(l.Columns()) + entry.Column; centre != nil {
			slot = tape.Affine(slot, -centre[at], 1/scale[at])
		}
		tape.Output(i, slot)
	}
	for i, factors := range l.Products() {
		slot := factors[0]
		for _, factor := range factors[1:] {
			slot = tape.Product(slot, factor)
		}
		tape.Output(len(own)+i, slot)
	}
	return tape
}

// WithTerms returns rows (z, y) that have a tape's terms, from rows that lack them.
// With no tape, they are the same rows.
func WithTerms(rows linalg.Matrix, tape *terms.Tape) linalg.Matrix {
	if tape == nil {
		return rows
	}
	whole, slots := linalg.New(rows.Rows, rows.Cols+tape.Outputs), make([]float64, tape.Slots)
	for k := range rows.Rows {
		copy(slots, rows.Row(k)[:tape.Inputs])
		tape.Run(slots)
		copy(whole.Row(k), slots[:tape.Inputs+tape.Outputs])
		copy(whole.Row(k)[tape.Inputs+tape.Outputs:], rows.Row(k)[tape.Inputs:])
	}
	return whole
}
