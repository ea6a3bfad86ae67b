package cli

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/fleet"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/words"
)

func defineInspect(flags *flagSet) action {
	flags.hasMore = true
	logs, settings := flags.logs(), flags.regression()
	flags.outputs(settings)
	return func(ctx context.Context, out *console) error {
		settings.Progress = out.progress
		inspection, err := fleet.Inspect(ctx, *logs, *settings)
		if err != nil {
			return err
		}
		out.warnAboutReading(inspection.Reading)
		for _, file := range inspection.Files {
			wording.Hint(file.Notes)
		}
		if out.json {
			return printJSON(out, inspection)
		}
		call := make([]string, len(flags.args))
		for i, arg := range flags.args {
			call[i] = shellWord(arg)
		}
		role := "state"
		if settings.Outputs != nil {
			role = "output"
		}
		if inspection.Plants == nil {
			out.say("The logs can be read. Choose the columns, to see whether they can support a fit:")
			out.say("  %s inspect %s --states NAMES --inputs NAMES", out.kind, strings.Join(call, " "))
			if out.kind == datasets.Identification {
				out.say("It then says whether those columns are the whole state, or call for --outputs.")
			}
		} else {
			out.describeSupport(inspection)
			out.suggestFit(inspection, settings, call)
		}
		out.say("")
		out.describeFiles(inspection.Files)
		out.describeColumns(inspection, role)
		if inspection.Plants != nil {
			out.describeReading(inspection.Layout.Columns, role, 0, inspection.Reading, len(inspection.Plants))
			out.describeExcitation(inspection)
			if settings.Outputs == nil && out.verbose {
				out.describeMixing(inspection)
			}
		}
		return nil
	}
}

func (c *console) describeGroups(g grouped) {
	const shown = 12
	for _, sentence := range g.sentences[:min(shown, len(g.sentences))] {
		c.say("%s: %s.", words.List(g.names[sentence], 3), sentence)
	}
	if len(g.sentences) > shown {
		c.say("There is more in --json.")
	}
}

func (c *console) describeFiles(files []datasets.Description) {
	var layouts grouped
	for _, f := range files {
		parts := []string{f.Format + " with " + words.Count(len(f.Columns), "column")}
		if f.Separator != "" {
			parts[0] = words.Count(len(f.Columns), "column") + " with " + f.Separator + " as the separator"
		}
		if f.HeaderLine > 0 {
			parts = append(parts, fmt.Sprint("the header on line ", f.HeaderLine))
		} else if f.Separator != "" {
			parts = append(parts, "no header")
		}
		if f.UnitLine > 0 {
			parts = append(parts, fmt.Sprint("units on line ", f.UnitLine))
		}
		if f.DecimalComma {
			parts = append(parts, "decimal commas")
		}
		if f.Gzip {
			parts = append(parts, "gzip")
		}
		layouts.add(f.Path, strings.Join(append([]string{strings.Join(parts, ", ")}, f.Notes...), "; "))
	}
	c.describeGroups(layouts)
	lengths := make([]int, len(files))
	for i, f := range files {
		lengths[i] = f.Rows
	}
	if shortest, longest := slices.Min(lengths), slices.Max(lengths); shortest < longest {
		c.say("Each has from %d to %s.", shortest, words.Count(longest, "row"))
	} else {
		c.say("Each has %s.", words.Count(longest, "row"))
	}
	c.say("")
}

// allColumns joins the files' columns by name, and counts the files that have each.
func allColumns(files []datasets.Description) (columns []datasets.ColumnContent, counts []int) {
	places := map[string]int{}
	for _, f := range files {
		for _, column := range f.Columns {
			at, known := places[column.Name]
			if !known {
				places[column.Name], columns, counts = len(columns), append(columns, column), append(counts, 1)
				continue
			}
			all := &columns[at]
			if all.Numbers == 0 {
				all.Min, all.Max = column.Min, column.Max
			} else if column.Numbers > 0 {
				all.Min, all.Max = min(all.Min, column.Min), max(all.Max, column.Max)
			}
			all.Numbers, all.Missing, all.Words = all.Numbers+column.Numbers, all.Missing+column.Missing, all.Words+column.Words
			counts[at]++
		}
	}
	return columns, counts
}

