// Package fleet fits models with names and units to the logs of many similar
// plants, and fits a new plant from a few rows with what they share.
//
// [Fit] learns a [Model] from files or from trajectories in memory. [FewShot] fits
// newcomers with it, [Evaluate] and [Predict] try it on logs, and [Save] and [Load]
// keep it as JSON. [Model.Describe] gives a plant's gains, time constants and resonances.
// [LQR] and [PID] design a controller for it, and [Model.Policy] runs one.
// In service, [Compare] says which plants have changed, [Update] adds logs to a model, and a [Tracker] follows a
// stream.
//
// [Settings] choose the kind of model. With States it is a regression, to which Terms add nonlinear regressors. With
// Outputs the state is hidden, and the model is a process of lags and dead times, or a black box. Either is fitted for
// a Horizon, which is chosen unless it is given.
//
// The same functions imitate experts, with datasets.Imitation as the kind in
// [Settings]; [CloseLoops] then tries the gains on plants.
//
// Invariants:
//   - Plants follow x[k+1] = A x[k] + B u[k] + Bd d[k] + offset + noise, in the units of their logs.
//   - Gains act as u = −K x + offset.
//   - Plants are sorted by name, and the same data give the same bytes on any number of cores.
//   - Functions do not modify a model that they are given, and every number in one is finite.
//   - A model that is made from another may share matrices with it, so copy one before you change it.
//   - Errors wrap those of this package, of [datasets], of [repr], or of the file system.
package fleet
