package formats

import (
	"fmt"
	"strings"
)

// nameRecorded gives their own names and units to the signals that dSPACE saves. A recording has the clocks X(i).Data
// and the signals Y(j).Data, each with a Name, a Unit and the XIndex of its clock.
// Where there are several clocks, each is a struct that holds its signals, since that is how other logs say whose it
// is.
func (r *matReader) nameRecorded() {
	places := map[string]int{}
	for i, a := range r.arrays {
		places[a.name] = i
	}
	clockOf, clocks, uses := map[int]int{}, map[int]string{}, map[string]int{}
	for i, a := range r.arrays {
		signal, isData := strings.CutSuffix(a.name, "Data")
		index, hasClock := places[signal+"XIndex"]
		if at := strings.LastIndex(signal, ".Y"); isData && hasClock && at >= 0 && r.texts[signal+"Name"] != "" {
			for _, axis := range []string{signal[:at] + ".X.", fmt.Sprintf("%s.X(%g).", signal[:at], r.arrays[index].at(0, 0))} {
				if clock, found := places[axis+"Data"]; found {
					clockOf[i], clocks[clock] = clock, axis
					uses[axis+r.texts[signal+"Name"]]++
				}
			}
		}
	}
	rename := func(place, clock int, name string) {
		a := &r.arrays[place]
		a.name, a.unit = name, r.texts[strings.TrimSuffix(a.name, "Data")+"Unit"]
		if len(clocks) > 1 {
			a.name = clocks[clock] + name
		}
	}
	for place, clock := range clockOf {
		signal := strings.TrimSuffix(r.arrays[place].name, "Data")
		name := r.texts[signal+"Name"]
		if uses[clocks[clock]+name] > 1 {
			name = r.texts[signal+"Path"] + "/" + name
		}
		rename(place, clock, name)
	}
	for clock := range clocks {
		rename(clock, clock, "time")
	}
}
