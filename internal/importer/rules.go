package importer

import (
	"context"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/patterns"
)

// A rule is what an import needs to know of one on the server.
type rule struct {
	pattern string
	stride  stride
}

// A ruleSet holds the server's rules.
type ruleSet struct{ table patterns.Table[rule] }

func (rules *ruleSet) add(p patterns.Pattern, s stride) { rules.table.Set(p, rule{p.String(), s}) }

func (w *writer) listRules(ctx context.Context) (*ruleSet, error) {
	list := redis.NewMapStringInterfaceSliceCmd(ctx, "SEQ.RULE", "LIST")
	if err := w.send(ctx, list); err != nil {
		return nil, fmt.Errorf("cannot list the rules of %s: %w; check the cluster with incrd status, and give its password, not a token",
			w.target.Options().Addr, err)
	}
	rules := new(ruleSet)
	for _, fields := range list.Val() {
		pattern, ok := fields["pattern"].(string)
		increment, incrementErr := strconv.ParseInt(fmt.Sprint(fields["increment"]), 10, 64)
		offset, offsetErr := strconv.ParseInt(fmt.Sprint(fields["offset"]), 10, 64)
		if !ok || incrementErr != nil || offsetErr != nil || increment < 1 {
			return nil, fmt.Errorf("cannot read the rule %v; use the same version of incrd as the server", fields)
		}
		parse := patterns.Parse
		if fields["literal"] != nil {
			parse = patterns.ParseFinal
		}
		rules.add(parse(pattern), stride{increment: increment, offset: (offset%increment + increment) % increment})
	}
	return rules, nil
}

// covering returns the rule that applies to key.
func (rules *ruleSet) covering(key string) (pattern string, s stride) {
	if r, ok := rules.table.Match([]byte(key)); ok {
		return r.pattern, r.stride
	}
	return "", stride{increment: 1}
}

// missing returns the counters whose stride the server lacks.
//
// A stride on the server is never replaced, since it may be what keeps this
// cluster apart from another. If the key has a rule of its own, then someone
// chose it, or the import of another Tinyid database did, and it stands. If it
// only inherits one, nothing shows which of the two matters.
func (rules *ruleSet) missing(counters []counter, out *report) ([]counter, error) {
	var missing []counter
	for _, c := range counters {
		want := c.stride
		if want.increment <= 1 {
			continue
		}
		switch pattern, have := rules.covering(c.key); {
		case have.within(want):
		case have.increment == 1:
			missing = append(missing, c)
		case pattern == c.key:
			out.warn(fmt.Sprintf("%q keeps its rule of %v, although the source has %v", c.key, have, want))
		default:
			return nil, fmt.Errorf("%q needs %v, but the rule %q gives it %v; choose with SEQ.RULE SET %[1]q INCREMENT n OFFSET m, then import again",
				c.key, want, pattern, have)
		}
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
