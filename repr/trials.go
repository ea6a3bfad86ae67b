package repr

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/moments"
	"github.com/kindred/kindred/internal/prior"
	"github.com/kindred/kindred/internal/validation"
)

// trials leave a fleet's plants out in turn, and fit them as newcomers.
type trials struct {
	validation.Folds
	moments.Fleet
	Settings
	// ranks has the rank of each structure that is allowed, and without has the other plants' priors in each fold.
	ranks   map[Structure]int
	without []shapes
	// windows is how many windows a plant tries, from each half of its pairs and of each length.
	windows int
}

func newTrials(ctx context.Context, members moments.Fleet, settings Settings) trials {
	// A wide plant costs more to score, and its many coefficients make the score steadier.
	const scoredCoefficients, fewestJudged, mostJudged = 480_000, 12, 192
	const smallFleet, mostWindows, allWindows = 15, 4, 100
	size, folds := sizeOf(members), 3
	if size.plants < smallFleet {
		folds = 5
	}
	judged := min(max(scoredCoefficients/(size.regressors*size.outputs), fewestJudged), mostJudged)
	t := trials{
		Folds: validation.LeaveOut(ctx, members.Population(), judged, folds), Fleet: members, Settings: settings,
		ranks: map[Structure]int{}, windows: min(max(allWindows/size.plants, 1), mostWindows),
	}
	for _, others := range t.Without {
		t.without = append(t.without, newShapes(others, t.ranks))
	}
	return t
}

var errNothingToValidate = fmt.Errorf("%w: no plant has the %d pairs that validation needs",
	ErrTooFewSamples, moments.Folds)

// chooseRanks sets each structure's rank, and returns its errors at every rank unless a rank was given.
func (t trials) chooseRanks(ctx context.Context) (map[Structure][]float64, error) {
	// A direction must take a thousandth off the error.
	const negligible = 1e-3
	curves := map[Structure][]float64{}
	for _, structure := range t.structures() {
		if t.ranks[structure] = t.Rank; t.Rank > 0 || ctx.Err() != nil {
			continue
		}
		answers, err := validation.Ask(ctx, t.Folds, t.Plants, func(fold int) moments.Ranks {
			mean, factor := t.Without[fold].Nested(structure.shape())
			return moments.Ranks{Units: t.Units, Mean: mean, Factor: factor.ColRange(0, sizeOf(t.Fleet).largestRank())}
		})
		errors := validation.Tabulate(answers)
		if err != nil || errors.Rows == 0 {
			return nil, cmp.Or(err, errNothingToValidate)
		}
		t.ranks[structure], curves[structure] = validation.Simplest(errors, negligible)+1, validation.Typical(errors)
	}
	return curves, ctx.Err()
}

// choice is how each prior served for one length of log.
type choice struct {
	// window is that length for [moments.Trials], and samples the typical number of pairs that it gives.
	window, samples int
	// plants has the indices, among the judged plants, of those with such a window.
	plants []int
	tried  []validation.Tried
	// determines says that even the next shorter length has more pairs than regressors.
	determines bool
}

// among returns the tried settings whose shape passes.
func (c choice) among(passes func(prior.Shape) bool) []validation.Tried {
	return slices.DeleteFunc(slices.Clone(c.tried), func(t validation.Tried) bool { return !passes(t.Shape) })
}

func (c choice) bestOf(shape prior.Shape) validation.Tried {
	return validation.Best(c.among(func(own prior.Shape) bool { return own == shape }))
}

// winner returns a structure's best setting. That may be the ridge to zero only where every log that it serves can
// determine a plant, since a shorter log would get zeros for what it does not show.
func (c choice) winner(structure Structure) validation.Tried {
	return validation.Winner(c.among(func(own prior.Shape) bool {
		return structureOf(own) == structure && (own != prior.ToZero || c.determines)
	}))
}

// lengths returns the short windows that the typical plant can supply, and its whole log.
func (t trials) lengths() (choices []choice) {
	pairs := int(quantile(t.Totals, 0.5, func(m moments.Moments) float64 { return float64(m.Count) }))
	for _, window := range moments.ShortWindows {
		if 2*window <= pairs {
			choices = append(choices, choice{window: window, samples: window})
		}
	}
	return append(choices, choice{window: moments.WholeLog, samples: max(1, pairs*(moments.Folds-1)/moments.Folds)})
}

// settings returns the settings of the allowed structures, and the baselines.
func (t trials) settings() []prior.Setting {
	all := validation.At(prior.Pooled, 1)
	if t.ranks[Nominal] > 0 {
		// The weakest are least squares where a log determines its plant, which suits one with next to no noise.
		all = slices.Concat(validation.ForRegressions(), validation.At(prior.Ridge, 1000, 1e4),
			validation.At(prior.Learnt, 1e-2, 1e-4, 1e-6))
	}
	if t.ranks[LowRank] > 0 {
		all = append(all, validation.At(prior.LowRank, 0.25, 1, 4, 16, 64, 256)...)
	}
	return append(all, validation.At(prior.ToZero, 1/prior.Vague, 1e-6, 1e-4, 1e-3, 0.01, 0.1, 1, 10, 100)...)
}

