package fleet

import (
	"cmp"
	"maps"
	"math"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/actuator"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/names"
	"github.com/kindred/kindred/internal/screen"
)

// Limit is the range of an actuator or a sensor. Use an infinity for a side that has no limit.
type Limit = datasets.Limit

// limitsWith returns the model's limits and some more, given by name or glob.
// A glob that finds an input stands for inputs alone.
func (m *Model) limitsWith(more map[string]Limit) (map[string]Limit, error) {
	if len(more) == 0 {
		return m.Limits, nil
	}
	onInputs, onReadings := map[string]Limit{}, map[string]Limit{}
	for pattern, limit := range more {
		if len(names.Glob(m.Inputs, pattern))+len(names.Named(m.Inputs, pattern)) > 0 {
			onInputs[pattern] = limit
		} else {
			onReadings[pattern] = limit
		}
	}
	limits := map[string]Limit{}
	maps.Copy(limits, m.Limits)
	if err := cmp.Or(assignLimits(limits, m.Inputs, onInputs), assignLimits(limits, m.All(), onReadings)); err != nil {
		return m.Limits, err
	}
	return limits, nil
}

func assignLimits(limits map[string]Limit, columns []string, given map[string]Limit) error {
	byColumn, err := names.Assign(columns, given)
	for i, name := range columns {
		if limit, isGiven := byColumn[i]; isGiven {
			if limits[name] = limit; !(limit.Low < limit.High) {
				return fault.Of(datasets.ErrSetting, "[Settings.Limits]: the range %g to %g of %q is empty",
					limit.Low, limit.High, name)
			}
		}
	}
	return fault.Wrap(datasets.ErrColumn, "[Settings.Limits]", err)
}

func (m *Model) addLimits(more map[string]Limit) (err error) {
	m.Limits, err = m.limitsWith(more)
	return err
}

func (m *Model) outputLimits() actuator.Limits {
	// A plant's states do not stop at their sensors' ranges.
	if m.Kind == datasets.Identification {
		return limitsOf(m.States, nil)
	}
	return limitsOf(m.Inputs, m.Limits)
}

// limitsOf returns a limit for each column.
func limitsOf(columns []string, given map[string]Limit) actuator.Limits {
	limits := make(actuator.Limits, len(columns))
	for i, name := range columns {
		limits[i] = actuator.Unlimited
		if limit, found := given[name]; found {
			limits[i] = actuator.Limit(limit)
		}
	}
	return limits
}

func (p *Plant) setCommands(commands []screen.Command) {
	for _, c := range commands {
		p.Commands, p.travel = append(p.Commands, Limit{Low: c.Low, High: c.High}), append(p.travel, c.Travel)
	}
}

func (p *Plant) commands() (commands []screen.Command) {
	for i, span := range p.Commands[:min(len(p.Commands), len(p.travel))] {
		commands = append(commands, screen.Command{Low: span.Low, High: span.High, Travel: p.travel[i]})
	}
	return commands
}

// checkNarrowing returns an error if a controller's limits are wider than the fit's. If the fit had none, it returns an
// error where the logged commands went past the controller's limits, unless that is forced: if an actuator stops there,
// the fit is wrong.
func (m *Model) checkNarrowing(p *Plant, limits map[string]Limit, force bool) error {
	// Commands that go past by this share of their range change no fit.
	const slight = 0.01
	known := limitsOf(m.Inputs, m.Limits)
	for i, limit := range limitsOf(m.Inputs, limits) {
		if limit.Low < known[i].Low || limit.High > known[i].High {
			return fault.Of(datasets.ErrSetting,
				"[Settings.Limits]: the fit had %s stop at %g and %g, and a controller's limits cannot be wider",
				m.Inputs[i], known[i].Low, known[i].High)
		}
		if force || i >= len(p.Commands) {
			continue
		}
		logged := p.Commands[i]
		slack := slight * (logged.High - logged.Low)
		for _, found := range m.fitOf(p).Parameters() {
			if found.Stops < 0 {
				logged.Low = max(logged.Low, found.High)
			} else if found.Stops > 0 {
				logged.High = min(logged.High, found.Low)
			}
		}
		if math.IsInf(known[i].Low, 0) && logged.Low < limit.Low-slack ||
			math.IsInf(known[i].High, 0) && logged.High > limit.High+slack {
			return fault.Of(ErrNotVouched,
				"the logs of %q command %s from %.6g to %.6g, past the limits of %g to %g. If the actuator stops "+
					"there, the fit is wrong: fit again with those [Settings.Limits]. If it can go further, "+
					"and this is a mere derating, "+
					"add [PolicySettings.Force]", p.Name, m.Inputs[i], logged.Low, logged.High, limit.Low, limit.High)
		}
	}
	return nil
}
