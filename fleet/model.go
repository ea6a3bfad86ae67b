package fleet

import (
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet/internal/choose"
	"github.com/kindred/kindred/fleet/internal/diagnose"
	"github.com/kindred/kindred/fleet/internal/estimate"
	"github.com/kindred/kindred/fleet/internal/structure"
	"github.com/kindred/kindred/fleet/internal/structure/arx"
	"github.com/kindred/kindred/fleet/internal/structure/policy"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/words"
	"github.com/kindred/kindred/repr"
)

// Model is what a fleet has in common, with fits of some plants: the fleet's own,
// or after [FewShot] the newcomers.
type Model struct {
	datasets.Layout
	// Dt is the sample time in seconds, or 0 if it is unknown.
	Dt float64
	// Units has the unit of each column for which the logs stated one.
	Units map[string]string
	// Setpoints gives, for each of the experts' states that is a setpoint, the state that is to follow it.
	Setpoints map[string]string
	// SensorNoise, by state, and Instruments are as in [Settings]. New plants are fitted with them too.
	SensorNoise map[string]float64
	Instruments bool
	// Horizon is the number of steps that the plants are fitted for, or [FreeRun]. It is 0 for a one-step regression.
	// Otherwise [Model.HorizonTrials] has the evidence.
	Horizon int

	Structure repr.Structure
	// Phi has orthonormal rows, as many as the rank, and a column for each of [Model.PhiColumns].
	Phi *mat.Dense
	// Prior is what the fleet says of a new plant. With a Horizon, it gives only the baselines.
	Prior *repr.Prior
	// Validation is the evidence for a one-step regression. It is nil with a Horizon, or if the fleet had only one or two
	// plants.
	Validation *repr.Validation
	// LagTrials are the evidence for Lags, unless those were given.
	LagTrials []LagTrial
	// TermTrial is the evidence for the terms. It is nil if there are none, or no rows were at hand to try them on.
	TermTrial *TermTrial
	// Whiteness is the verdict on the fleet's residuals, and Unexcited holds the inputs that
	// most of its plants never moved on their own. New plants inherit both.
	Whiteness Whiteness
	Unexcited []string

	Plants []Plant
	// Tracking is nil unless a [Tracker] made the model.
	Tracking *Tracking
	// Reading says what was read to fit these plants. It is not saved.
	Reading datasets.Reading

	fleetMap   fleetMap
	unmodelled *arx.Unmodelled
	delay      *diagnose.Delay
	// methods is nil for a fit from moments.
	methods          *choose.Fleet
	policies         []policy.Prior
	isWhiteAtOneStep bool
	// replays is nil unless the plants are experts.
	replays *estimate.Replays
	// phiColumns is nil where Phi's columns are the regressors.
	phiColumns []string
	// ranges has, with terms, a row of low and high for each state in the logs.
	ranges linalg.Matrix
	// fromOutputs says that the States were given as outputs.
	fromOutputs bool
}

// Rank returns the number of rows of Phi.
func (m *Model) Rank() int { return linalg.From(m.Phi).Rows }

// PhiColumns names the columns of Phi: a regression's regressors, or the parameters of any other model, apart from its
// noise.
func (m *Model) PhiColumns() (names []string) {
	if m.phiColumns != nil {
		return slices.Clone(m.phiColumns)
	}
	for _, regressor := range m.Regressors() {
		names = append(names, regressor.String())
	}
	return names
}

// Form says in words what kind of model was chosen. The wording may change.
func (m *Model) Form() string { return m.facts().Name }

// facts returns the facts of the structure that was chosen.
func (m *Model) facts() structure.Facts {
	if m.methods == nil || len(m.methods.Methods) == 0 || m.methods.Chosen() == nil {
		return structure.Facts{Name: words.Count(m.Lags, "lag"), Lags: m.Lags, Regression: true}
	}
	return m.methods.Chosen().Facts()
}

