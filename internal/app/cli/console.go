package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/words"
)

// console is where a verb writes. All text passes through words.Printable, since
// it may hold names from the user's files.
type console struct {
	kind                 datasets.Kind
	stdout, stderr       io.Writer
	json, quiet, verbose bool
	// failure is the first error in writing a result.
	failure error

	firstProgress time.Time
	bar           *progressbar.ProgressBar
}

// Write lets tables and encoders write results.
func (c *console) Write(p []byte) (int, error) {
	c.endProgress()
	n, err := c.stdout.Write(p)
	c.failure = cmp.Or(c.failure, err)
	return n, err
}

func (c *console) noun() string { return wording.Noun(c.kind) }

func (c *console) sayAll(lines []string) {
	for _, line := range lines {
		c.say("%s", line)
	}
}

// say prints a line of the result.
func (c *console) say(format string, args ...any) {
	fmt.Fprintln(c, words.Printable(fmt.Sprintf(format, args...)))
}

func (c *console) warn(format string, args ...any) {
	c.endProgress()
	fmt.Fprintln(c.stderr, "warning:", words.Printable(wording.Hinted(fmt.Sprintf(format, args...))))
}

// table prints rows with the first column to the left and the others to the right.
func (c *console) table(rows [][]string) {
	width := 0
	for _, row := range rows {
		width = max(width, len([]rune(words.Printable(row[0]))))
	}
	w := tabwriter.NewWriter(c, 0, 0, 2, ' ', tabwriter.AlignRight)
	for _, row := range rows {
		fmt.Fprintf(w, "%-*s\t", width, words.Printable(row[0]))
		for _, cell := range row[1:] {
			fmt.Fprint(w, words.Printable(cell), "\t")
		}
		fmt.Fprintln(w)
	}
	_ = w.Flush() // Write has kept the error.
}

func printJSON[Result any](c *console, result Result) error {
	encoder := json.NewEncoder(c)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}

// progress draws a bar on a terminal, once the work has proved to be long.
func (c *console) progress(stage string, done float64) {
	const steps, patience = 1000, 300 * time.Millisecond
	if c.firstProgress.IsZero() {
		c.firstProgress = time.Now()
	}
	if c.bar == nil {
		terminal, isFile := c.stderr.(*os.File)
		if c.quiet || !isFile || time.Since(c.firstProgress) < patience || !term.IsTerminal(int(terminal.Fd())) {
			return
		}
		c.bar = progressbar.NewOptions(steps+1, progressbar.OptionSetWriter(c.stderr),
			progressbar.OptionSetPredictTime(false),
			progressbar.OptionSetElapsedTime(false), progressbar.OptionThrottle(50*time.Millisecond))
	}
	c.bar.Describe(fmt.Sprintf("%-20s", stage))
	_ = c.bar.Set(int(done * steps)) // A bar that cannot be drawn is no reason to stop.
}

func (c *console) endProgress() {
	if c.bar != nil {
		_ = c.bar.Clear()
	}
	c.bar, c.quiet = nil, true
}

var shellSafe = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellWord quotes text for a command that the user may paste.
func shellWord(text string) string {
	if shellSafe.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
