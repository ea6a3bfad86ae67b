package report

import (
	"math"
	"strconv"

	"github.com/kindred/kindred/internal/words"
)

// chart is what page/charts.js draws.
// Its names are set as text by the template, and the rest reaches the script as JSON.
type chart struct {
	Title string `json:"-"`
	XName string `json:"-"`
	YName string `json:"-"`
	X     curve  `json:"x,omitempty"`
	LogX  bool   `json:"logX,omitempty"`
	LogY  bool   `json:"logY,omitempty"`
	// XRange and YRange are empty, or fix an axis.
	XRange curve `json:"xRange,omitempty"`
	YRange curve `json:"yRange,omitempty"`
	// Round gives both axes one scale, and Wide the chart a row of its own.
	Round bool     `json:"round,omitempty"`
	Wide  bool     `json:"-"`
	Parts []series `json:"series"`
}

// colour is a name that the style sheet gives a value in each theme.
type colour string

const ink, blue, orange, green, grey colour = "ink", "blue", "orange", "green", "grey"

type shape string

// Lines, stairs and bands stand over the chart's X. The others have their own.
const line, stairs, band, dots, cloud, crosses, rings, circle shape = "line", "stairs", "band", "dots", "cloud",
	"crosses", "rings", "circle"

type series struct {
	Name   string `json:"name"`
	Shape  shape  `json:"shape"`
	Colour colour `json:"colour"`
	X      curve  `json:"x,omitempty"`
	Y      curve  `json:"y"`
	// High is the upper edge of a band, and Labels name dots.
	High   curve    `json:"high,omitempty"`
	Labels []string `json:"labels,omitempty"`
}

func (c *chart) add(name string, s shape, in colour, y []float64) {
	c.Parts = append(c.Parts, series{Name: name, Shape: s, Colour: in, Y: y})
}

func (c *chart) addBand(name string, in colour, low, high []float64) {
	c.Parts = append(c.Parts, series{Name: name, Shape: band, Colour: in, Y: low, High: high})
}

func (c *chart) addPoints(name string, s shape, in colour, x, y []float64, labels ...string) {
	for i, label := range labels {
		labels[i] = words.Printable(label)
	}
	if len(x) > 0 {
		c.Parts = append(c.Parts, series{Name: name, Shape: s, Colour: in, X: x, Y: y, Labels: labels})
	}
}

// curve is written with the digits that a chart can show, and null where it has a gap.
type curve []float64

func drawable(v float64) bool { return math.Abs(v) < 1e100 }

func (c curve) MarshalJSON() ([]byte, error) {
	// A value that is large beside the curve's changes needs more digits.
	const leastDigits, mostDigits = 4, 12
	text := []byte{'['}
	for i, v := range c {
		if i > 0 {
			text = append(text, ',')
		}
		if !drawable(v) {
			text = append(text, "null"...)
			continue
		}
		change := 0.0
		for _, other := range []float64{c[max(i-1, 0)], c[min(i+1, len(c)-1)], c[max(i-2, 0)], c[min(i+2, len(c)-1)]} {
			if drawable(other) {
				change = max(change, math.Abs(other-v))
			}
		}
		digits := leastDigits + 2
		if change > 0 && v != 0 {
			digits = min(max(int(math.Ceil(math.Log10(math.Abs(v)/change)))+2, leastDigits), mostDigits)
		}
		text = strconv.AppendFloat(text, v, 'g', digits, 64)
	}
	return append(text, ']'), nil
}

// extent returns the least and the greatest of the values that can be drawn.
func extent(values []float64) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, v := range values {
		if drawable(v) {
			low, high = min(low, v), max(high, v)
		}
	}
	return low, high
}

func evenly(count int, first, step float64) []float64 {
	values := make([]float64, count)
	for i := range values {
		values[i] = first + float64(i)*step
	}
	return values
}

// thinned returns the places of about so many of a curve's points, with every gap among them.
func thinned(values []float64, most int) (places []int) {
	stride := (len(values) + most - 1) / most
	for i, v := range values {
		if i%stride == 0 || math.IsNaN(v) {
			places = append(places, i)
		}
	}
	return places
}
