package importer

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/match"
)

// An import accounts for everything in a source. Whatever could affect a counter is imported, is known to be harmless,
// or is left out by the user. Anything else is a doubt, and one doubt stops the import before the first write. Each
// doubt has a name for --ignore: a key, a table, a table's column, or for a whole source a word that begins with @.

// maxOfAKind is how many doubts or warnings of each kind are printed, so that a common kind hides no other.
const maxOfAKind = 20

// An excerpt keeps the first lines of each kind, and counts the rest.
type excerpt struct {
	lines   []string
	omitted int
	kinds   map[string]int
}

func (s *excerpt) add(kind string, line func() string) {
	if s.kinds == nil {
		s.kinds = make(map[string]int)
	}
	if s.kinds[kind] >= maxOfAKind {
		s.omitted++
	} else if text := line(); !slices.Contains(s.lines, text) {
		s.lines = append(s.lines, text)
		s.kinds[kind]++
	}
}

func (s *excerpt) all() []string {
	if s.omitted == 0 {
		return s.lines
	}
	return append(slices.Clip(s.lines), fmt.Sprintf("and %d more of those kinds", s.omitted))
}

// ignores reports whether an --ignore matches a name.
func (p *plan) ignores(name string) bool {
	return slices.ContainsFunc(p.ignore, func(glob string) bool { return match.Match(name, glob) })
}

// wants reports whether --match and --ignore leave a name in the import.
func (p *plan) wants(name string) bool {
	return (p.match == "" || match.Match(name, p.match)) && !p.ignores(name)
}

// doubtKey notes a doubt about a key, unless --match or --ignore leaves the key out. The text continues a sentence
// about the key.
func (p *plan) doubtKey(key, format string, args ...any) {
	if p.wants(key) {
		p.doubt(key, format, args...)
	}
}

// doubt is doubtKey for a name that --match says nothing about.
func (p *plan) doubt(name, format string, args ...any) {
	if p.ignores(name) {
		return
	}
	p.doubts.add(format, func() string {
		return fmt.Sprintf("%.200q %s; to go on without it: --ignore %s", name, fmt.Sprintf(format, args...), globFor(name))
	})
}

var (
	plainWord  = regexp.MustCompile(`^[\w@][\w@.:/-]*$`)
	notLiteral = regexp.MustCompile(`[^\pL\pN\pP\pS ]+|[\x{fffd}'*?\\]+|^-`)
	manyInARow = regexp.MustCompile(`\*+`)
)

const maxGlobRunes = 100

// globFor writes a pattern for a name as a shell takes it. What is awkward there becomes a *.
func globFor(name string) string {
	if runes := []rune(name); len(runes) > maxGlobRunes {
		name = string(runes[:maxGlobRunes]) + "*"
	}
	return shellWord(manyInARow.ReplaceAllString(notLiteral.ReplaceAllString(strings.ToValidUTF8(name, "*"), "*"), "*"))
}

// shellWord quotes a text for a shell, and drops control characters that a terminal would act on.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	printable := strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }), "")
	return "'" + strings.ReplaceAll(printable, "'", `'\''`) + "'"
}

// A doubtError stops an import.
type doubtError struct{ excerpt }

func (e *doubtError) Error() string {
	if len(e.lines) == 1 {
		return e.lines[0]
	}
	return fmt.Sprintf("the import cannot account for the %d things above, so IDs could repeat; do as each line says", len(e.lines)+e.omitted)
}

// accounted fails unless there is no doubt left.
func (p *plan) accounted() error {
	p.doubtUnseenServers()
	p.doubtOtherCounters()
	return p.doubted()
}

// doubted returns the doubts so far as an error, or nil.
func (p *plan) doubted() error {
	if p.doubts.lines == nil {
		return nil
	}
	return &doubtError{p.doubts}
}
