package client

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	firstPause = 5 * time.Millisecond
	maxPause   = 250 * time.Millisecond
)

// A command runs once on one node. Every command here is safe to repeat: a reply that is lost only skips its IDs.
type command[T any] func(context.Context, *redis.Client) (T, error)

// request runs a command on one node after another, until one answers.
func request[T any](ctx context.Context, c *Client, run command[T]) (none T, _ error) {
	began, pause := time.Now(), firstPause
	var failed failures
	for tried := 1; ; tried++ {
		if err := c.interrupted(ctx); err != nil {
			return none, err
		}
		current := c.current.Load()
		reply, err := attempt(ctx, c, c.nodes[current], run)
		switch {
		case err == nil:
			return reply, nil
		case c.closed.Load():
			return none, ErrClosed
		case isFinal(err):
			return none, fmt.Errorf("incrd: %w", err)
		case errors.Is(ctx.Err(), context.Canceled):
			return none, ctx.Err()
		}
		// A deadline moves on too, or callers with short ones would never leave a
		// silent node. Of the requests that fail together, only one does it.
		c.current.CompareAndSwap(current, (current+1)%int64(len(c.nodes)))
		failed.note(c.nodes[current], err)
		if failed.denials() == len(c.nodes) || tried >= len(c.nodes) && time.Since(began)/2 >= c.timeout {
			return none, fmt.Errorf("incrd: no node served in %d attempts; %w", tried, failed)
		}
		if tried%len(c.nodes) == 0 {
			select {
			case <-time.After(pause/2 + rand.N(pause/2)):
			case <-ctx.Done():
			case <-c.life.Done():
			}
			pause = min(2*pause, maxPause)
		}
	}
}

func (c *Client) interrupted(ctx context.Context) error {
	if c.closed.Load() {
		return ErrClosed
	}
	return ctx.Err()
}

// attempt waits beside the command, because go-redis does not notice a context
// that is cancelled during a read. The command itself ends by its timeout.
func attempt[T any](ctx context.Context, c *Client, node *redis.Client, run command[T]) (none T, _ error) {
	type outcome struct {
		reply T
		err   error
	}
	done := make(chan outcome, 1)
	go func() {
		bounded, cancel := context.WithTimeout(ctx, c.timeout)
		defer cancel()
		reply, err := run(bounded, node)
		done <- outcome{reply, err}
	}()
	select {
	case o := <-done:
		return o.reply, o.err
	case <-ctx.Done():
		return none, ctx.Err()
	case <-c.life.Done():
		return none, ErrClosed
	}
}

// isFinal reports whether an error is an answer that any node would give again.
func isFinal(err error) bool {
	reply, fromServer := errors.AsType[redis.Error](err)
	return fromServer && !slices.ContainsFunc([]string{"LOADING", "UNKNOWN", "DENIED", "ERR max number of clients"}, func(prefix string) bool {
		return strings.HasPrefix(reply.Error(), prefix)
	})
}
