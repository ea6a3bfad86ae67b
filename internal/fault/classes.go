package fault

import "errors"

// Package datasets exports these classes. They stand here for the packages under it.
var (
	ErrSetting    = errors.New("invalid setting")
	ErrData       = errors.New("unreadable log")
	ErrSampleTime = errors.New("sample times differ")
)
