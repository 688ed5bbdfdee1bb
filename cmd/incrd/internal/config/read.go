package config

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/incrd/incrd/fsm/op"
)

const (
	// MaxFileBytes has room for every rule and token that a cluster can list.
	MaxFileBytes = 64 << 20
	// maxMerged bounds the maps that one map takes in with <<, which may refer to each other without end.
	maxMerged = 64

	quoteAdvice = `put quotes around a pattern or a FORMAT, as in "*:id" and "INV-{n}"`
)

// Read returns a file's items as they are written. The error joins a Mistake for each fault.
func Read(data []byte) ([]Item, error) {
	root, err := parse(data)
	if err != nil {
		return nil, err
	}
	var r reader
	for _, s := range r.entries(root, "the file") {
		i := slices.IndexFunc(sections, func(known section) bool { return known.key == s.key })
		if i < 0 {
			r.fail(s.line, "unknown section %.64q; use rules, generators and tokens", s.key)
			continue
		}
		for _, entry := range r.entries(s.value, s.key) {
			r.readItem(op.Subject{Section: sections[i].Section, Name: entry.key}, entry)
		}
	}
	return r.items, errors.Join(r.mistakes...)
}

// parse returns the file's one document. An empty file is more likely a failed redirection than a wish for no rules.
func parse(data []byte) (*yaml.Node, error) {
	switch documents, err := decode(data); {
	case err != nil:
		return nil, syntaxMistake(data, err)
	case len(documents) == 0:
		return nil, mistakeAt(0, "the file is empty; for a cluster without rules, generators or tokens, write rules: {}")
	case len(documents) > 1:
		return nil, mistakeAt(documents[1].Line, "a second document begins here; join it to the first")
	default:
		return documents[0], nil
	}
}

// decode returns the documents that are not empty.
func decode(data []byte) (documents []*yaml.Node, err error) {
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if !isNull(document.Content[0]) {
			documents = append(documents, document.Content[0])
		}
	}
}

var errorHead = regexp.MustCompile(`^yaml: (line \d+: )?`)

// syntaxMistake finds the line of a syntax error. The library often names none, or the one at which the enclosing map
// began. So the line is taken to be the last of the shortest beginning of the file that gives the same error.
func syntaxMistake(data []byte, err error) error {
	ends := []int{0}
	for line := range bytes.Lines(data) {
		ends = append(ends, ends[len(ends)-1]+len(line))
	}
	line := sort.Search(len(ends), func(i int) bool {
		_, earlier := decode(data[:ends[i]])
		return earlier != nil && earlier.Error() == err.Error()
	})
	return mistakeAt(line, "%s; save the file as UTF-8, indent with spaces, and %s", errorHead.ReplaceAllString(err.Error(), ""), quoteAdvice)
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// A reader walks a file, and goes on after a mistake so as to report them all.
type reader struct {
	items    []Item
	mistakes []error
}

func (r *reader) fail(line int, reason string, args ...any) {
	r.mistakes = append(r.mistakes, mistakeAt(line, reason, args...))
}

// An entry is one key of a map, with its value.
type entry struct {
	key   string
	line  int
	value *yaml.Node
}

func target(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// textOf returns a scalar as it is written, so that YAML takes no pattern or hash for a number or a date.
func textOf(n *yaml.Node) (text string, ok bool) {
	if n = target(n); n.ShortTag() == "!!binary" {
		return text, n.Decode(&text) == nil
	}
	return n.Value, n.Kind == yaml.ScalarNode
}

// entries lists a map's keys, with those that it takes from other maps by <<. Nothing at all is an empty map.
func (r *reader) entries(n *yaml.Node, what string) (entries []entry) {
	lines := map[string]int{}
	for queue, merged := []*yaml.Node{n}, 0; len(queue) > 0; queue, merged = queue[1:], merged+1 {
		m := target(queue[0])
		switch {
		case isNull(m):
			continue
		case merged > maxMerged:
			r.fail(n.Line, "%s takes in more than %d maps with <<", what, maxMerged)
			return nil
		case m.Kind == yaml.SequenceNode && merged > 0:
			queue = append(queue, m.Content...)
			continue
		case m.Kind != yaml.MappingNode:
			r.fail(m.Line, "%s must be a map, with a colon and a space after each name, as in {name: value}", what)
			continue
		}
		for pair := range slices.Chunk(m.Content, 2) {
			key, ok := textOf(pair[0])
			switch line := pair[0].Line; {
			case pair[0].ShortTag() == "!!merge":
				queue = append(queue, pair[1])
			case !ok:
				r.fail(line, "a name in %s must be a text; %s", what, quoteAdvice)
			case lines[key] == 0:
				lines[key], entries = line, append(entries, entry{key, line, target(pair[1])})
			case merged == 0:
				r.fail(line, "%s has %s on line %d too; keep one", what, op.Quote(key), lines[key])
			}
		}
	}
	return entries
}

func (r *reader) readItem(subject op.Subject, written entry) {
	if len(subject.Name) > op.MaxKeyBytes {
		r.fail(written.line, "this name is longer than the limit of %d bytes", op.MaxKeyBytes)
		return
	}
	item, before := Item{Subject: subject, Line: written.line}, len(r.mistakes)
	for _, e := range r.entries(written.value, subject.String()) {
		option, nodes := Option{Name: strings.ToLower(e.key), Line: e.line}, []*yaml.Node{e.value}
		if e.value.Kind == yaml.SequenceNode && isList(option.Name) && len(e.value.Content) > 0 {
			nodes = e.value.Content
		}
		if item.values(option.Name) != nil {
			r.fail(e.line, "%s has %s twice; keep one", subject, op.Quote(option.Name))
		}
		for _, node := range nodes {
			text, ok := textOf(node)
			if !ok || isNull(target(node)) {
				r.fail(node.Line, "%s: %s needs a plain value after a colon and a space; %s", subject, op.Quote(e.key), quoteAdvice)
			}
			option.Values = append(option.Values, text)
		}
		item.Options = append(item.Options, option)
	}
	if len(r.mistakes) == before {
		r.items = append(r.items, item)
	}
}
