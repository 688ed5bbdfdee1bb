package importer

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"
)

const (
	progressInterval = time.Second
	maxListed        = 50
)

// A report is everything that an import prints, and the counts behind it.
type report struct {
	stdout, stderr io.Writer
	dryRun         bool

	lastProgress                 time.Time
	list                         []string // the first maxListed lines
	listed                       int
	created, raised, kept, rules int
	released                     int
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

func (r *report) warn(warning string) { printLine(r.stderr, "warning: %s", warning) }

// flushWarnings prints the plan's warnings, and removes them from the plan.
func (r *report) flushWarnings(p *plan) {
	for _, warning := range p.warnings.all() {
		r.warn(warning)
	}
	p.warnings = excerpt{}
}

// doubts prints the lines of a doubtError that has several. A single doubt is the error's own text.
func (r *report) doubts(err error) {
	if doubts, ok := errors.AsType[*doubtError](err); ok && len(doubts.lines) > 1 {
		for _, line := range doubts.all() {
			printLine(r.stderr, "%s", line)
		}
	}
}

func (r *report) sourceRead(p *plan) {
	printLine(r.stderr, "checked the source: %s, %s", plural(len(p.counters), "counter"), plural(countTokens(p.grants), "token"))
}

// listf adds a line to the list that comes before the summary.
func (r *report) listf(format string, args ...any) {
	r.listed++
	if r.listed <= maxListed {
		r.list = append(r.list, fmt.Sprintf(format, args...))
	}
}

func (r *report) printList() {
	for _, line := range r.list {
		printLine(r.stdout, "%s", line)
	}
	if more := r.listed - maxListed; more > 0 {
		printLine(r.stdout, "and %d more", more)
	}
}

// previewf lists one change, if this is a dry run.
func (r *report) previewf(format string, args ...any) {
	if r.dryRun {
		r.listf(format, args...)
	}
}

func (r *report) rule(n neededRule) {
	r.rules++
	r.previewf("rule %q: %s", n.key, strings.Join(n.options(), " "))
}

func (r *report) counter(st *keyStatus) {
	switch {
	case !st.exists:
		r.created++
		r.previewf("create %q at %d", st.key, st.landing())
	case st.current < st.value:
		r.raised++
		r.previewf("raise %q from %d to %d", st.key, st.current, st.value)
	default:
		r.kept++
	}
	if st.hold == held {
		r.released++
		r.previewf("release %q at %d", st.key, st.landing())
	}
}

func (r *report) summary(p *plan) {
	r.printList()
	if len(p.counters) > 0 {
		printLine(r.stdout, "counters: %d created, %d raised, %d already high enough", r.created, r.raised, r.kept)
	}
	if r.released > 0 {
		printLine(r.stdout, "held keys: %d released", r.released)
	}
	if r.rules > 0 {
		printLine(r.stdout, "rules: %d set", r.rules)
	}
	if len(p.grants) > 0 {
		printLine(r.stdout, "tokens: %d, with %s in all", countTokens(p.grants), plural(len(p.grants), "key"))
	}
	r.printSkipped(p)
	if r.dryRun {
		printLine(r.stdout, "dry run: nothing was written")
	}
}

// checked is the summary of a check.
func (r *report) checked(p *plan, failed int) {
	r.printList()
	r.printSkipped(p)
	if failed > 0 {
		return
	}
	where := "above the source"
	if p.anyBeside {
		where += ", or in residues that it leaves free"
	}
	printLine(r.stdout, "check passed: %s can issue only %s", plural(len(p.counters), "counter"), where)
}

func (r *report) printSkipped(p *plan) {
	if p.harmless > 0 {
		printLine(r.stdout, "skipped: %s without a number", plural(p.harmless, "key"))
	}
	if p.excluded > 0 {
		printLine(r.stdout, "left out by --match or --ignore: %s", plural(p.excluded, "key"))
	}
	if len(p.foreign) > 0 {
		printLine(r.stdout, "left to the site that issues them: %s", plural(len(p.foreign), "key"))
	}
	unproven := 0
	for _, c := range p.counters {
		if c.evidence == otherSitesID {
			unproven++
		}
	}
	if unproven > 0 {
		printLine(r.stdout, "not IDs of site %s: the values of %s, so they do not show how far this site has come", p.home(), plural(unproven, "key"))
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
