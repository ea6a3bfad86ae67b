package report

import (
	"encoding/base64"
	"html/template"

	"gonum.org/v1/plot/vg"

	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/chart"
)

// figure is an SVG image. As an image, not inline markup, nothing in it can act on the page.
type figure struct {
	Title  string
	Source template.URL
}

// with returns the section with the charts as its figures.
func (s section) with(charts ...*chart.Chart) (section, error) {
	width, height := vg.Length(380), vg.Length(235)
	if s.Narrow {
		width, height = 270, 180
	}
	for _, c := range charts {
		svg, err := c.SVG(width, height)
		if err != nil {
			return s, err
		}
		s.Figures = append(s.Figures, figure{c.Title, template.URL("data:image/svg+xml;base64," + base64.StdEncoding.EncodeToString(svg))})
	}
	return s, nil
}

// mostChannels is how many outputs get figures of their own.
const mostChannels = 6

func (s subject) outputLabels() []string {
	labels := wording.WithUnits(s.Outputs(), s.Units)
	labels = labels[:min(len(labels), mostChannels)]
	for i, label := range labels {
		labels[i] = chart.Label(label)
	}
	return labels
}

// period returns the length of a sample, and its unit.
func (s subject) period() (float64, string) {
	if s.Dt == 0 {
		return 1, "sample"
	}
	return s.Dt, "s"
}
