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

// A writer brings a plan to the server. It first prepares, which only reads and
// finds whatever the server would refuse. That is all of a dry run.
type writer struct {
	target *redis.Client
	plan   *plan
	out    *report

	needRules []neededRule
	raiseTo   map[string]int64 // for the keys that do not get their source's value
	anyLocal  bool
	// dangers counts what no raise can put right.
	dangers int
}

func (w *writer) prepare(ctx context.Context, s *server) error {
	var err error
	if w.needRules, err = s.rules.missing(w.plan.counters, w.out); err != nil {
		return err
	}
	for _, c := range w.needRules {
		w.out.rule(c)
	}
	w.raiseTo = make(map[string]int64)
	if err := s.survey(ctx, w.plan, w.out, w.admit); err != nil {
		return err
	}
	for _, g := range w.plan.grants {
		w.out.previewf("a token reaches %q", g.key)
	}
	return admitGrants(ctx, w.target, w.plan.grants)
}

func (w *writer) admit(st *standing) error {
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
		w.danger("lent", st.key, st.loanDanger())
	}
	if st.expiresEarly {
		w.danger("expiry", st.key, expiryDanger)
	}
	// A gapless key that is in service has rightly gone on from its source.
	if st.rule.gapless && st.landing() > exact && (!st.exists || st.hold == held || st.rule.paused) {
		w.out.warnOfKey("gap", st.key, fmt.Sprintf("is gapless, and will stand at %d, not at the source's %d; "+
			"check that the source has every number, and SEQ.FLOOR and the rule's START", st.landing(), exact))
	}
	if _, left := st.rule.ids.Following(st.landing()); left == 0 {
		w.out.warnOfKey("spent", st.key, fmt.Sprintf("will have no ID left above %d; check the source, and the rule's MAX or {code}", st.landing()))
	}
	return nil
}

func (w *writer) danger(cause, key, text string) {
	w.dangers++
	w.out.warnOfKey(cause, key, text)
}

// verdict fails after the writes, since a lower counter would only make such a danger worse.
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
	for batch := range slices.Chunk(w.needRules, batchSize) {
		cmds := make([]redis.Cmder, len(batch))
		for i, c := range batch {
			args := []any{"SEQ.RULE", "SET", c.key}
			for _, word := range c.options() {
				args = append(args, word)
			}
			cmds[i] = redis.NewCmd(ctx, args...)
		}
		if err := w.send(ctx, cmds...); err != nil {
			return fmt.Errorf("setting the rule of %q: %w", batch[firstFailed(cmds)].key, err)
		}
	}
	return nil
}

// raiseAll includes keys that are high enough, since they may be held, or nodes may have lower ranges of them.
func (w *writer) raiseAll(ctx context.Context) error {
	clock, err := readClock(ctx, w.target, w.plan)
	if err != nil {
		return err
	}
	done := 0
	for batch := range slices.Chunk(w.plan.counters, batchSize) {
		cmds := make([]redis.Cmder, len(batch))
		for i, c := range batch {
			if value, ok := w.raiseTo[c.key]; ok {
				c.value = value
			}
			if c.lifetimeMS == 0 {
				cmds[i] = redis.NewIntCmd(ctx, "SEQ.RAISE", c.key, c.value)
			} else {
				cmds[i] = redis.NewIntCmd(ctx, "SEQ.RAISE", c.key, c.value, "PXAT", clock.deadlineMS(c))
			}
		}
		if err := w.send(ctx, cmds...); err != nil {
			return fmt.Errorf("raising %q: %w", batch[firstFailed(cmds)].key, err)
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
	unreached, err := unreachedNodes(ctx, w.target)
	if unreached != "" {
		w.dangers++
		w.out.warn(unreached)
	}
	return err
}

// unreachedNodes describes those that have missed a raise of a local key, or is empty.
func unreachedNodes(ctx context.Context, client *redis.Client) (string, error) {
	reply := redis.NewStringCmd(ctx, "RAFT.STATUS")
	var status struct{ Unconfirmed []string }
	err := send(ctx, client, reply)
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
	for batch := range slices.Chunk(w.plan.grants, batchSize) {
		cmds := make([]redis.Cmder, len(batch))
		for i, g := range batch {
			cmds[i] = redis.NewCmd(ctx, "SEQ.TOKEN", "ADD", g.token, g.key)
		}
		if err := w.send(ctx, cmds...); err != nil {
			g := batch[firstFailed(cmds)]
			return fmt.Errorf("adding a token for %q: %w", g.key, redact(err, g.token))
		}
	}
	return nil
}

func (w *writer) send(ctx context.Context, cmds ...redis.Cmder) error {
	return send(ctx, w.target, cmds...)
}

func firstFailed(cmds []redis.Cmder) int {
	return max(0, slices.IndexFunc(cmds, func(c redis.Cmder) bool { return c.Err() != nil }))
}
