package datasets

import (
	"encoding/json"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/control"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
)

// Truth is a simulated fleet as it really is.
type Truth struct {
	Kind Kind
	Columns
	// Dt is the sample time in seconds, or 0 if the fleet has none.
	Dt float64
	// Phi is the representation that the fleet shares exactly, or nil if it has none.
	Phi *mat.Dense
	// Plants end with the [Newcomer].
	Plants []TruePlant

	seed uint64
	// hold is how many steps each draw of the inputs' noise lasts.
	hold int
}

// TruePlant is x[k+1] = A x + B u + process noise, logged as C x + sensor noise, where C is nil unless the state is
// hidden, under u = −K·(what was logged) + Offset + input noise.
type TruePlant struct {
	Name string
	control.System
	Noise control.Noise
	// K is nil in open loop. Otherwise it is the LQR gain for Cost.
	K      *mat.Dense
	Cost   control.Cost
	Offset []float64
}

// TruthFormat is the "format" field of a truth's JSON.
const TruthFormat = "kindred-truth"

// A truth with no hidden states is still written as version 1.
const statesVersion, truthVersion = 1, 2

type truthFile struct {
	Format  string          `json:"format"`
	Version int             `json:"version"`
	Kind    Kind            `json:"kind"`
	States  []string        `json:"states"`
	Inputs  []string        `json:"inputs"`
	Dt      float64         `json:"dt,omitzero"`
	Phi     linalg.Matrix   `json:"phi,omitzero"`
	Plants  []truePlantFile `json:"plants"`
}

type truePlantFile struct {
	Name    string        `json:"name"`
	A       linalg.Matrix `json:"A"`
	B       linalg.Matrix `json:"B"`
	C       linalg.Matrix `json:"C,omitzero"`
	K       linalg.Matrix `json:"K,omitzero"`
	Offset  linalg.Vector `json:"input_offset"`
	Q       linalg.Matrix `json:"q,omitzero"`
	R       linalg.Matrix `json:"r,omitzero"`
	Process linalg.Matrix `json:"process_noise"`
	Input   linalg.Matrix `json:"input_noise,omitzero"`
	Sensor  linalg.Matrix `json:"sensor_noise,omitzero"`
}

// MarshalJSON writes the truth with its matrices as lists of rows.
func (t *Truth) MarshalJSON() ([]byte, error) {
	file := truthFile{TruthFormat, statesVersion, t.Kind, t.States, t.Inputs, t.Dt, linalg.From(t.Phi), nil}
	for _, p := range t.Plants {
		if p.C != nil {
			file.Version = truthVersion
		}
		file.Plants = append(file.Plants, truePlantFile{
			p.Name, linalg.From(p.A), linalg.From(p.B), linalg.From(p.C), linalg.From(p.K), p.Offset,
			linalg.From(p.Cost.Q), linalg.From(p.Cost.R),
			linalg.From(p.Noise.Process), linalg.From(p.Noise.Input), linalg.From(p.Noise.Sensor),
		})
	}
	return json.Marshal(file)
}

// UnmarshalJSON reads a truth, and checks that its plants fit its columns.
func (t *Truth) UnmarshalJSON(text []byte) error {
	var file truthFile
	if err := json.Unmarshal(text, &file); err != nil {
		return fault.Of(ErrData, "the truth is damaged: %v", err)
	}
	if file.Format != TruthFormat || file.Version < 1 || file.Version > truthVersion {
		return fault.Of(ErrData, "this is not version 1 or %d of the format %q", truthVersion, TruthFormat)
	}
	truth := Truth{
		Kind: file.Kind, Columns: Columns{States: file.States, Inputs: file.Inputs}, Dt: file.Dt, Phi: file.Phi.Dense(),
	}
	for _, p := range file.Plants {
		n, m := len(file.States), len(file.Inputs)
		if p.C.Rows == n {
			n = p.C.Cols
		} else if p.C.Rows > 0 {
			return fault.Of(ErrData, "the truth is damaged: plant %q does not have %d outputs", p.Name, n)
		}
		if [...]int{p.A.Rows, p.A.Cols, p.B.Rows, p.B.Cols, len(p.Offset)} != [...]int{n, n, n, m, m} {
			return fault.Of(ErrData, "the truth is damaged: plant %q does not have %d states and %d inputs", p.Name, n, m)
		}
		truth.Plants = append(truth.Plants, TruePlant{
			Name: p.Name, System: control.System{A: p.A.Dense(), B: p.B.Dense(), C: p.C.Dense(), Dt: file.Dt},
			K: p.K.Dense(), Offset: p.Offset,
			Cost:  control.Cost{Q: p.Q.Dense(), R: p.R.Dense()},
			Noise: control.Noise{Process: p.Process.Dense(), Input: p.Input.Dense(), Sensor: p.Sensor.Dense()},
		})
	}
	*t = truth
	return nil
}
