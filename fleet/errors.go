package fleet

import (
	"errors"

	"github.com/kindred/kindred/fleet/internal/design"
)

var (
	// ErrModel means a model that is damaged, or a file that holds none.
	ErrModel = errors.New("not a valid model")
	// ErrNewerModel means a model file from a later release.
	ErrNewerModel = errors.New("the model is from a later release")
	// ErrKind means an identification model where an imitation one is needed, or the reverse.
	ErrKind = errors.New("the wrong kind of model")
	// ErrUnknownPlant means a name that none of the model's plants has.
	ErrUnknownPlant = errors.New("unknown plant")
	// ErrSummary means a file that holds no summary, a damaged one, or one from a later release.
	ErrSummary = errors.New("not a valid summary")
	// ErrUnidentifiable means a plant whose logs cannot tell what an input does.
	ErrUnidentifiable = errors.New("unidentifiable")
	// ErrNotVouched means a gain about which doubts remain, where none were allowed.
	ErrNotVouched = errors.New("cannot vouch for the gain")
	// ErrNoEquilibrium means a setpoint at which no constant inputs hold the plant.
	ErrNoEquilibrium = design.ErrNoEquilibrium
	// ErrNoTuning means a loop that no PI or PID keeps stable within the limit on its sensitivity.
	ErrNoTuning = design.ErrNoTuning
	// ErrHolding and ErrSafe mean that a [Policy] has no usable reading, and gives its last inputs or its safe ones.
	ErrHolding = errors.New("holding the last inputs")
	ErrSafe    = errors.New("at the safe inputs")
	// ErrNoPast means a model that keeps too little of its logs for more to be added.
	ErrNoPast = errors.New("the model cannot be updated")
	// ErrNoGain means an identified plant for which no gain has been designed.
	ErrNoGain = errors.New("no gain")
)
