package main

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/linalg"
	"github.com/kindred/kindred/internal/mattest"
)

// TestEveryFitIsTheLocalOne deals four logs to two sites.
func TestEveryFitIsTheLocalOne(t *testing.T) {
	const heater, servo = "--inputs power_pct --outputs temp_C", "--states current_A,*_rad* --inputs voltage_V"
	newServer(t)
	t.Chdir(t.TempDir())
	for folder, call := range map[string]string{
		"heaters": "sysid --fleet heater", "servos": "sysid", "experts": "imitate",
	} {
		role, flags, _ := strings.Cut(call, " ")
		p := command(t, role, strings.Fields("generate --plants 4 --rows 200 --out "+folder+" "+flags)...)
		if p.Wait() != nil {
			t.Fatal(&p.output)
		}
		for i, path := range mattest.Must(filepath.Glob(folder + "/*.csv")) {
			there := filepath.Join([]string{"a", "b"}[i%2], path)
			if err := errors.Join(os.MkdirAll(filepath.Dir(there), 0o777), os.Link(path, there)); err != nil {
				t.Fatal(err)
			}
		}
	}
	serve(t, "a")
	serve(t, "b")
	for _, call := range []string{
		"fit --data heaters " + heater,
		"fit --data heaters --states temp_C --inputs power_pct --horizon 10",
		"fit --data servos " + servo + " --terms sign(motor_rad_s)",
		"fit --data servos " + servo + " --sensor-noise current_A=0.001",
		"train --data experts " + servo + " --limits voltage_V=:13",
		"train --data experts " + servo + " --setpoints motor_rad_s=load_rad_s",
	} {
		t.Run(call, func(t *testing.T) {

			args := strings.Fields(call)
			local := command(t, map[string]string{"fit": "sysid", "train": "imitate"}[args[0]],
				append(args, "--out", "local.json")...)
			for _, p := range []*process{local, command(t, "cluster", append(args, "--sites", "a,b")...)} {
				if p.Wait() != nil {
					t.Fatal(&p.output)
				}
			}
			got, want := mattest.Must(fleet.Load("model.json")), mattest.Must(fleet.Load("local.json"))
			if got.Lags != want.Lags || got.Order() != want.Order() || !reflect.DeepEqual(got.Terms, want.Terms) {
				t.Fatalf("got %+v, want %+v", got.Layout, want.Layout)
			}
			for i, own := range want.Plants {
				matrices := func(p fleet.Plant) *mat.Dense {
					if p.K != nil {
						return p.K
					}
					return linalg.Beside(linalg.From(p.A), linalg.From(p.B)).Dense()
				}
				mattest.Near(t, own.Name, matrices(got.Plants[i]), matrices(own), 1e-7)
				if !slices.Equal(got.Plants[i].Warnings, own.Warnings) {
					t.Errorf("%s has the warnings %v, want %v", own.Name, got.Plants[i].Warnings, own.Warnings)
				}
			}
		})
	}
}
