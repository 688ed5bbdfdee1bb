package importer

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/incrd/incrd/fsm/rule/patterns"
)

// maxRules is the server's limit.
const maxRules = 100_000

// A neededRule has what a key's rule must get. Its stride and its max may each be zero.
type neededRule struct {
	key    string
	stride stride
	max    int64
}

func (n neededRule) options() (options []string) {
	if n.stride.increment != 0 {
		options = strings.Fields(n.stride.String())
	}
	if n.max != 0 {
		options = append(options, "MAX", strconv.FormatInt(n.max, 10))
	}
	return options
}

// missing returns the strides and limits that the server lacks.
func (rules *ruleSet) missing(p *plan) ([]neededRule, error) {
	var missing []neededRule
	total := rules.table.Len()
	for _, c := range p.counters {
		if c.stride.increment <= 1 && c.max == 0 {
			continue
		}
		r := rules.covering(c.key)
		n, err := r.lacks(c, p)
		if err != nil {
			return nil, err
		}
		if n.options() == nil {
			continue
		}
		if missing = append(missing, n); r.pattern != c.key {
			total++
		}
	}
	if total > maxRules {
		return nil, fmt.Errorf("the source's increments and column types would take the server to %d rules, and it allows %d; "+
			"give the keys their INCREMENT, OFFSET and MAX through a prefix, then import again", total, maxRules)
	}
	return missing, nil
}

// lacks returns what the key's rule must be given for the counter's stride and column.
//
// A stride on the server is never replaced, since the stride may be what keeps this cluster apart from another. If the
// key's own rule names a stride, an operator or the import of another Tinyid database chose it, and the import keeps it
// with a warning. An inherited stride that conflicts with the source's is an error, since nothing shows which of the
// two matters. The exception is an export of another incrd cluster, where the server's stride is kept too.
func (r *keyRule) lacks(c counter, p *plan) (neededRule, error) {
	n, next := neededRule{key: c.key}, r
	switch have := r.stride(); {
	case c.stride.increment <= 1 || have.within(c.stride):
	case r.pattern == c.key && r.choosesStride(), c.note != nil && have.increment > 1:
		p.warnf("%q keeps its rule of %v, although the source has %v", c.key, have, c.stride)
	default:
		if err := r.admitStride(c); err != nil {
			return n, err
		}
		n.stride, next = c.stride, r.withStride(c.stride)
	}
	switch limited := next.limitedTo(c); {
	case c.max == 0 || r.ids.Max <= c.max:
	case limited == next:
		p.warnf("%q keeps the MAX of its rule, although its column ends at %d", c.key, c.max)
	case !limited.hasIDs():
		return n, fmt.Errorf("%q fills a column that ends at %d, below the START of the rule %q; change that, or widen the column", c.key, c.max, r.pattern)
	default:
		n.max = c.max
	}
	return n, nil
}

// limitedTo returns a copy of the rule with the MAX of the counter's column, or r itself if the MAX is not to change. A
// MAX that was set for this very key is kept. So is the MAX of a key with a *, which no pattern can name alone.
func (r *keyRule) limitedTo(c counter) *keyRule {
	chosen := r.pattern == c.key && (r.names("max") || !r.inherits && r.ids.Max != math.MaxInt64)
	if c.max == 0 || r.ids.Max <= c.max || chosen || patterns.Stars(c.key) > 0 {
		return r
	}
	next := *r
	next.ids.Max = c.max
	return &next
}

// admitStride refuses a rule for a counter's stride if the server would, or if it would replace another.
func (r *keyRule) admitStride(c counter) error {
	switch {
	case patterns.Stars(c.key) > 0:
		return fmt.Errorf("%q needs %v, and a rule for it would read the * as a wildcard; set that stride for a prefix, then import again", c.key, c.stride)
	case r.gapless:
		return fmt.Errorf("%q needs %v, which would leave gaps in a gapless key; choose with SEQ.RULE SET %[1]q INCREMENT 1, "+
			"or SEQ.RULE SET %[1]q MODE gapless %[2]v, then import again", c.key, c.stride)
	case r.tally:
		return fmt.Errorf("%q needs %v, as IDs do, but the rule %q makes it a tally, whose numbers may repeat; "+
			"send SEQ.RULE SET %[1]q TALLY no, then import again", c.key, c.stride, r.pattern)
	case r.ids.Increment > 1:
		return fmt.Errorf("%q needs %v, but the rule %q gives it %v; choose with SEQ.RULE SET %[1]q INCREMENT n OFFSET m, then import again",
			c.key, c.stride, r.pattern, r.stride())
	case !r.withStride(c.stride).hasIDs():
		return fmt.Errorf("%q needs %v, which leaves no ID between its START and MAX; change those in the rule %q", c.key, c.stride, r.pattern)
	}
	for _, option := range r.lax {
		if r.inherits && (r.pattern != c.key || !r.names(option)) {
			return fmt.Errorf("%q needs %v, as IDs do, but inherits a %s under which they may repeat; "+
				"choose with SEQ.RULE SET %[1]q %[3]s <value>, then import again", c.key, c.stride, strings.ToUpper(option))
		}
	}
	return nil
}

func (r *keyRule) stride() stride { return stride{r.ids.Increment, r.ids.Offset % r.ids.Increment} }

// choosesStride reports whether the rule's stride was set for it, and not inherited or left at the default.
func (r *keyRule) choosesStride() bool {
	return r.names("increment") || r.ids.Increment > 1 && (!r.inherits || r.names("offset"))
}

func (r *keyRule) withStride(s stride) *keyRule {
	next := *r
	next.ids.Increment, next.ids.Offset = s.increment, s.offset
	return &next
}

// within reports whether every ID of s is also one of other's.
func (s stride) within(other stride) bool {
	return s.increment%other.increment == 0 && s.offset%other.increment == other.offset
}

func (s stride) String() string {
	return fmt.Sprintf("INCREMENT %d OFFSET %d", s.increment, s.offset)
}
