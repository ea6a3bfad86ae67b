package release

import (
	"encoding/json"
	"strconv"
	"strings"
	"testing"

	"github.com/kindred/kindred/internal/mattest"
)

// leaves returns each plain value of some JSON by its path. Unless they are numbered, a list's entries share one.
func leaves(text string, numbered bool) map[string]string {
	found := map[string]string{}
	var walk func(path string, value json.RawMessage)
	walk = func(path string, value json.RawMessage) {
		var fields map[string]json.RawMessage
		var entries []json.RawMessage
		if json.Unmarshal(value, &fields) != nil && json.Unmarshal(value, &entries) != nil || len(fields)+len(entries) == 0 {
			found[path] = string(value)
		}
		for name, field := range fields {
			walk(path+"."+name, field)
		}
		for i, entry := range entries {
			if numbered {
				walk(path+"["+strconv.Itoa(i)+"]", entry)
			} else {
				walk(path+"[]", entry)
			}
		}
	}
	walk("", json.RawMessage(strings.TrimSpace(text)))
	return found
}

func TestOutputsHaveTheFieldsPromised(t *testing.T) {
	loop := read("testdata/v1/setpoint.csv")
	withExamples(t)
	shell(t, "mkdir loops")
	write(t, "loops/loop.csv", loop)
	var lines []string
	for _, call := range []string{
		"sysid generate --out runs --plants 3",
		"sysid inspect --data examples/runs" + servo,
		"sysid summarize --data examples/runs --lags 1 --out runs.summary" + servo,
		fitExample,
		"sysid few-shot --model model.json --data examples/runs/later",
		"sysid evaluate --model few-shot.json --data examples/runs/new",
		"sysid predict --model few-shot.json --data examples/runs/new --error-bars",
		"sysid lqr --model few-shot.json --out gain.json",
		"sysid track --model few-shot.json --data examples/runs/new/newcomer.csv",
		"sysid report --model few-shot.json",
		"sysid export --model gain.json --out gain.h",
		"sysid fit --data examples/runs --lags 1 --horizon 5 --out ahead.json" + servo,
		"sysid describe --model few-shot.json",
		"sysid fit --data examples/runs --lags 1 --terms 'abs(twist_rad)' --out terms.json" + servo,
		"sysid describe --model terms.json --plant servo-01",
		"sysid lqr --model terms.json --plant servo-01",
		"sysid generate --fleet heater --plants 1 --out heaters",
		"sysid fit --data heaters --outputs temp_C --inputs power_pct --order 2 --out hidden.json",
		"sysid describe --model hidden.json",
		"sysid lqr --model hidden.json --integral temp_C",
		"sysid pid --model hidden.json --form pid",
		"imitate train --data loops --states setpoint,level --inputs valve --setpoints setpoint=level",
		"imitate train --data examples/demos" + expert,
		"imitate few-shot --model model.json --data examples/demos/new --dynamics examples/demos/truth.json",
		"imitate evaluate --model few-shot.json --data examples/demos/later --dynamics examples/demos/truth.json",
	} {
		var first json.RawMessage
		if err := json.NewDecoder(strings.NewReader(shell(t, call+" --json"))).Decode(&first); err != nil {
			t.Fatalf("%s: %v", call, err)
		}
		for path := range leaves(string(first), false) {
			lines = append(lines, strings.Join(strings.Fields(call)[:2], " ")+" "+strings.TrimRight(path, "[]"))
		}
	}
	mattest.Promised(t, root+"/api/json.txt", lines)
}
