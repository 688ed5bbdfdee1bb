package importer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

// A writer applies a plan to the server. prepare only reads, and finds whatever the server would refuse; a dry run ends
// there. write then makes the changes.
type writer struct {
	server *server
	plan   *plan
	out    *report

	needRules []neededRule
	raiseTo   map[string]int64 // for the keys that do not get their source's value
	anyLocal  bool
	// dangers counts what no raise can put right.
	dangers int
}

func (w *writer) prepare(ctx context.Context) (err error) {
	defer w.out.flushWarnings(w.plan)
	if w.needRules, err = w.server.rules.missing(w.plan); err != nil {
		return err
	}
	for _, c := range w.needRules {
		w.out.rule(c)
	}
	w.raiseTo = make(map[string]int64)
	if err := w.server.compare(ctx, w.plan, w.out, w.admit); err != nil {
		return err
	}
	for _, g := range w.plan.grants {
		w.out.previewf("a token reaches %q", g.key)
	}
	return w.server.admitGrants(ctx, w.plan.grants)
}

func (w *writer) admit(st *keyStatus) error {
	if st.misfit != "" {
		return fmt.Errorf("%q %s", st.key, st.misfit)
	}
	exact := st.value - w.plan.marginOf(st.counter)
	if st.rule.gapless && st.value > max(exact, st.current) {
		return fmt.Errorf("%q is gapless, and the margin would skip its numbers from %d to %d; "+
			"stop the old system, and import the gapless keys on their own, without --margin", st.key, max(exact, st.current)+1, st.value)
	}
	if st.max != 0 && st.rule.ids.Max == st.max && exact < st.max && st.value >= st.max {
		return fmt.Errorf("%q fills a column that ends at %d, and the margin would take it to %d; use a smaller --margin, or widen the column",
			st.key, st.max, st.value)
	}
	if st.hold == held {
		w.raiseTo[st.key] = st.landing() // a raise below its own value would leave it held
	} else if st.lapsed {
		w.raiseTo[st.key] = st.value
	}
	w.out.counter(st)
	w.anyLocal = w.anyLocal || st.lentToNodes
	if st.lentToClients {
		w.dangers++
		w.plan.warnf("%q "+loanDanger, st.key, st.value)
	}
	if st.expiresEarly {
		w.dangers++
		w.plan.warnf("%q "+expiryDanger, st.key)
	}
	// A gapless key that is in service has rightly gone on from its source.
	if st.rule.gapless && st.landing() > exact && (!st.exists || st.hold == held || st.rule.paused) {
		w.plan.warnf("%q is gapless, and will stand at %d, not at the source's %d; "+
			"check that the source has every number, and SEQ.FLOOR and the rule's START", st.key, st.landing(), exact)
	}
	if _, left := st.rule.ids.Following(st.landing()); left == 0 {
		w.plan.warnf("%q will have no ID left above %d; check the source, and the rule's MAX or {code}", st.key, st.landing())
	}
	return nil
}

// verdict reports the dangers that remain. The import fails only after the writes, since a lower counter would make
// such a danger worse.
func (w *writer) verdict() error {
	if w.dangers == 0 {
		return nil
	}
	return errors.New("IDs could still repeat after the raises, as the warnings above say; put that right, and import again")
}

func (w *writer) write(ctx context.Context) error {
	// Rules go first: a raise creates the key, and callers may use it at once.
	for _, step := range []func(context.Context) error{w.setRules, w.raiseAll, w.warnOfUnreachedNodes, w.addGrants} {
		if err := step(ctx); err != nil {
			return fmt.Errorf("%w; the import is incomplete, and is safe to run again once that is put right", err)
		}
	}
	return nil
}

func (w *writer) setRules(ctx context.Context) error {
	failed, err := sendEach(ctx, w.server, w.needRules, func(n neededRule) []any {
		args := []any{"SEQ.RULE", "SET", n.key}
		for _, word := range n.options() {
			args = append(args, word)
		}
		return args
	})
	if err != nil {
		return fmt.Errorf("setting the rule of %q: %w", failed.key, err)
	}
	return nil
}

// raiseAll also raises keys that are already high enough, since such a key may be held, or nodes may have lower ranges
// of it.
func (w *writer) raiseAll(ctx context.Context) error {
	clock, err := w.server.readClock(ctx, w.plan)
	if err != nil {
		return err
	}
	raise := func(c counter) []any {
		if value, ok := w.raiseTo[c.key]; ok {
			c.value = value
		}
		if c.evidence == noOwnID { // a held key refuses a value from a lower share
			c.value = max(c.value, w.plan.home().Share().Origin)
		}
		if c.lifetimeMS == 0 {
			return []any{"SEQ.RAISE", c.key, c.value}
		}
		return []any{"SEQ.RAISE", c.key, c.value, "PXAT", clock.deadlineMS(c)}
	}
	done := 0
	for batch := range slices.Chunk(w.plan.counters, batchSize) {
		if failed, err := sendEach(ctx, w.server, batch, raise); err != nil {
			return fmt.Errorf("raising %q: %w", failed.key, err)
		}
		done += len(batch)
		w.out.progressf("%d of %d counters (%d%%)", done, len(w.plan.counters), 100*done/len(w.plan.counters))
	}
	return nil
}

func (w *writer) warnOfUnreachedNodes(ctx context.Context) error {
	if !w.anyLocal {
		return nil
	}
	unreached, err := w.server.unreachedNodes(ctx)
	if unreached != "" {
		w.dangers++
		w.out.warn(unreached)
	}
	return err
}

// unreachedNodes returns a warning about the nodes that have missed a raise of a local key, or "".
func (s *server) unreachedNodes(ctx context.Context) (string, error) {
	reply := redis.NewStringCmd(ctx, "RAFT.STATUS")
	var status struct{ Unconfirmed []string }
	err := s.send(ctx, reply)
	if err == nil {
		err = json.Unmarshal([]byte(reply.Val()), &status)
	}
	if err != nil {
		return "", fmt.Errorf("asking which nodes have heard of the raises: %w", err)
	}
	if len(status.Unconfirmed) == 0 {
		return "", nil
	}
	return strings.Join(status.Unconfirmed, ", ") +
		" could not be reached, and may still serve local keys from lower ranges; stop or reconnect each", nil
}

func (w *writer) addGrants(ctx context.Context) error {
	failed, err := sendEach(ctx, w.server, w.plan.grants, func(g grant) []any { return []any{"SEQ.TOKEN", "ADD", g.token, g.key} })
	if err != nil {
		return fmt.Errorf("adding a token for %q: %w", failed.key, redact(err, failed.token))
	}
	return nil
}

// sendEach sends a command for each item, in pipelines of batchSize. An error comes with the first item that failed.
func sendEach[T any](ctx context.Context, s *server, items []T, command func(T) []any) (failed T, err error) {
	for batch := range slices.Chunk(items, batchSize) {
		cmds := make([]redis.Cmder, len(batch))
		for i, item := range batch {
			cmds[i] = redis.NewCmd(ctx, command(item)...)
		}
		if err := s.send(ctx, cmds...); err != nil {
			return batch[max(0, slices.IndexFunc(cmds, func(c redis.Cmder) bool { return c.Err() != nil }))], err
		}
	}
	return failed, nil
}
