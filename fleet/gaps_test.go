package fleet_test

import (
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/mattest"
)

// lossyStep is a step test of a lag of 60 s after a dead time of 12 s. One row in ten is written in a format of the
// time and the input alone, or is lost if that is empty.
func lossyStep(spoilt string) datasets.Source {
	rng, text := mattest.Seeded(1), []byte("time_s,y,u\n")
	for k := range 600 {
		u := 10 * min(k/100, 1)
		y := 50 - 15*math.Expm1(-float64(max(k-112, 0))/60) + 0.05*rng.NormFloat64()
		if rng.IntN(10) > 0 {
			text = fmt.Appendf(text, "%d,%.4f,%d\n", k, y, u)
		} else if spoilt != "" {
			text = fmt.Appendf(text, spoilt, k, u)
		}
	}
	return datasets.Readers{Logs: map[string]io.Reader{"step.csv": strings.NewReader(string(text))}}
}

func TestAStepTestSurvivesTheLossOfARowInTen(t *testing.T) {
	for name, spoilt := range map[string]string{"lost": "", "blank": "%d,,%d\n"} {
		settings := fleet.Settings{Outputs: []string{"y"}, Inputs: []string{"u"}}
		model := mattest.Must(fleet.Fit(t.Context(), lossyStep(spoilt), settings))
		own := mattest.Must(model.Describe(fleet.DescribeSettings{})).FirstOrders[0]
		mattest.Within(t, name+": the gain", own.Gain, 1.5, 0.03)
		mattest.Within(t, name+": the dead time", own.DeadTime, 12, 1)
		if !mattest.Must(fleet.PID(model, fleet.PIDSettings{})).Vouched {
			t.Errorf("%s: its loop is not vouched for", name)
		}
		predicted := 0
		mattest.Must(fleet.Predict(t.Context(), model, lossyStep(spoilt), fleet.PredictSettings{Horizon: fleet.FreeRun},
			func(fleet.Prediction) error { predicted++; return nil }))
		if logged := model.Reading.Pairs - model.Reading.Filled; predicted < logged*3/4 || predicted > logged {
			t.Errorf("%s: a free run predicts %d rows, where %d were logged", name, predicted, logged)
		}
	}
}

func TestALateStampIsNoLostRow(t *testing.T) {
	rng, text := mattest.Seeded(1), []byte("time_s,y,u\n")
	for k := range 300 {
		stamp, y := float64(k), -math.Expm1(-float64(max(k-55, 0))/30)+0.01*rng.NormFloat64()
		if k%40 == 39 {
			stamp += 0.7
		}
		text = fmt.Appendf(text, "%.1f,%.4f,%d\n", stamp, y, min(k/50, 1))
	}
	logs := datasets.Readers{Logs: map[string]io.Reader{"step.csv": strings.NewReader(string(text))}}
	model := mattest.Must(fleet.Fit(t.Context(), logs, fleet.Settings{Outputs: []string{"y"}, Inputs: []string{"u"}}))
	if read := model.Reading; read.Rows != 300 || read.Gaps+read.Filled > 0 {
		t.Errorf("it read %+v", read.Counts)
	}
}
