// Package cli is the command line of the toolkit: flags in, library calls, text out.
//
// Results go to standard output, and warnings and progress to standard error. The
// exit status is 0, 1 for a failure, or 2 for a wrong call.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/kindred/kindred/datasets"
	"github.com/kindred/kindred/internal/app/wording"
	"github.com/kindred/kindred/internal/fault"
	"github.com/kindred/kindred/internal/words"
	"github.com/kindred/kindred/repr"
)

// Command is a program and its verbs.
type Command struct {
	// kind is the program's name too, unless it has another.
	kind            datasets.Kind
	name            string
	about, examples string
	verbs           []verb
}

type verb struct {
	name, summary, examples string
	// define declares the verb's flags, and returns the work that reads them.
	define func(flags *flagSet) action
}

type action func(ctx context.Context, out *console) error

var errUsage = errors.New("wrong call")

func wrongCall(format string, args ...any) error { return fault.Of(errUsage, format, args...) }

func (c Command) program() string { return cmp.Or(c.name, string(c.kind)) }

// Main runs the command on the process's arguments and returns its exit status.
func (c Command) Main() int {
	// A fit makes many small matrices and keeps few, so the collector would otherwise run at every few megabytes.
	// These bytes are never touched, and so take no memory.
	ballast := make([]byte, 32<<20)
	defer runtime.KeepAlive(ballast)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second interrupt ends the process at once, as when a read is blocked.
	context.AfterFunc(ctx, stop)
	return c.run(ctx, os.Args[1:], os.Stdout, os.Stderr)
}

func (c Command) run(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	if len(args) == 0 {
		c.help(stderr)
		return 2
	}
	if args[0] == "help" && len(args) > 1 {
		args = []string{args[1], "--help"}
	}
	if slices.Contains([]string{"help", "-h", "--help"}, args[0]) {
		c.help(stdout)
		return 0
	}
	if args[0] == "--version" || args[0] == "version" {
		fmt.Fprintln(stdout, c.program(), Version())
		return 0
	}
	call, out := c.program(), &console{kind: c.kind, stdout: stdout, stderr: stderr}
	err := wrongCall("there is no verb %q", args[0])
	if i := slices.IndexFunc(c.verbs, func(v verb) bool { return v.name == args[0] }); i >= 0 {
		call += " " + args[0]
		err = c.verbs[i].run(ctx, call, args[1:], out)
	}
	out.endProgress()
	switch {
	case err == nil:
		return 0
	case errors.Is(err, context.Canceled):
		fmt.Fprintf(stderr, "%s: interrupted\n", call)
	case errors.Is(err, errUsage) || errors.Is(err, datasets.ErrSetting) || errors.Is(err, repr.ErrSetting):
		fmt.Fprintf(stderr, "%s: %s\nSee '%[1]s --help'.\n", call, words.Printable(wording.Hinted(err.Error())))
		return 2
	default:
		fmt.Fprintf(stderr, "%s: %s\n", call, words.Printable(wording.Hinted(err.Error())))
	}
	return 1
}

// declare returns the verb's own flags with those that every verb has.
func (v verb) declare(out *console) (*flagSet, action) {
	flags := newFlagSet(out.kind)
	work := v.define(flags)
	flags.BoolVar(&out.json, "json", false, "print the result as JSON")
	if flags.hasMore {
		flags.BoolVar(&out.verbose, "verbose", false, "also print the evidence, past what fits on one screen")
	}
	flags.BoolVar(&out.quiet, "quiet", false, "show no progress")
	if out.kind != "" {
		flags.Uint64Var(&flags.seed, "seed", 1, "seed `N` for what is random; fits use no random numbers")
	}
	return flags, work
}

func (v verb) run(ctx context.Context, call string, args []string, out *console) error {
	flags, work := v.declare(out)
	switch err := flags.parse(args); {
	case errors.Is(err, pflag.ErrHelp):
		fmt.Fprintf(out.stdout, "%s.\n\nUsage: %s [flags]\n\nExamples:\n%s%s",
			v.summary, call, indent(v.examples), flags.usage())
		return nil
	case err != nil:
		return wrongCall("%w", err)
	}
	if err := work(ctx, out); err != nil {
		return err
	}
	return out.failure
}

func (c Command) help(w io.Writer) {
	fmt.Fprintf(w, "%s\n\nUsage: %s VERB [flags]\n\nVerbs:\n", c.about, c.program())
	for _, v := range c.verbs {
		fmt.Fprintf(w, "  %-10s%s\n", v.name, v.summary)
	}
	fmt.Fprintf(w, "\nExamples:\n%s\n'%s VERB --help' lists a verb's flags, and --version gives the release.\n",
		indent(c.examples), c.program())
}

func indent(lines string) string {
	var out strings.Builder
	for line := range strings.SplitSeq(strings.TrimSpace(lines), "\n") {
		out.WriteString("  " + line + "\n")
	}
	return out.String()
}
