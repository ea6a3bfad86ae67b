package release

import (
	"encoding/json"
	"strconv"
	"strings"
)

// leaves returns each plain value of some JSON by its path.
func leaves(text string) map[string]string {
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
			walk(path+"["+strconv.Itoa(i)+"]", entry)
		}
	}
	walk("", json.RawMessage(strings.TrimSpace(text)))
	return found
}