// choosePriors tries every setting at each length.
func (t trials) choosePriors(ctx context.Context) ([]choice, error) {
	const numbersInAMessage = 100_000
	settings, choices, size := t.settings(), t.lengths(), sizeOf(t.Fleet)
	var all []prior.Shape
	for _, s := range settings {
		if !slices.Contains(all, s.Shape) {
			all = append(all, s.Shape)
		}
	}
	atOnce := len(all)
	if t.Plants[0].Place().Site != nil {
		atOnce = max(numbersInAMessage/(size.regressors*(size.regressors+size.outputs)), 1)
	}
	for some := range slices.Chunk(all, atOnce) {
		if err := t.try(ctx, some, slices.DeleteFunc(slices.Clone(settings), func(s prior.Setting) bool {
			return !slices.Contains(some, s.Shape)
		}), choices); err != nil {
			return nil, err
		}
	}
	if choices = slices.DeleteFunc(choices, func(c choice) bool { return len(c.plants) == 0 }); len(choices) == 0 {
		return nil, errNothingToValidate
	}
	for i, c := range choices {
		choices[i].determines = i > 0 && choices[i-1].samples > size.regressors
		validation.BoundBelow(c.tried)
	}
	return choices, nil
}

// try adds to each choice the errors of some settings, which are of some shapes.
func (t trials) try(ctx context.Context, some []prior.Shape, settings []prior.Setting, choices []choice) error {
	// These trials are many, so they take fewer windows where each costs more.
	const allRegressors = 1200
	q := moments.Trials{Units: t.Units, Windows: min(max(allRegressors/(len(t.Plants)*len(t.Units.ZScale)), 1), t.windows)}
	for _, c := range choices {
		for _, s := range settings {
			q.Candidates = append(q.Candidates, moments.Candidate{
				Shape: slices.Index(some, s.Shape), Length: c.window, Scale: 1 / s.Strength,
			})
		}
	}
	answers, err := validation.Ask(ctx, t.Folds, t.Plants, func(fold int) moments.Trials {
		own := q
		for _, shape := range some {
			own.Shapes = append(own.Shapes, t.without[fold].of(shape))
		}
		return own
	})
	for at := range choices {
		c, first := &choices[at], at*len(settings)
		c.plants = slices.DeleteFunc(linalg.Indices(len(answers)), func(plant int) bool {
			return len(answers[plant]) == 0 || math.IsNaN(answers[plant][first])
		})
		errors := validation.Tabulate(linalg.Picked(answers, c.plants))
		for i, s := range settings {
			c.tried = append(c.tried, validation.Tried{Setting: s, Errors: errors.Col(first + i)})
		}
	}
	return err
}

// chooseStructure returns the structure to use, and each allowed one's error over all lengths. M = F Φ biases every
// plant that it does not suit, however long its log, so it must clearly serve better.
func (t trials) chooseStructure(choices []choice) (Structure, map[Structure]float64) {
	all, typical := map[Structure]validation.Errors{}, map[Structure]float64{}
	for structure := range t.ranks {
		byPlant := make([]validation.Errors, len(t.Judged))
		for _, c := range choices {
			for i, logError := range c.winner(structure).Errors {
				byPlant[c.plants[i]] = append(byPlant[c.plants[i]], logError)
			}
		}
		for _, own := range byPlant {
			if own != nil {
				all[structure] = append(all[structure], own.Mean())
			}
		}
		typical[structure] = all[structure].Typical()
	}
	if t.Structure == Auto && t.ranks[LowRank] < len(t.Units.ZScale) && all[LowRank].Beats(all[Nominal]) {
		return LowRank, typical
	}
	return cmp.Or(t.Structure, Nominal), typical
}

// sizedPriors returns for each length the best setting of a structure, and the best that takes no coefficients from
// the fleet.
func sizedPriors(choices []choice, structure Structure) (sizes, ridges []moments.SizedPrior) {
	for _, c := range choices {
		sized := func(t validation.Tried) moments.SizedPrior {
			return moments.SizedPrior{Samples: c.samples, Setting: t.Setting, Error: math.Exp(2 * t.Errors.Mean())}
		}
		sizes, ridges = append(sizes, sized(c.winner(structure))), append(ridges, sized(c.bestOf(prior.ToZero)))
	}
	return sizes, ridges
}

// setMargins sets how much a departure from the prior must gain, from how far short logs misled the fleet's own plants.
// A smooth log is fitted closely by weights that are of no use a minute later.
func (t trials) setMargins(ctx context.Context, choices []choice, sizes []moments.SizedPrior) error {
	var lengths []int
	for _, c := range choices {
		lengths = append(lengths, c.window)
	}
	plants, err := validation.Ask(ctx, t.Folds, t.Plants, func(fold int) moments.SpuriousGains {
		noise := t.Without[fold].Noise().Floored()
		return moments.SpuriousGains{
			Units: t.Units, Priors: t.without[fold].learnt(sizes), Lengths: lengths, Windows: t.windows,
			Whitener: moments.Whitener(noise, moments.Equal(noise.Rows, 1)),
		}
	})
	gains := make([][]float64, len(sizes))
	for _, plant := range plants {
		for i, more := range plant {
			gains[i] = append(gains[i], more...)
		}
	}
	for i, own := range gains {
		if len(own) > 0 {
			// The tail is heavy, and a few hundred windows do not reach its end.
			slices.Sort(own)
			sizes[i].Margin, sizes[i].IsTried = 1.5*own[len(own)*99/100], true
		}
	}
	return err
}
