package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// batchSize commands share a pipeline. With keys of 1 KiB that is still well
	// below the server's 8 MiB for one command.
	batchSize    = 2000
	batchTimeout = time.Minute
	// A node holds a request for 3 s before it answers LOADING, so these attempts
	// outlast several elections.
	maxAttempts = 5
	retryPause  = 200 * time.Millisecond
)

// A writer sends a plan to incrd. In a dry run it sends only the reads.
type writer struct {
	target  *redis.Client
	out     *report
	dryRun  bool
	holders holders
}

func (w *writer) write(ctx context.Context, p *plan) error {
	rules, err := w.listRules(ctx)
	if err != nil {
		return untouched(err)
	}
	missing, err := rules.missing(p.counters, w.out)
	if err != nil {
		return untouched(err)
	}
	// Rules go first: a raise creates the key, and callers may use it at once.
	err = w.setRules(ctx, missing)
	if err == nil {
		err = w.raiseAll(ctx, p)
	}
	if err == nil {
		err = w.reportHolders(ctx)
	}
	if err == nil {
		err = w.addGrants(ctx, p.grants)
	}
	switch {
	case err != nil && w.dryRun:
		return untouched(err)
	case err != nil:
		return fmt.Errorf("%w; the import is incomplete, and is safe to run again once that is put right", err)
	}
	w.out.summary(p, len(missing))
	return nil
}

func (w *writer) setRules(ctx context.Context, counters []counter) error {
	for batch := range slices.Chunk(counters, batchSize) {
		cmds := make([]redis.Cmder, len(batch))
		for i, c := range batch {
			w.out.previewf("rule %q: %v", c.key, c.stride)
			cmds[i] = redis.NewCmd(ctx, "SEQ.RULE", "SET", c.key, "INCREMENT", c.stride.increment, "OFFSET", c.stride.offset)
		}
		if i, err := w.change(ctx, cmds); err != nil {
			return fmt.Errorf("setting the rule of %q: %w", batch[i].key, err)
		}
	}
	return nil
}

func (w *writer) raiseAll(ctx context.Context, p *plan) error {
	// Expiry goes by the server's clock, which need not agree with the source's
	// or with this host's. Any error in beganMS makes keys live longer.
	var beganMS int64
	if p.expiring {
		elapsed := time.Since(p.began)
		now := redis.NewTimeCmd(ctx, "TIME")
		if err := w.send(ctx, now); err != nil {
			return fmt.Errorf("reading the server's clock: %w", err)
		}
		beganMS = now.Val().Add(-elapsed).UnixMilli() + 1
	}

	// In key order, a batch touches a few pages of the server's B-tree, not one
	// for each key.
	sorted := slices.SortedFunc(slices.Values(p.counters), func(a, b counter) int { return strings.Compare(a.key, b.key) })
	done := 0
	for batch := range slices.Chunk(sorted, batchSize) {
		if err := w.compare(ctx, batch); err != nil {
			return err
		}
		cmds := make([]redis.Cmder, len(batch))
		for i, c := range batch {
			if c.lifetimeMS == 0 {
				cmds[i] = redis.NewIntCmd(ctx, "SEQ.RAISE", c.key, c.value)
			} else {
				cmds[i] = redis.NewIntCmd(ctx, "SEQ.RAISE", c.key, c.value, "PXAT", beganMS+c.lifetimeMS)
			}
		}
		if i, err := w.change(ctx, cmds); err != nil {
			return fmt.Errorf("raising %q: %w", batch[i].key, err)
		}
		done += len(batch)
		w.out.progressf("%d of %d counters (%d%%)", done, len(p.counters), 100*done/len(p.counters))
	}
	return nil
}

// compare tells the report what a batch changes. The raises do not depend on it.
func (w *writer) compare(ctx context.Context, batch []counter) error {
	args := append(make([]any, 0, 1+len(batch)), "MGET")
	for _, c := range batch {
		args = append(args, c.key)
	}
	values := redis.NewSliceCmd(ctx, args...)
	if err := w.send(ctx, values); err != nil {
		return fmt.Errorf("reading the server's counters: %w", err)
	}
	if len(values.Val()) != len(batch) {
		return fmt.Errorf("MGET of %d keys gave %d values", len(batch), len(values.Val()))
	}
	var existing []counter
	for i, reply := range values.Val() {
		text, _ := reply.(string)
		current, err := strconv.ParseInt(text, 10, 64)
		w.out.counter(batch[i], current, err == nil)
		if err == nil {
			existing = append(existing, batch[i])
		}
	}
	return w.findHolders(ctx, existing)
}

func (w *writer) addGrants(ctx context.Context, grants []grant) error {
	for batch := range slices.Chunk(grants, batchSize) {
		cmds := make([]redis.Cmder, len(batch))
		for i, g := range batch {
			w.out.previewf("a token reaches %q", g.key)
			cmds[i] = redis.NewCmd(ctx, "SEQ.TOKEN", "ADD", g.token, g.key)
		}
		if i, err := w.change(ctx, cmds); err != nil {
			return fmt.Errorf("adding a token for %q: %w", batch[i].key, redact(err, batch[i].token))
		}
	}
	return nil
}

// change sends writes, unless this is a dry run. With an error it returns the
// index of the first command that failed.
func (w *writer) change(ctx context.Context, cmds []redis.Cmder) (int, error) {
	if w.dryRun {
		return 0, nil
	}
	err := w.send(ctx, cmds...)
	return max(0, slices.IndexFunc(cmds, func(c redis.Cmder) bool { return c.Err() != nil })), err
}

// send runs one pipeline, and repeats it through a change of leader or a broken
// connection.
func (w *writer) send(ctx context.Context, cmds ...redis.Cmder) error {
	ctx, cancel := context.WithTimeout(ctx, batchTimeout)
	defer cancel()
	for attempt := 1; ; attempt++ {
		pipe := w.target.Pipeline()
		for _, cmd := range cmds {
			cmd.SetErr(nil)
			_ = pipe.Process(ctx, cmd) // It only queues.
		}
		_, err := pipe.Exec(ctx)
		for i := 0; errors.Is(err, redis.Nil) && i < len(cmds); i++ {
			err = cmp.Or(cmds[i].Err(), err) // a null is no failure, but may hide a later one
		}
		if errors.Is(err, redis.Nil) {
			return nil
		}
		if err == nil || attempt == maxAttempts || !isPassing(err) {
			return err
		}
		select {
		case <-time.After(retryPause):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

func isPassing(err error) bool {
	_, isReply := errors.AsType[redis.Error](err)
	return !isReply || redis.HasErrorPrefix(err, "LOADING") || redis.HasErrorPrefix(err, "UNKNOWN")
}

// redact removes a secret from an error, in case a server has echoed it.
func redact(err error, secret string) error {
	if secret == "" || !strings.Contains(err.Error(), secret) {
		return err
	}
	return errors.New(strings.ReplaceAll(err.Error(), secret, "***"))
}
