package importer

import (
	"fmt"
	"io"
	"time"
)

const (
	progressInterval = time.Second
	maxListed        = 50
	// maxWarnedKeys is how many keys are named for each cause. The rest are counted.
	maxWarnedKeys = 20
)

// A report is everything that an import prints, and the counts behind it.
type report struct {
	stdout, stderr io.Writer
	dryRun         bool

	lastProgress                 time.Time
	list                         []string // the first maxListed lines
	listed                       int
	warned                       map[string]int // keys, by cause
	unnamed                      int            // warnings beyond those
	created, raised, kept, rules int
	released                     int
}

func newReport(stdout, stderr io.Writer, dryRun bool) *report {
	return &report{stdout: stdout, stderr: stderr, dryRun: dryRun, lastProgress: time.Now(), warned: make(map[string]int)}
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

func (r *report) warnOfKey(cause, key, text string) {
	r.warned[cause]++
	if r.warned[cause] <= maxWarnedKeys {
		r.warn(fmt.Sprintf("%q %s", key, text))
	} else {
		r.unnamed++
	}
}

func (r *report) sourceRead(p *plan) {
	r.warn(p.warnings...)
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

func (r *report) rule(c counter) {
	r.rules++
	r.previewf("rule %q: %v", c.key, c.stride)
}

func (r *report) counter(st *standing) {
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
	if r.unnamed > 0 {
		r.warn(fmt.Sprintf("and %s more of those kinds", plural(r.unnamed, "warning")))
	}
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
	if failed == 0 {
		printLine(r.stdout, "check passed: %s can issue only above the source", plural(len(p.counters), "counter"))
	}
}

func (r *report) printSkipped(p *plan) {
	if p.skipped > 0 {
		printLine(r.stdout, "skipped: %s, for the reasons in the warnings", plural(p.skipped, "key"))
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