func (c *console) describeColumns(inspection *fleet.Inspection, measured string) {
	layout, roles := inspection.Layout, map[string]string{}
	for _, f := range inspection.Files {
		roles[f.Clock] = "clock"
	}
	for role, columns := range map[string][]string{
		measured: layout.States, "input": layout.Inputs, "disturbance": layout.Disturbances,
	} {
		for _, name := range columns {
			roles[name] = role
		}
	}
	rows := [][]string{{"column", "use", "unit", "least", "greatest", "missing", "words", "in files", "every (s)"}}
	columns, counts := allColumns(inspection.Files)
	isLong := len(columns) > mostColumnsListed
	if isLong && inspection.Plants == nil {
		c.describeTopics(columns)
		return
	}
	timed := slices.ContainsFunc(columns, func(column datasets.ColumnContent) bool { return column.Interval > 0 })
	for i, column := range columns {
		span := []string{"", ""}
		if column.Numbers > 0 {
			span = []string{fmt.Sprintf("%.6g", column.Min), fmt.Sprintf("%.6g", column.Max)}
		}
		if column.Name != "" && (!isLong || roles[column.Name] != "") {
			rows = append(rows, []string{column.Name, roles[column.Name], column.Unit, span[0], span[1],
				strconv.Itoa(column.Missing),
				strconv.Itoa(column.Words), strconv.Itoa(counts[i]), interval(column)})
		}
	}
	for i := 0; i < len(rows) && !timed; i++ {
		rows[i] = rows[i][:len(rows[i])-1]
	}
	c.table(rows)
	c.say("")
}

// mostColumnsListed is how many get a line each.
const mostColumnsListed = 100

func interval(column datasets.ColumnContent) string {
	if column.Interval <= 0 {
		return ""
	}
	return fmt.Sprintf("%.3g", column.Interval)
}

var lastIndex = regexp.MustCompile(`^(.*)\[(\d+)\]$`)

// describeTopics gives a line to each topic or folder, with the signals in it that vary.
func (c *console) describeTopics(columns []datasets.ColumnContent) {
	var topics []string
	members, fastest, still := map[string][]string{}, map[string]datasets.ColumnContent{}, 0
	for _, column := range columns {
		if column.Min == column.Max && column.Words < 2 {
			still++
			continue
		}
		at := strings.IndexByte(column.Name, '.')
		if at < 0 {
			at = strings.LastIndexByte(column.Name, '/')
		}
		topic, member := column.Name[:at+1], column.Name[at+1:]
		if members[topic] == nil {
			topics, fastest[topic] = append(topics, topic), column
		}
		// The elements of an array stand together, as in q[0,1,2].
		last := len(members[topic]) - 1
		parts := lastIndex.FindStringSubmatch(member)
		if parts != nil && last >= 0 && strings.HasPrefix(members[topic][last], parts[1]+"[") {
			members[topic][last] = strings.TrimSuffix(members[topic][last], "]") + "," + parts[2] + "]"
			continue
		}
		if members[topic] = append(members[topic], member); column.Interval > 0 && column.Interval < fastest[topic].Interval {
			fastest[topic] = column
		}
	}
	slices.Sort(topics)
	for _, topic := range topics {
		heading := topic + "*"
		if every := interval(fastest[topic]); every != "" {
			heading += ", every " + every + " s"
		}
		c.say("  %s: %s", heading, strings.Join(members[topic], " "))
	}
	c.say("Not shown, as they never change: %s. --json has every column, with its range.", words.Count(still, "column"))
}
