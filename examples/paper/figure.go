package main

import (
	"context"
	"errors"
	"fmt"
	"image/color"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/gocarina/gocsv"
	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/kindred/kindred/examples/paper/chart"
)

// sample is one trial's value of a curve at one point.
type sample struct {
	curve string
	x, y  float64
}

// figure is an experiment that is repeated with several seeds.
type figure struct {
	name, title, xLabel, yLabel string
	trials                      int
	// sloped asks for each curve's slope on the logarithmic axes.
	sloped bool
	trial  func(ctx context.Context, seed uint64) ([]sample, error)
	points []point
}

// point is the mean over trials, with its 95% interval.
type point struct {
	Curve string  `csv:"curve"`
	X     float64 `csv:"x"`
	Mean  float64 `csv:"mean"`
	Low   float64 `csv:"low"`
	High  float64 `csv:"high"`
}

func (f *figure) measure(ctx context.Context) error {
	results := make([][]sample, f.trials)
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i := range results {
		workers.Go(func() (err error) {
			results[i], err = f.trial(ctx, uint64(i))
			return err
		})
	}
	if err := workers.Wait(); err != nil {
		return err
	}
	values := map[point][]float64{}
	for _, s := range slices.Concat(results...) {
		at := point{Curve: s.curve, X: s.x}
		values[at] = append(values[at], s.y)
		if len(values[at]) == 1 {
			f.points = append(f.points, at)
		}
	}
	for i, at := range f.points {
		mean, deviation := stat.MeanStdDev(values[at], nil)
		half, count := 0.0, float64(len(values[at]))
		if count > 1 {
			half = distuv.StudentsT{Sigma: 1, Nu: count - 1}.Quantile(0.975) * stat.StdErr(deviation, count)
		}
		f.points[i] = point{at.Curve, at.X, mean, mean - half, mean + half}
	}
	return nil
}

var colours = []color.NRGBA{chart.Blue, chart.Sky, chart.Orange, chart.Green, chart.Purple, chart.Black, chart.Grey}

func (f *figure) write(folder string, progress io.Writer) error {
	fmt.Fprintf(progress, "%s: %s\n", f.name, f.title)
	var curves []string
	for _, p := range f.points {
		if !slices.Contains(curves, p.Curve) {
			curves = append(curves, p.Curve)
		}
	}
	c := chart.New(f.title, chart.Axis{Label: f.xLabel, Log: true}, chart.Axis{Label: f.yLabel, Log: true})
	for i, curve := range curves {
		var x, mean, low, high, logX, logMean []float64
		for _, p := range f.points {
			if p.Curve == curve {
				// An interval that reaches zero cannot be drawn on a logarithmic axis.
				x, mean, low, high = append(x, p.X), append(mean, p.Mean), append(low, max(p.Low, p.Mean/3)), append(high, p.High)
				logX, logMean = append(logX, math.Log(p.X)), append(logMean, math.Log(p.Mean))
			}
		}
		c.Band("", colours[i], x, low, high)
		c.Line(curve, colours[i], x, mean)
		if len(x) < 10 {
			c.Dots("", colours[i], 2, x, mean)
		}
		last := len(x) - 1
		fmt.Fprintf(progress, "  %-36s %.3g ± %.2g at %g", curve, mean[last], high[last]-mean[last], x[last])
		if _, slope := stat.LinearRegression(logX, logMean, nil, false); f.sloped {
			fmt.Fprintf(progress, ", with a slope of %.2f", slope)
		}
		fmt.Fprintln(progress)
	}
	svg, svgErr := c.SVG(400, 280)
	table, tableErr := gocsv.MarshalBytes(f.points)
	if err := errors.Join(svgErr, tableErr); err != nil {
		return err
	}
	return errors.Join(os.WriteFile(filepath.Join(folder, f.name+".svg"), svg, 0o666),
		os.WriteFile(filepath.Join(folder, f.name+".csv"), table, 0o666))
}
