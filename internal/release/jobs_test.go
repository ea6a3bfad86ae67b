package release

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

const firmware = `#include <stdio.h>
#include "servo.h"
int main(void) {
    servo_controller controller;
    double x[SERVO_STATES], u[SERVO_INPUTS];
    servo_reset(&controller);
    while (scanf("%lf %lf %lf %lf", x, x + 1, x + 2, x + 3) == 4) {
        servo_step(&controller, x, u);
        printf("%.17g %.17g\n", u[0], u[1]);
        fflush(stdout);
    }
    return 0;
}
`

func TestFromNoisyClosedLoopLogsToFirmwareThatHoldsTheTruePlant(t *testing.T) {
	mattest.Need(t, "gcc", "--version")
	t.Chdir(t.TempDir())
	write(t, "firmware.c", firmware)
	shell(t,
		`sysid generate --out fleet --rows 600 --newcomer-rows 200 --feedback --sensor-noise '*_rad_s=0.8,twist_rad=0.02'
		sysid fit --data fleet`+servo+`
		sysid few-shot --model model.json --data fleet/new
		sysid lqr --model few-shot.json --require-stable --out gain.json --json > design.json
		sysid export --model gain.json --limits voltage_V=-24:24 --out servo.h
		gcc -Wall -Werror -o firmware firmware.c`)
	var truth datasets.Truth
	var design struct {
		Within   []float64 `json:"settles_within"`
		Setpoint map[string]float64
	}
	if err := errors.Join(json.Unmarshal([]byte(read("fleet/truth.json")), &truth),
		json.Unmarshal([]byte(read("design.json")), &design)); err != nil {
		t.Fatal(err)
	}
	plant, chip := truth.Plants[len(truth.Plants)-1], exec.CommandContext(t.Context(), "./firmware")
	sensors, actuators := mattest.Must(chip.StdinPipe()), mattest.Must(chip.StdoutPipe())
	if err := chip.Start(); err != nil {
		t.Fatal(err)
	}
	defer chip.Wait()
	defer sensors.Close()

	const steps, settled, loadSpeed = 3000, 500, 3
	rng, x, u := mattest.Seeded(1), linalg.New(4, 1), linalg.New(2, 1)
	process, sensor := linalg.FactorSemidefinite(linalg.From(plant.Noise.Process)).Lower(),
		linalg.FactorSemidefinite(linalg.From(plant.Noise.Sensor)).Lower()
	var speeds []float64
	for range steps {
		measured := x.Clone().AddMul(1, sensor, linalg.Gaussian(rng, 4, 1))
		fmt.Fprintln(sensors, strings.Trim(fmt.Sprint(measured.Data), "[]"))
		mattest.Must(fmt.Fscan(actuators, &u.Data[0], &u.Data[1]))
		x = linalg.Mul(linalg.From(plant.A), x).AddMul(1, linalg.From(plant.B), u).AddMul(1, process,
			linalg.Gaussian(rng, 4, 1))
		speeds = append(speeds, x.At(loadSpeed, 0))
	}
	mean, spread := stat.MeanStdDev(speeds[settled:], nil)
	t.Logf("from rest, the load settles at %.2f ± %.2f rad/s; lqr said within %.2f of %.2f",
		mean, spread, design.Within[loadSpeed], design.Setpoint["load_rad_s"])
	if !(math.Abs(mean-design.Setpoint["load_rad_s"]) < design.Within[loadSpeed] && spread < 1.5) {
		t.Fail()
	}
}

func TestAnotherModuleFitsChecksAndTracksAnExpert(t *testing.T) {
	inAnotherModule(t)
	write(t, "main.go", read(root+"/examples/newexpert/main.go"))
	shell(t, "imitate generate --out demos; imitate train --data demos"+expert)
	output := strings.NewReader(shell(t, "go run -buildvcs=false . model.json"))
	for _, want := range []int{10, 1010} {
		var rows, phase int
		var radius float64
		mattest.Must(fmt.Fscanf(output, "%d rows: spectral radius %f, phase margin %d°\n", &rows, &radius, &phase))
		if rows != want || radius >= 1 || phase < 45 {
			t.Errorf("after %d rows the spectral radius is %g, and the phase margin %d°", rows, radius, phase)
		}
	}
}
