package export

import (
	"fmt"
	"regexp"

	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
)

// addContinuous returns a caution if the plant has no exact continuous form.
func (b *bundle) addContinuous(model *fleet.Model, p *fleet.Plant) []string {
	if len(model.Inputs) == 0 {
		return nil
	}
	plant, err := model.Continuous(p)
	if err != nil {
		return []string{"The continuous plant is left out: " + err.Error() + "."}
	}
	a := linalg.From(plant.A)
	states := make([]string, a.Rows)
	for i := range states {
		states[i] = fmt.Sprint("x", i+1)
	}
	b.add("continuous_A", plant.A, states, states)
	b.add("continuous_B", plant.B, states, model.Inputs)
	b.add("continuous_C", plant.C, model.States, states)
	b.add("continuous_D", plant.D, model.States, model.Inputs)
	b.addVector("input_delay", plant.InputDelay, model.Inputs)
	if plant.Tustin {
		return []string{"No continuous plant with one dead time per input samples to this one, " +
			"so continuous_A and the rest are by Tustin's rule. " +
			"They hold well below the Nyquist frequency, and include the half sample of lag that holding an input adds."}
	}
	return nil
}

func (b *bundle) addPID(t fleet.Tuning) {
	names := []string{"kp", "ki", "kd", "filter", "setpoint_weight"}
	for i, value := range []float64{t.Kp, t.Ki, t.Kd, t.Filter, t.SetpointWeight} {
		b.addVector(names[i], []float64{value}, []string{t.Output + " to " + t.Input})
	}
}

// variableName matches a name that MATLAB takes, after the prefix.
var variableName = regexp.MustCompile(`^\w{1,53}$`)

// addParameters gives the physical ones as a vector with a list of names, and one by one where a name suits a variable.
func (b *bundle) addParameters(model *fleet.Model, settings Settings) error {
	if model.Order() == 0 {
		return nil
	}
	d, err := model.Describe(fleet.DescribeSettings{Plant: settings.Plant, Setpoint: settings.Setpoint})
	if err != nil {
		return err
	}
	var names []string
	var values []float64
	for _, p := range d.Parameters {
		names, values = append(names, p.Name), append(values, p.Value)
		if variableName.MatchString(p.Name) && p.Name != "names" {
			b.addVector("parameter_"+p.Name, []float64{p.Value}, []string{p.Name})
		}
	}
	b.addVector("parameters", values, names)
	b.lists = append(b.lists, list{"parameter_names", names})
	return nil
}
