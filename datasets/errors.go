package datasets

import (
	"errors"

	"github.com/kindred/kindred/internal/fault"
)

// Errors wrap one of these, or an error of the file system.
var (
	// ErrSetting means settings that are out of range or contradict each other.
	ErrSetting = fault.ErrSetting
	// ErrColumn means a column that is missing or ambiguous.
	ErrColumn = errors.New("wrong column")
	// ErrData means a log that cannot be read as a table of numbers.
	ErrData = fault.ErrData
	// ErrSampleTime means logs whose sample times disagree.
	ErrSampleTime = fault.ErrSampleTime
	// ErrGrouping means files that cannot be told apart or assigned to a plant.
	ErrGrouping = errors.New("cannot group the logs")
)
