//go:build deploy && linux

package guest

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// errBroken marks a promise that the node has broken, as opposed to a request that has merely failed.
var errBroken = errors.New("a promise is broken")

// A client takes IDs from a key of its own, one request at a time, and remembers on the host what was acknowledged.
type client interface {
	// resume is called once in each boot, before take.
	resume(context.Context, *redis.Client) error
	take(context.Context, *redis.Client) error
	fmt.Stringer
}

func newClients() []client {
	return []client{
		&risingClient{command: []string{"INCR", "orders"}, width: 1},
		// Large steps use up the leader's ranges, so that cuts fall on grants.
		&risingClient{command: []string{"INCRBY", "bulk", "1000000"}, width: 1000000},
		&risingClient{command: []string{"SNOWFLAKE"}, width: 1},
		&risingClient{command: []string{"INCR", "receipts"}, width: 1, gapless: true},
		&ledgerClient{key: "invoices"},
		&ledgerClient{key: "credits"},
	}
}

// A risingClient requires each ID to lie above all that were acknowledged before.
type risingClient struct {
	command []string
	// width is how many IDs one reply stands for.
	width   int64
	gapless bool

	last, replies int64
}

func (c *risingClient) String() string { return fmt.Sprint(c.command, ": ", c.replies) }

func (c *risingClient) resume(ctx context.Context, node *redis.Client) error {
	if !c.gapless || c.replies > 0 {
		return nil
	}
	return node.Do(ctx, "SEQ.RULE", "SET", c.command[1], "MODE", "gapless").Err()
}

func (c *risingClient) take(ctx context.Context, node *redis.Client) error {
	var args []any
	for _, word := range c.command {
		args = append(args, word)
	}
	id, err := node.Do(ctx, args...).Int64()
	if err != nil {
		return err
	}
	if id-c.width < c.last {
		return fmt.Errorf("%w: %s gave %d after %d", errBroken, c.command, id, c.last)
	}
	c.last = id
	c.replies++
	return nil
}

// A ledgerClient repeats a request until it is answered, so request n must get number n, and keep its entry.
type ledgerClient struct {
	key     string
	replies int64
}

func (c *ledgerClient) String() string { return fmt.Sprint("ledger ", c.key, ": ", c.replies) }

func requestID(n int64) string { return fmt.Sprint("request-", n) }

func (c *ledgerClient) resume(ctx context.Context, node *redis.Client) error {
	if c.replies == 0 {
		return node.Do(ctx, "SEQ.RULE", "SET", c.key, "MODE", "gapless", "LEDGER", "yes").Err()
	}
	for n := int64(1); n <= c.replies; {
		entries, err := node.Do(ctx, "SEQ.LEDGER", c.key, "FROM", n).Slice()
		if err != nil {
			return err
		} else if len(entries) == 0 {
			return fmt.Errorf("%w: the ledger of %s has %d of %d acknowledged entries", errBroken, c.key, n-1, c.replies)
		}
		for _, entry := range entries {
			fields, _ := entry.(map[any]any)
			if fields["state"] != "issued" || fields["id"] != strconv.FormatInt(n, 10) || fields["request"] != requestID(n) {
				return fmt.Errorf("%w: entry %d of %s is %v", errBroken, n, c.key, entry)
			}
			n++
		}
	}
	return nil
}

func (c *ledgerClient) take(ctx context.Context, node *redis.Client) error {
	want := c.replies + 1
	got, err := node.Do(ctx, "SEQ.NEXT", c.key, "ONCE", requestID(want)).Int64()
	if err != nil {
		return err
	}
	if got != want {
		return fmt.Errorf("%w: request %d for %s got the number %d", errBroken, want, c.key, got)
	}
	c.replies++
	return nil
}
