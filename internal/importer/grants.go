package importer

import (
	"context"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/fsm"
)

// The server's limits.
const (
	maxTokens        = 100_000
	maxTokenPatterns = 1000
)

// admitGrants refuses the grants that the server would.
func admitGrants(ctx context.Context, client *redis.Client, grants []grant) error {
	if len(grants) == 0 {
		return nil
	}
	list := redis.NewMapStringInterfaceSliceCmd(ctx, "SEQ.TOKEN", "LIST")
	if err := send(ctx, client, list); err != nil {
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
		id := fsm.HashToken([]byte(g.token)).ID()
		listed := patternsByID[id] == nil && (names[g.token] || patternsByID[g.token] != nil)
		switch patterns := add(id, g.key); {
		case listed:
			return fmt.Errorf("a token of %q is another token's name or id, which are listed and logged; give its callers a new token, and leave that one out", g.key)
		case g.token == client.Options().Password:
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
