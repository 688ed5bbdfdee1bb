package importer

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/patterns"
	"github.com/incrd/incrd/internal/serial"
)

// maxRules is the server's limit.
const maxRules = 100_000

// A rule is what an import needs to know of one on the server.
type rule struct {
	pattern string
	// ids has the options that say which numbers are IDs: the stride, START and MAX.
	ids                       fsm.Rule
	format                    string
	gapless, explicit, paused bool
}

var defaultRule = rule{ids: fsm.Rule{Increment: 1, Max: math.MaxInt64}}

func (r *rule) stride() stride { return stride{r.ids.Increment, r.ids.Offset % r.ids.Increment} }

func (r *rule) withStride(s stride) *rule {
	next := *r
	next.ids.Increment, next.ids.Offset = s.increment, s.offset
	return &next
}

func (r *rule) hasIDs() bool {
	_, left := r.ids.Following(r.origin(0))
	return left > 0 || !r.ids.HasStart
}

// dated reports whether the numbering may restart, for which a FORMAT needs a year.
func (r *rule) dated() bool {
	return strings.Contains(r.format, "{yy") || strings.Contains(r.format, "{fy")
}

// origin is the value that a new key counts up from.
func (r *rule) origin(floor int64) int64 {
	origin := int64(0)
	if r.ids.HasStart {
		origin = r.ids.Start - 1
	}
	if floor > 0 {
		origin = max(origin, floor)
	}
	return origin
}

// A ruleSet holds the server's rules.
type ruleSet struct{ table patterns.Table[*rule] }

// parseRules reads the reply to SEQ.RULE LIST, and ignores the options that it does not know.
func parseRules(list []map[string]any) (*ruleSet, error) {
	rules := new(ruleSet)
	for _, fields := range list {
		r := defaultRule
		var named bool
		r.pattern, named = fields["pattern"].(string)
		r.ids.Increment, _ = fields["increment"].(int64)
		r.ids.Offset, _ = fields["offset"].(int64)
		if !named || r.ids.Increment < 1 || r.ids.Offset < 0 {
			return nil, fmt.Errorf("cannot read the rule %v; use the same version of incrd as the server", fields)
		}
		r.ids.Start, r.ids.HasStart = fields["start"].(int64)
		if highest, ok := fields["max"].(int64); ok {
			r.ids.Max = highest
		}
		r.format, _ = fields["format"].(string)
		alphabet, _ := fields["alphabet"].(string)
		r.ids.Max = min(r.ids.Max, lastNumber(r.format, alphabet))
		r.gapless, r.explicit, r.paused = fields["mode"] == "gapless", fields["create"] != "auto", fields["paused"] == "yes"

		parse := patterns.Parse
		if fields["literal"] != nil {
			parse = patterns.ParseFinal
		}
		rules.table.Set(parse(r.pattern), &r)
	}
	return rules, nil
}

// lastNumber is the highest that a FORMAT can write, which a {code} limits.
func lastNumber(format, alphabet string) int64 {
	template, err := serial.Compile(serial.Spec{
		Format: format, Reset: serial.Never, Alphabet: serial.Alphabet(max(0, slices.Index(serial.AlphabetNames, alphabet))),
		Secret: strings.Repeat("0", 16), // Any will do.
	})
	if err != nil || !template.Coded() {
		return math.MaxInt64
	}
	return template.Last()
}

// covering returns the rule that applies to key.
func (rules *ruleSet) covering(key string) *rule {
	if r, ok := rules.table.Match([]byte(key)); ok {
		return r
	}
	return &defaultRule
}

// missing returns the counters whose stride the server lacks.
//
// A stride on the server is never replaced, since it may be what keeps this
// cluster apart from another. If the key has a rule of its own, then someone
// chose it, or the import of another Tinyid database did, and it stands. If it
// only inherits one, nothing shows which of the two matters.
func (rules *ruleSet) missing(counters []counter, out *report) ([]counter, error) {
	var missing []counter
	total := rules.table.Len()
	for _, c := range counters {
		want := c.stride
		if want.increment <= 1 {
			continue
		}
		r := rules.covering(c.key)
		switch have := r.stride(); {
		case have.within(want):
		case have.increment == 1:
			if !r.withStride(want).hasIDs() {
				return nil, fmt.Errorf("%q needs %v, which leaves no ID between its START and MAX; change those in the rule %q", c.key, want, r.pattern)
			}
			missing = append(missing, c)
			if r.pattern != c.key {
				total++
			}
		case r.pattern == c.key:
			out.warnOfKey("stride", c.key, fmt.Sprintf("keeps its rule of %v, although the source has %v", have, want))
		default:
			return nil, fmt.Errorf("%q needs %v, but the rule %q gives it %v; choose with SEQ.RULE SET %[1]q INCREMENT n OFFSET m, then import again",
				c.key, want, r.pattern, have)
		}
	}
	if total > maxRules {
		return nil, fmt.Errorf("the source's increments would take the server to %d rules, and it allows %d; "+
			"give the keys their INCREMENT and OFFSET through a prefix, then import again", total, maxRules)
	}
	return missing, nil
}

// within reports whether every ID of s is also one of other's.
func (s stride) within(other stride) bool {
	return s.increment%other.increment == 0 && s.offset%other.increment == other.offset
}

func (s stride) String() string {
	return fmt.Sprintf("INCREMENT %d OFFSET %d", s.increment, s.offset)
}
