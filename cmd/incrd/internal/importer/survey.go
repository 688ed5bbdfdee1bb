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

// A standing is how a counter of the plan stands on the server. Dry runs, real
// runs and checks all judge by it, and so agree.
type standing struct {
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
	// A raise cannot call back the ranges of clients, and reaches those of a node
	// only if the node can be reached.
	lentToClients, lentToNodes bool
	// nodesRaised means that the nodes have been told to pass the source's value.
	nodesRaised bool
}

// landing is the key's value after the import.
func (st *standing) landing() int64 { return max(st.current, st.value) }

// survey visits each counter of a plan with its standing. It changes nothing.
func (s *server) survey(ctx context.Context, p *plan, out *report, visit func(*standing) error) error {
	clock, err := readClock(ctx, s.client, p)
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
		standings, err := s.readValues(ctx, batch)
		if err == nil {
			err = s.readDetails(ctx, standings, clock)
		}
		if err != nil {
			return fmt.Errorf("reading the server's counters: %w", err)
		}
		for i := range standings {
			if err := s.compareExport(&standings[i], now, p.margin); err != nil {
				return err
			}
			if err := visit(&standings[i]); err != nil {
				return err
			}
		}
		done += len(batch)
		out.progressf("compared %d of %d counters", done, len(p.counters))
	}
	return nil
}

func (s *server) readValues(ctx context.Context, batch []counter) ([]standing, error) {
	args := append(make([]any, 0, 1+len(batch)), "MGET")
	for _, c := range batch {
		args = append(args, c.key)
	}
	values := redis.NewStringSliceCmd(ctx, args...)
	if err := send(ctx, s.client, values); err != nil {
		return nil, err
	}
	if len(values.Val()) != len(batch) {
		return nil, fmt.Errorf("MGET of %d keys gave %d values", len(batch), len(values.Val()))
	}
	standings := make([]standing, len(batch))
	for i, text := range values.Val() {
		r := s.rules.covering(batch[i].key).limitedTo(batch[i])
		current, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			current = r.origin(s.floor)
		}
		standings[i] = standing{counter: batch[i], rule: r, exists: err == nil, current: current}
	}
	return standings, nil
}

func (s *server) readDetails(ctx context.Context, standings []standing, clock serverClock) error {
	type details struct {
		info     *redis.MapStringInterfaceCmd
		deadline *redis.IntCmd
		current  *redis.IntCmd
	}
	asked := make([]details, len(standings))
	var cmds []redis.Cmder
	for i, st := range standings {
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
	if err := send(ctx, s.client, cmds...); err != nil {
		return err
	}
	for i, d := range asked {
		st := &standings[i]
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

func readClock(ctx context.Context, client *redis.Client, p *plan) (serverClock, error) {
	if !p.expiring {
		return serverClock{}, nil
	}
	asked := time.Now()
	now := redis.NewTimeCmd(ctx, "TIME")
	if err := send(ctx, client, now); err != nil {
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
