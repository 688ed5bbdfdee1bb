package torture

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/internal/testing/torture/faulty"
	"github.com/incrd/incrd/internal/testing/torture/rig"
	"github.com/incrd/incrd/internal/testing/torture/workload"
)

// These faults leave a majority able to reach each other, so the cluster must serve while they are still in force.

// sickenLeader makes the leader's syncs very slow, or hangs them.
func (r *round) sickenLeader(s strike) {
	sick, began := r.leader, time.Now()
	sick.Change(func(to *faulty.Settings) {
		to.DiskDelay = choose(s, 700*time.Millisecond, time.Second, 2*time.Second, 0)
		if to.DiskDelay == 0 {
			to.Disk = faulty.Stalled
		}
	})
	r.requireService(s, began, r.rig.Others(sick))
	testcluster.Eventually(r, sick.Name+" to name its successor", func() error {
		if info, err := sick.Info(); err != nil || info["raft_role"] == "leader" || info["raft_leader"] == "" {
			return errors.Join(errors.New("it does not"), err)
		}
		return nil
	})
}

// blockPort drops what is sent to a node's peer port, while the node's own connections work.
func (r *round) blockPort(s strike) {
	blocked, began := r.victim(s), time.Now()
	disturb(r.rig.Others(blocked), faulty.BlockedTraffic, func(to *faulty.Settings) { to.BlockTo = []string{blocked.PeerAddr} })
	r.requireService(s, began, r.rig.Others(blocked))
	testcluster.Eventually(r, blocked.Name+" to say that it is not ready", func() error {
		if blocked.Ready() == nil {
			return errors.New("it is ready")
		}
		return nil
	})
}

// narrowLink leaves a voter megabytes behind on a narrow link, and then makes every commit depend on that voter.
func (r *round) narrowLink(s strike) {
	distant := r.bystander(s, r.leader, r.standby)
	disturb(r.rig.Others(distant), faulty.ThrottledTraffic, func(to *faulty.Settings) { to.Narrow = []string{distant.PeerAddr} })
	testcluster.Eventually(r, "a burst of large entries", func() error { return burst(r.leader, 5*faulty.NarrowBytesPerSecond/2) })
	r.kill(r.rig.Others(r.leader, distant, r.standby)[:r.shape.Voters/2]...)
	r.requireService(s, time.Now(), r.rig.Awake())
}

// burst adds so many bytes to the log, and hardly any to the store.
func burst(n *rig.Node, bytes int) error {
	conn, err := redis.Dial("tcp", n.Addr, redis.DialReadTimeout(testcluster.Patience))
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	const keyBytes, blockCommands = 500, 500
	for range bytes / keyBytes / blockCommands {
		_ = conn.Send("MULTI") // Do reports a failure
		for i := range blockCommands {
			_ = conn.Send("SET", strings.Repeat("xy"[i%2:][:1], keyBytes), 1)
		}
		if _, err := conn.Do("EXEC"); err != nil {
			return err
		}
	}
	return nil
}

// slowAll gives every node an ordinary disk or a long link, and then kills the leader.
func (r *round) slowAll(s strike) {
	began := time.Now()
	if choose(s, true, false) {
		disturb(r.rig.Nodes, faulty.SlowWrite, func(to *faulty.Settings) { to.DiskDelay = 60 * time.Millisecond })
	} else {
		disturb(r.rig.Nodes, faulty.DelayedTraffic, func(to *faulty.Settings) { to.Delay = 80 * time.Millisecond })
	}
	r.requireService(s, began, r.rig.Nodes)
	r.kill(r.rig.Leader())
	r.requireService(s, time.Now(), r.rig.Awake())
}

// requireService requires that, within the bound, one of the healthy nodes leads and each of them then serves. Each
// must say so on /readyz too.
func (r *round) requireService(s strike, since time.Time, healthy []*rig.Node) {
	await := func(check func() error) {
		for err := check(); err != nil; err = check() {
			if time.Since(since) > r.serviceBound {
				r.Fatalf("no service within %v of the fault %q: %v", r.serviceBound, s.name, err)
			}
			time.Sleep(20 * time.Millisecond)
		}
	}
	await(func() error {
		if !slices.ContainsFunc(healthy, leads) {
			return errors.New("no healthy node leads")
		}
		return nil
	})
	await(r.load.Progress(1, rig.Targets(healthy...), workload.Ordered, workload.Gapless, workload.Snowflake))
	r.totals.Services = append(r.totals.Services, Recovery{time.Since(since), r.describe(fmt.Sprintf("%s, variant %d", s.name, s.variant))})
	for _, n := range healthy {
		testcluster.Eventually(r, n.Name+" to be ready", n.Ready)
	}
}

func leads(n *rig.Node) bool {
	info, _ := n.Info() // a node that is silent does not lead
	return info["raft_role"] == "leader"
}
