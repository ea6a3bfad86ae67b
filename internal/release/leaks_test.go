//go:build unix

package release

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/kindred/kindred/internal/mattest"
)

func TestNothingThatIsSavedHoldsAPath(t *testing.T) {
	withExamples(t)
	// A copy, a wild cell and a cut last line each make a warning that names its file.
	shell(t,
		`mkdir -p private/north private/south; cp examples/runs/*.csv private/north; cp examples/runs/servo-01.csv private/south
		sed -i '50s/,[^,]*$/,1e9/; $s/,[^,]*$//' private/north/servo-02.csv; truncate -s -1 private/north/servo-02.csv
		logs="--data $PWD/private/north $PWD/private/south --plant-pattern (servo-..)"
		sysid summarize $logs --lags 1`+servo+`--out part.summary
		sysid fit --summaries $PWD/part.summary --out summarized.json
		sysid fit $logs`+servo+`--out $PWD/model.json
		sysid report $logs --model $PWD/model.json
		sysid export --model $PWD/model.json --plant servo-01 --out $PWD/plant.csv
		sysid predict $logs --model model.json --out predicted.csv`)
	for name, text := range map[string]string{
		"the summary": unzipped("part.summary"), "its model": read("summarized.json"), "the model": read("model.json"),
		"the report": read("report.html"), "the export": read("plant.csv"),
	} {
		if strings.Contains(text, "private") || strings.Contains(text, mattest.Must(os.Getwd())) ||
			!strings.Contains(text, "south/servo-01.csv") {
			t.Errorf("%s holds a path, or does not tell its runs apart", name)
		}
	}
	if !strings.Contains(read("predicted.csv"), "/private/north/servo-03.csv") {
		t.Error("the predictions do not name their runs as those were typed")
	}
}

func TestAFlagThatCanHaveNoEffectIsRefused(t *testing.T) {
	withExamples(t)
	shell(t, fitExample+"; sysid summarize --data examples/runs --lags 1"+servo+"--out part.summary")
	const model = " --model model.json "
	for flag, call := range map[string]string{
		"--sheet":             fitExample + "--sheet data",
		"--setpoint":          "sysid describe" + model + "--plant servo-01 --setpoint load_rad_s=60",
		"the model is linear": "sysid export" + model + "--plant servo-01 --setpoint load_rad_s=60 --out plant.mat",
		"no gain":             "sysid export" + model + "--plant servo-01 --safe voltage_V=0 --out plant.mat",
		"--warm-up":           "sysid predict" + model + "--data examples/runs --warm-up 5",
		"--from":              "sysid fit --summaries part.summary --from 1",
		"--resample":          "sysid report" + model + "--resample 1",
	} {
		output, err := exec.Command("sh", "-c", call).CombinedOutput()
		if err == nil || !strings.Contains(string(output), flag) {
			t.Errorf("%s gives %v and %.200q", call, err, output)
		}
	}
}
