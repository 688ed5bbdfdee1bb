package importer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/fsm/op"
)

// The server's limits.
const (
	maxTokens        = 100_000
	maxTokenPatterns = 1000
)

// admitGrants refuses the grants that the server would.
func (s *server) admitGrants(ctx context.Context, grants []grant) error {
	if len(grants) == 0 {
		return nil
	}
	list := redis.NewMapStringInterfaceSliceCmd(ctx, "SEQ.TOKEN", "LIST")
	if err := s.send(ctx, list); err != nil {
		return fmt.Errorf("listing the server's tokens: %w", err)
	}
	patternsByID := make(map[string]map[string]bool)
	add := func(id, pattern string) int {
		if patternsByID[id] == nil {
			patternsByID[id] = make(map[string]bool)
		}
		patternsByID[id][pattern] = true
		return len(patternsByID[id])
	}
	names := make(map[string]bool)
	for _, fields := range list.Val() {
		if name, ok := fields["name"].(string); ok {
			names[name] = true
		}
		patterns, _ := fields["patterns"].([]any)
		for _, pattern := range patterns {
			add(fmt.Sprint(fields["id"]), fmt.Sprint(pattern))
		}
	}
	for _, g := range grants {
		id := op.HashToken([]byte(g.token)).ID()
		listed := patternsByID[id] == nil && (names[g.token] || patternsByID[g.token] != nil)
		switch patterns := add(id, g.key); {
		case listed:
			return fmt.Errorf("a token of %q is another token's name or id, which are listed and logged; give its callers a new token, and leave that one out", g.key)
		case g.token == s.client.Options().Password:
			return fmt.Errorf("a token of %q is incrd's password; change the password, or leave that token out", g.key)
		case patterns > maxTokenPatterns:
			return fmt.Errorf("with %q, the token %s would have more than %d patterns; leave its rows out, and give it a prefix with SEQ.TOKEN ADD",
				g.key, id, maxTokenPatterns)
		case len(patternsByID) > maxTokens:
			return errors.New("the server would have more tokens than it allows; import fewer, or remove some with SEQ.TOKEN DEL")
		}
	}
	return nil
}

// doubtTokenSpellings looks for a token whose key is no counter, but is another spelling of one. Tinyid
// compares a token's biz_type exactly, and leaves the row's to MySQL, which ignores case and final spaces.
// So that token's callers have had the counter under a name that incrd would take for a new one.
func (s *server) doubtTokenSpellings(ctx context.Context, p *plan, prefix string) error {
	fold := func(key string) string { return strings.ToLower(strings.TrimRight(key, " ")) }
	unknown := make(map[string][]string)
	for _, g := range p.grants {
		if _, planned := p.index[g.key]; !planned && !slices.Contains(unknown[fold(g.key)], g.key) {
			unknown[fold(g.key)] = append(unknown[fold(g.key)], g.key)
		}
	}
	if len(unknown) == 0 {
		return nil
	}
	spelt := make(map[string][]string)
	see := func(key string) {
		if unknown[fold(key)] != nil {
			spelt[fold(key)] = append(spelt[fold(key)], key)
		}
	}
	for _, c := range p.counters {
		see(c.key)
	}
	keys := s.client.Scan(ctx, 0, "*", batchSize).Iterator()
	for key := range keys.Vals(ctx) {
		if key, ok := strings.CutPrefix(key, prefix); ok {
			see(key)
		}
	}
	for _, folded := range slices.Sorted(maps.Keys(spelt)) {
		for _, key := range unknown[folded] {
			if !slices.Contains(spelt[folded], key) {
				p.doubtKey(key, "has a token, but its counter is spelt %q, which is another key in incrd; "+
					"make the counter's biz_type, the tokens' and the callers' the same", spelt[folded][0])
			}
		}
	}
	if err := keys.Err(); err != nil {
		return fmt.Errorf("listing the server's keys: %w", err)
	}
	return nil
}
