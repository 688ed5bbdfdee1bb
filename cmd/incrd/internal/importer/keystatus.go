package importer

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/fsm/dataformat"
)

// A keyStatus is a counter of the plan together with the key's state on the server. Dry runs, imports and checks all
// decide by the keyStatus, and so agree.
type keyStatus struct {
	counter
	// rule has the MAX that the import gives the key.
	rule   *keyRule
	exists bool
	// current is the value that the key counts up from now, even if it is missing.
	current int64
	hold    hold
	// misfit says why the IDs of an exported counter could repeat here, whatever its value.
	misfit string
	// lapsed means that the source's value was for a period that is over, and has been replaced.
	lapsed bool
	// seeded is where SETNX key 0 leaves the key. Before data format 3, that ignores START.
	seeded int64
	// expiresEarly means that the key expires while the source's lives on.
	expiresEarly bool
	// A raise cannot recall ranges lent to clients, and recalls ranges lent to a node only if the node is reachable.
	lentToClients, lentToNodes bool
	// nodesRaised means that the nodes have been told to pass the source's value.
	nodesRaised bool
}

// landing is the key's value after the import.
func (st *keyStatus) landing() int64 { return max(st.current, st.value) }

// compare reads each counter of the plan from the server, and calls visit with the result. Nothing is written. It fails
// for the doubts that only the server's state can raise.
func (s *server) compare(ctx context.Context, p *plan, out *report, visit func(*keyStatus) error) error {
	clock, err := s.readClock(ctx, p)
	if err != nil {
		return err
	}
	var now time.Time
	if p.periodic {
		if now, err = s.now(ctx); err != nil {
			return fmt.Errorf("reading the server's clock: %w", err)
		}
	}
	done := 0
	for batch := range slices.Chunk(p.counters, batchSize) {
		statuses, err := s.readValues(ctx, batch)
		if err == nil {
			err = s.readDetails(ctx, statuses, clock)
		}
		if err != nil {
			return fmt.Errorf("reading the server's counters: %w", err)
		}
		for i := range statuses {
			if s.doubtAfterRestore(&statuses[i], p) {
				continue
			}
			if err := s.compareExport(&statuses[i], now, p.margin); err != nil {
				return err
			}
			if err := visit(&statuses[i]); err != nil {
				return err
			}
		}
		done += len(batch)
		out.progressf("compared %d of %d counters", done, len(p.counters))
	}
	return p.doubted()
}

func (s *server) readValues(ctx context.Context, batch []counter) ([]keyStatus, error) {
	args := append(make([]any, 0, 1+len(batch)), "MGET")
	for _, c := range batch {
		args = append(args, c.key)
	}
	values := redis.NewStringSliceCmd(ctx, args...)
	if err := s.send(ctx, values); err != nil {
		return nil, err
	}
	if len(values.Val()) != len(batch) {
		return nil, fmt.Errorf("MGET of %d keys gave %d values", len(batch), len(values.Val()))
	}
	statuses := make([]keyStatus, len(batch))
	for i, text := range values.Val() {
		r := s.rules.covering(batch[i].key).limitedTo(batch[i])
		current, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			current = r.ids.Origin() // with a floor, readDetails asks the server instead
		}
		statuses[i] = keyStatus{counter: batch[i], rule: r, exists: err == nil, current: current}
	}
	return statuses, nil
}

func (s *server) readDetails(ctx context.Context, statuses []keyStatus, clock serverClock) error {
	type details struct {
		info     *redis.MapStringInterfaceCmd
		deadline *redis.IntCmd
		current  *redis.IntCmd
	}
	asked := make([]details, len(statuses))
	var cmds []redis.Cmder
	for i, st := range statuses {
		d := &asked[i]
		if st.exists {
			d.info, d.deadline = redis.NewMapStringInterfaceCmd(ctx, "SEQ.INFO", st.key), redis.NewIntCmd(ctx, "PEXPIRETIME", st.key)
			cmds = append(cmds, d.info, d.deadline)
		}
		// A dated key's value may be that of a period which is over, and the floor does not apply alike to all missing keys.
		if st.rule.dated() || s.floor > 0 && !st.exists {
			d.current = redis.NewIntCmd(ctx, "SEQ.CURRENT", st.key)
			cmds = append(cmds, d.current)
		}
	}
	if err := s.send(ctx, cmds...); err != nil {
		return err
	}
	for i, d := range asked {
		st := &statuses[i]
		if d.current != nil {
			st.current = d.current.Val()
		}
		st.seeded = st.current
		if !st.exists && s.format < dataformat.V3 && !st.rule.dated() {
			st.seeded = min(st.current, s.floor)
		}
		if !st.exists {
			st.hold = s.holdOfMissing(st)
		} else {
			fields := d.info.Val()
			if fields["held"] == "yes" {
				st.hold = held
			}
			lent := fields["lent"] == "yes"
			st.lentToClients, st.lentToNodes = lent && fields["lent_to_clients"] != "no", lent && fields["mode"] == "local"
			raisedTo, raised := fields["raised_to"].(int64)
			st.nodesRaised = raised && raisedTo >= st.value
			st.expiresEarly = clock.outlives(st.counter, d.deadline.Val())
		}
	}
	return nil
}

// A serverClock turns a plan's lifetimes into deadlines. Expiry goes by the
// server's clock, which need not agree with the source's or with this host's.
type serverClock struct {
	beganMS int64
	// slackMS bounds how much too late a deadline is. None is too early.
	slackMS int64
}

// driftMS allows for rounding, and for the clocks' drift between two runs.
const driftMS = 1000

func (s *server) readClock(ctx context.Context, p *plan) (serverClock, error) {
	if !p.expiring {
		return serverClock{}, nil
	}
	asked := time.Now()
	now := redis.NewTimeCmd(ctx, "TIME")
	if err := s.send(ctx, now); err != nil {
		return serverClock{}, fmt.Errorf("reading the server's clock: %w", err)
	}
	clock := serverClock{
		beganMS: now.Val().Add(-asked.Sub(p.began)).UnixMilli() + 1,
		slackMS: (p.slowestRead + time.Since(asked)).Milliseconds() + driftMS,
	}
	if p.fromFile {
		clock.slackMS = foreverMS
	}
	return clock, nil
}

func (clock serverClock) deadlineMS(c counter) int64 { return clock.beganMS + c.lifetimeMS }

// outlives reports whether the source's counter lives beyond a deadline, which is negative for none.
func (clock serverClock) outlives(c counter, deadlineMS int64) bool {
	return deadlineMS > 0 && (c.lifetimeMS == 0 || deadlineMS < clock.deadlineMS(c)-clock.slackMS)
}

// A hold says whether a key waits for a raise after a restore.
type hold uint8

const (
	notHeld hold = iota
	// perhapsHeld is for a missing key whose state looks the same with and without a hold.
	perhapsHeld
	held
)

// holdOfMissing infers the hold of a missing key from the key's current value, since SEQ.INFO has nothing for a missing
// key. A restore raises the floor by its skip. A new key then starts at the floor, unless the key is held.
func (s *server) holdOfMissing(st *keyStatus) hold {
	switch {
	case s.format < dataformat.V3 || st.rule.tally || st.current > st.rule.ids.Origin():
		return notHeld
	case s.floor > 0 && st.current < s.floor:
		return held
	case s.floor > 0 || st.rule.gapless: // the key's START may be above the floor, or the skip may have been 0
		return perhapsHeld
	}
	return notHeld
}
