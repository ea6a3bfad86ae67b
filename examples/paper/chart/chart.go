// Package chart draws the papers' figures in one style, on gonum/plot.
// Points that cannot be drawn are left out, so that no data makes a figure fail.
package chart

import (
	"bytes"
	"fmt"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// These colours stay apart for readers who are colour-blind.
var (
	Blue   = color.NRGBA{0x00, 0x72, 0xb2, 0xff}
	Orange = color.NRGBA{0xd5, 0x5e, 0x00, 0xff}
	Green  = color.NRGBA{0x00, 0x9e, 0x73, 0xff}
	Purple = color.NRGBA{0xcc, 0x79, 0xa7, 0xff}
	Sky    = color.NRGBA{0x56, 0xb4, 0xe9, 0xff}
	Black  = color.NRGBA{0x22, 0x22, 0x22, 0xff}
	Grey   = color.NRGBA{0x99, 0x99, 0x99, 0xff}
)

// Faint returns a colour to draw many overlapping things in.
func Faint(c color.NRGBA) color.NRGBA {
	c.A = 0x38
	return c
}

// Axis is one axis of a chart.
type Axis struct {
	Label string
	Log   bool
	// Low and High fix its range, if they differ.
	Low, High float64
}

// Chart is a figure being drawn.
type Chart struct {
	Title string
	plot  *plot.Plot
	x, y  Axis
	keys  []key
}

type key struct {
	name   string
	symbol plot.Thumbnailer
}

func sans(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

// New returns an empty chart.
func New(title string, x, y Axis) *Chart {
	c := &Chart{Title: title, plot: plot.New(), x: x, y: y}
	c.plot.Title.Text, c.plot.Title.TextStyle.Font, c.plot.Title.Padding = title, sans(11), 4
	return c
}

func (a Axis) holds(v float64) bool { return math.Abs(v) < 1e100 && (!a.Log || v > 1e-100) }

func (c *Chart) points(x, y []float64) (points plotter.XYs) {
	for i := range y {
		if c.x.holds(x[i]) && c.y.holds(y[i]) {
			points = append(points, plotter.XY{X: x[i], Y: c.y.near(y[i])})
		}
	}
	return points
}

// near keeps a value that is off the chart from being far off it.
func (a Axis) near(v float64) float64 {
	if span := a.High - a.Low; span > 0 && !a.Log {
		return min(max(v, a.Low-span), a.High+span)
	}
	return v
}

func (c *Chart) add(name string, drawn interface {
	plot.Plotter
	plot.Thumbnailer
}) {
	c.plot.Add(drawn)
	if name != "" {
		c.keys = append(c.keys, key{name, drawn})
	}
}

// Line joins points. An empty name keeps it out of the legend.
func (c *Chart) Line(name string, colour color.Color, x, y []float64) {
	if points := c.points(x, y); len(points) > 0 {
		c.add(name, &plotter.Line{XYs: points, LineStyle: draw.LineStyle{Color: colour, Width: 1.1}})
	}
}

// Dots marks points.
func (c *Chart) Dots(name string, colour color.Color, radius float64, x, y []float64) {
	if points := c.points(x, y); len(points) > 0 {
		c.add(name, &plotter.Scatter{XYs: points,
			GlyphStyle: draw.GlyphStyle{Color: colour, Radius: vg.Length(radius), Shape: draw.CircleGlyph{}}})
	}
}

// Band shades the area between two curves.
func (c *Chart) Band(name string, colour color.NRGBA, x, low, high []float64) {
	lower, upper := c.points(x, low), c.points(x, high)
	slices.Reverse(upper)
	if len(lower) > 0 && len(upper) > 0 {
		c.add(name, &plotter.Polygon{XYs: []plotter.XYs{append(lower, upper...)}, Color: Faint(colour)})
	}
}

func (a Axis) style(axis *plot.Axis) {
	axis.Label.Text, axis.Label.TextStyle.Font, axis.Tick.Label.Font = a.Label, sans(9), sans(8)
	axis.Color, axis.Tick.Color, axis.Tick.Marker = Grey, Grey, plot.TickerFunc(shortTicks)
	if a.High > a.Low {
		axis.Min, axis.Max = a.Low, a.High
	}
	if !(axis.Max-axis.Min > 1e-9*math.Abs(axis.Max)) {
		middle := 1.0
		if axis.Min <= axis.Max && axis.Max != 0 {
			middle = axis.Max
		}
		axis.Min, axis.Max = middle-math.Abs(middle)/2, middle+math.Abs(middle)/2
		if !a.Log && middle == 1 {
			axis.Min = -0.5
		}
	}
	if a.Log {
		axis.Scale, axis.Tick.Marker = plot.LogScale{}, plot.TickerFunc(logTicks)
	}
}

// shortTicks marks round numbers.
func shortTicks(low, high float64) (ticks []plot.Tick) {
	step := math.Pow(10, math.Floor(math.Log10((high-low)/6)))
	for _, factor := range []float64{2, 2.5, 2} {
		if (high-low)/step > 7 {
			step *= factor
		}
	}
	for i := math.Ceil(low / step); i*step <= high && len(ticks) < 10; i++ {
		ticks = append(ticks, plot.Tick{Value: i * step, Label: fmt.Sprintf("%.10g", i*step+0)})
	}
	return ticks
}

// logTicks labels 1, 2 and 5 where there are too few decades to go by.
func logTicks(low, high float64) (ticks []plot.Tick) {
	if high < 4*low {
		return shortTicks(low, high)
	}
	multiples, stride := []float64{1}, math.Ceil(math.Log10(high/low)/7)
	if high < 200*low {
		multiples = []float64{1, 2, 5}
	}
	for exponent := math.Floor(math.Log10(low)); exponent <= math.Log10(high); exponent += stride {
		for _, multiple := range multiples {
			if v := multiple * math.Pow(10, exponent); v >= low && v <= high {
				ticks = append(ticks, plot.Tick{Value: v, Label: fmt.Sprintf("%.6g", v)})
			}
		}
	}
	return ticks
}

// SVG draws the chart at a size in points, with its legend in rows under it, where it hides no data.
func (c *Chart) SVG(width, height vg.Length) ([]byte, error) {
	const rowHeight, margin = 13, 8
	c.x.style(&c.plot.X)
	c.y.style(&c.plot.Y)
	canvas := vgsvg.New(width, height)
	whole, style := draw.New(canvas), c.plot.Legend.TextStyle
	whole.FillPolygon(color.White, []vg.Point{{}, {X: width}, {X: width, Y: height}, {Y: height}})
	style.Font = sans(8.5)
	at, places := vg.Point{X: 3 * margin}, make([]vg.Point, len(c.keys))
	for i, k := range c.keys {
		size := 30 + style.Width(k.name)
		if at.X+size > width {
			at = vg.Point{X: 3 * margin, Y: at.Y - rowHeight}
		}
		places[i], at.X = at, at.X+size
	}
	for i, k := range c.keys {
		corner := places[i].Add(vg.Point{Y: 3 - at.Y})
		k.symbol.Thumbnail(&draw.Canvas{
			Canvas: canvas, Rectangle: vg.Rectangle{Min: corner, Max: corner.Add(vg.Point{X: 15, Y: 8})},
		})
		whole.FillText(style, corner.Add(vg.Point{X: 19, Y: -1}), k.name)
	}
	c.plot.Draw(draw.Crop(whole, 0, -margin, rowHeight+2-at.Y, 0))
	var text bytes.Buffer
	_, err := canvas.WriteTo(&text)
	return text.Bytes(), err
}