// Plant is the fit of one plant, or of one expert.
type Plant struct {
	Name string
	// Samples counts the regression pairs that were read, with those that a wild cell spoilt. A repeated run counts once.
	Samples  int
	Warnings []Warning
	// Details explains each warning in a sentence, whose wording may change.
	Details map[Warning]string

	// A, B, Bd and Offset are the state-space model. With L lags its state is x[k],
	// …, x[k−L+1], u[k−1], …, u[k−L+1], and then past disturbances likewise. B is nil
	// with no inputs, and Bd with no disturbances.
	A, B, Bd *mat.Dense
	// TermWeights is nil unless the model is nonlinear. The measured states then gain its product with the terms among
	// the regressors, and A, B and Bd are only the rest of the fit: [Model.Linearize] gives those of the plant.
	TermWeights *mat.Dense
	// These are nil unless the model has an Order. Then x[k+1] gains L e, and y = C x + D u + Dd d + OutputOffset + e,
	// with e the one-step error. The last states are the inputs' and disturbances' earlier values, for their dead
	// times.
	C, D, Dd, L  *mat.Dense
	OutputOffset []float64
	// K takes their place for an expert, whose action is −K z + Offset, held to the model's
	// Limits. Here z is x[k], …, x[k−L+1], and then the past actions u[k−1], …, and any terms.
	K      *mat.Dense
	Offset []float64

	// OperatingPoint is the mean of each regressor in the plant's logs.
	OperatingPoint []float64
	// Commands has the range of each input in those logs.
	// It is nil for an expert, and where the logs' summary or model does not say.
	Commands []Limit
	// InputCovariance is the covariance of the inputs and disturbances in those logs, or nil if there are none.
	InputCovariance *mat.SymDense
	// Noise and Posterior are as in [repr.Estimate]. With several outputs and a horizon, Posterior only approximates what
	// [Plant.Std] and [Model.Draws] use. With hidden states it is nil, and Noise is the covariance of e.
	Noise     *mat.SymDense
	Posterior *mat.Dense
	// Own is the regression that the plant's logs give with no help from the fleet.
	Own repr.Affine

	// Replay is nil unless an expert's gain was tried on a plant, as [Model.ReplayOf] explains.
	Replay *Replay
	// Gain is nil until [LQR] or [PID] designs one.
	Gain *Gain

	// travel sums the squares of each input's steps, if there are Commands.
	travel []float64
	// delaySlack is empty, or has for each of a regression's inputs how many samples later it might act, or −1.
	delaySlack []int
	// unidentifiedInputs are the inputs whose effect the plant's own logs do not show. A model from an earlier release
	// names none.
	unidentifiedInputs []string
	// joint and ahead are as in arx.Fit, in a fit for a horizon.
	joint, ahead linalg.Matrix
	// fitted is what the matrices come from. It is nil for a regression, which they hold whole.
	fitted *fitted
	// past is zero in a model from a release that did not keep it.
	past estimate.Past
	// isLinearized marks a copy from [Model.Linearize], which holds at its own OperatingPoint, wherever its gain aims.
	isLinearized bool
}

// fitted is a fit by one of a model's methods.
type fitted struct {
	method int
	structure.Fit
}

// fitOf returns a plant of the model as its structure has it.
func (m *Model) fitOf(p *Plant) structure.Plant {
	if p.fitted == nil {
		return arx.Plant{Fit: p.fit(m.Layout), Unmodelled: m.unmodelled}
	}
	fit := p.fitted.Fit
	fit.Rows, fit.Near = p.Samples, p.OperatingPoint
	return m.methods.Plant(arx.LayoutOf(m.Layout), p.fitted.method, fit)
}

// Plant returns the plant of that name. The empty name stands for the only plant, if there is just one.
func (m *Model) Plant(name string) (*Plant, error) {
	for i := range m.Plants {
		if m.Plants[i].Name == name || name == "" && len(m.Plants) == 1 {
			return &m.Plants[i], nil
		}
	}
	var names []string
	for i := range m.Plants {
		names = append(names, m.Plants[i].Name)
	}
	if name == "" {
		return nil, fault.Of(ErrUnknownPlant, "choose one of the model's plants with [Plant.Name]: %s", words.List(names, 20))
	}
	return nil, fault.Of(ErrUnknownPlant, "the model has no plant %q; choose with [Plant.Name] from %s",
		name, words.List(names, 20))
}

// Expect returns an error unless the model is whole and of the given kind.
func (m *Model) Expect(kind datasets.Kind) error {
	if err := m.Check(); err != nil || m.Kind == kind {
		return err
	}
	holds := map[datasets.Kind]string{datasets.Identification: "plants' dynamics", datasets.Imitation: "experts' gains"}
	return fault.Of(ErrKind, "this model is from %s and holds %s, but one from %s is needed here, with %s",
		m.Kind, holds[m.Kind], kind, holds[kind])
}

// open opens logs that are to be read as the model's were.
func (m *Model) open(source datasets.Source) (*datasets.Logs, error) {
	if err := m.Check(); err != nil {
		return nil, err
	}
	return datasets.Open(source)
}

// plantFor returns the plant that logs under a name are scored against.
func (m *Model) plantFor(name string) (*Plant, error) {
	if len(m.Plants) == 1 {
		name = ""
	}
	return m.Plant(name)
}

// rowMethods returns the methods by which the plants or experts were fitted by PEM, or nil for a fit from moments.
func (m *Model) rowMethods() *choose.Fleet {
	if m.replays != nil {
		return m.replays.Methods
	}
	return m.methods
}
