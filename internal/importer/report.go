package importer

import (
	"fmt"
	"io"
	"time"
)

const (
	progressInterval = time.Second
	maxPreviewLines  = 50
)

// A report is everything that an import prints, and the counts behind it.
type report struct {
	stdout, stderr io.Writer
	dryRun         bool

	lastProgress          time.Time
	previewed             int
	created, raised, kept int
}

func newReport(stdout, stderr io.Writer, dryRun bool) *report {
	return &report{stdout: stdout, stderr: stderr, dryRun: dryRun, lastProgress: time.Now()}
}

// printLine ignores errors, because a closed pager is no reason to stop halfway.
func printLine(w io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintf(w, format+"\n", args...)
}

// progressf prints whole lines, which suit a log as well as a terminal.
func (r *report) progressf(format string, args ...any) {
	if time.Since(r.lastProgress) >= progressInterval {
		r.lastProgress = time.Now()
		printLine(r.stderr, format, args...)
	}
}

func (r *report) warn(warnings ...string) {
	for _, w := range warnings {
		printLine(r.stderr, "warning: %s", w)
	}
}

func (r *report) sourceRead(p *plan) {
	r.warn(p.warnings...)
	printLine(r.stderr, "checked the source: %s, %s", plural(len(p.counters), "counter"), plural(countTokens(p.grants), "token"))
}

// previewf lists one change of a dry run.
func (r *report) previewf(format string, args ...any) {
	if !r.dryRun {
		return
	}
	r.previewed++
	if r.previewed <= maxPreviewLines {
		printLine(r.stdout, format, args...)
	}
}

// counter records how c compares with the server's current value.
func (r *report) counter(c counter, current int64, exists bool) {
	switch {
	case !exists:
		r.created++
		r.previewf("create %q at %d", c.key, c.value)
	case current < c.value:
		r.raised++
		r.previewf("raise %q from %d to %d", c.key, current, c.value)
	default:
		r.kept++
	}
}

func (r *report) summary(p *plan, rulesSet int) {
	if more := r.previewed - maxPreviewLines; more > 0 {
		printLine(r.stdout, "and %d more", more)
	}
	if len(p.counters) > 0 {
		printLine(r.stdout, "counters: %d created, %d raised, %d already high enough", r.created, r.raised, r.kept)
	}
	if rulesSet > 0 {
		printLine(r.stdout, "rules: %d set", rulesSet)
	}
	if len(p.grants) > 0 {
		printLine(r.stdout, "tokens: %d, with %s in all", countTokens(p.grants), plural(len(p.grants), "key"))
	}
	if p.skipped > 0 {
		printLine(r.stdout, "skipped: %s, for the reasons in the warnings", plural(p.skipped, "key"))
	}
	if r.dryRun {
		printLine(r.stdout, "dry run: nothing was written")
	}
}

func countTokens(grants []grant) int {
	tokens := make(map[string]bool)
	for _, g := range grants {
		tokens[g.token] = true
	}
	return len(tokens)
}

func plural(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
