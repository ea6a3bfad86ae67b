package rounds

// Kept is what a repr.Summary is made of, and converts to.
// That lets this module reach a summary's record, and other programs not.
type Kept struct {
	record Record
	// elsewhere is nil unless it only stands for a plant at another site.
	elsewhere Plants
}

// Keep wraps a record.
func Keep(record Record) *Kept { return &Kept{record: record} }

// Record returns the one that it keeps.
func (k *Kept) Record() *Record { return &k.record }

// StandIn returns what stands for each plant of a fleet whose records are elsewhere.
// It serves only beside all the others.
func StandIn(plants Plants, size Size) *Kept {
	return &Kept{Record{Regressors: size.Regressors, Outputs: size.Outputs}, plants}
}

// Elsewhere returns the fleet that a stand-in belongs to, or nil.
func (k *Kept) Elsewhere() Plants { return k.elsewhere }
