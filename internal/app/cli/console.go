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
	// status is the line of progress that the terminal shows.
	status string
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

// progress keeps a line up to date on a terminal, once the work has proved to be long.
func (c *console) progress(stage string, done float64) {
	const patience = 300 * time.Millisecond
	if c.firstProgress.IsZero() {
		c.firstProgress = time.Now()
	}
	terminal, isFile := c.stderr.(*os.File)
	if !c.quiet && isFile && time.Since(c.firstProgress) >= patience && term.IsTerminal(int(terminal.Fd())) {
		c.show(fmt.Sprintf("%3.0f%%  %s", 100*done, stage))
	}
}

// show writes over the line of progress, and leaves the cursor at its start.
func (c *console) show(status string) {
	if status != c.status {
		fmt.Fprintf(c.stderr, "%-*s\r", len(c.status), status)
		c.status = status
	}
}

func (c *console) endProgress() {
	c.show("")
	c.quiet = true
}

var shellSafe = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellWord quotes text for a command that the user may paste.
func shellWord(text string) string {
	if shellSafe.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
