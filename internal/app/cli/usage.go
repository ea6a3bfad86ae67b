package cli

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// flagGroups are listed after a verb's common flags, which are all the others.
var flagGroups = []struct{ title, names string }{
	{"The form of the model", "lags input-lags order delay feedthrough equations terms degree angles sensor-noise " +
		"instruments rank structure"},
	{"Which logs are whose", "plant-pattern plant-column run-column manifest"},
	{"Time", "time time-unit dt resample from to"},
	{"How files are read", "missing signal-column value-column sheet encoding separator decimal skip-rows"},
	{"General", "json verbose quiet seed"},
}

// leadingFlags come first among the common ones, in this order.
var leadingFlags = []string{"model", "data", "states", "outputs", "inputs", "disturbances"}

// usage lists the flags by group.
func (f *flagSet) usage() string {
	var common []string
	f.VisitAll(func(flag *pflag.Flag) { common = append(common, flag.Name) })
	groups := ""
	for _, group := range flagGroups {
		names := strings.Fields(group.names)
		common = slices.DeleteFunc(common, func(name string) bool { return slices.Contains(names, name) })
		groups += f.section(group.title, names)
	}
	return f.section("Flags", slices.Concat(leadingFlags, common)) + groups
}

// section returns one section of the help, which is empty if the verb has none of its flags.
func (f *flagSet) section(title string, names []string) string {
	// pflag lists these values after every switch.
	const values, width = "[=true|false]", 120
	listed := newFlagSet(f.kind)
	for _, name := range names {
		if flag := f.Lookup(name); flag != nil && listed.Lookup(name) == nil {
			listed.AddFlag(flag)
		}
	}
	if !listed.HasFlags() {
		return ""
	}
	return "\n" + title + ":\n" + strings.ReplaceAll(listed.FlagUsagesWrapped(width), values,
		strings.Repeat(" ", len(values)))
}
