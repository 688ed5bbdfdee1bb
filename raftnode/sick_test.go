package raftnode_test

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/internal/testing/torture/faulty"
	"github.com/incrd/incrd/raftnode"
)

// serviceBound is how soon a cluster must serve again after a member has fallen sick.
const serviceBound = 5 * time.Second

// A patient is a node in virtual time, with the default timeouts, whose disk and links can be made to fail.
type patient struct {
	*raftnode.Node
	cfg     raftnode.Config
	world   *faulty.World
	log     *testcluster.Log
	network *testcluster.Pipes
}

func (p *patient) start(t *testing.T) {
	p.cfg.Peers = p.network.Listen(p.cfg.PeerAddr)
	p.Node = raftnode.OpenForTest(t, p.cfg)
}

// onWard runs a test on a healthy cluster of three, the leader first.
func onWard(t *testing.T, test func(t *testing.T, nodes []*patient), adjust ...func(*raftnode.Config)) {
	t.Parallel()
	testcluster.InVirtualTime(t, func(t *testing.T, network *testcluster.Pipes) {
		join := []string{"n0:7379", "n1:7379", "n2:7379"}
		var nodes []*patient
		for i, addr := range join {
			p := &patient{cfg: raftnode.ConfigForTest(t, fmt.Sprint("n", i)), world: faulty.New(faulty.Settings{}), log: new(testcluster.Log), network: network}
			p.cfg.PeerAddr, p.cfg.ClientAddr, p.cfg.Join = addr, p.cfg.Name+":6379", join
			p.cfg.Env, p.cfg.Log = p.world.Env(network.Dial), slog.New(slog.NewTextHandler(p.log, nil))
			for _, f := range adjust {
				f(&p.cfg)
			}
			p.start(t)
			nodes = append(nodes, p)
		}
		defer func() {
			set(faulty.Settings{}, nodes...)
			for _, p := range nodes {
				if t.Failed() {
					t.Logf("the log of %s:\n%s", p.cfg.Name, p.log)
				}
			}
		}()
		testcluster.Eventually(t, "init", func() error { return nodes[0].Init(site.None) })
		servesInTime(t, nodes...)
		time.Sleep(2 * time.Second)
		i := slices.IndexFunc(nodes, (*patient).leads)
		nodes[0], nodes[i] = nodes[i], nodes[0]
		test(t, nodes)
	})
}

func set(s faulty.Settings, nodes ...*patient) {
	for _, p := range nodes {
		p.world.Set(s)
	}
}

func (p *patient) leads() bool { return p.Status().Role == raftnode.RoleLeader }

// ready is what /readyz answers.
func (p *patient) ready() bool {
	applied, ok := p.ServingLeader()
	return ok && p.CaughtUp(applied)
}

// increment commits an entry with so many keys of 500 bytes.
func (p *patient) increment(keys int) error {
	var ops []op.Op
	for i := range keys {
		ops = append(ops, op.Incr(fmt.Appendf(nil, "%0500d", i), 1))
	}
	_, err := p.Do("", ops, make([]op.Result, keys))
	return err
}

// within requires a check to pass before a limit.
func within(t *testing.T, limit time.Duration, what string, check func() error) {
	t.Helper()
	began := time.Now()
	testcluster.Eventually(t, what, check)
	if took := time.Since(began); took > limit {
		t.Fatalf("waited %v for %s", took, what)
	}
}

// servesInTime requires each node to commit an entry promptly, and to say that it is ready.
func servesInTime(t *testing.T, nodes ...*patient) {
	t.Helper()
	within(t, serviceBound, "service", func() error {
		for _, p := range nodes {
			began := time.Now()
			if err := p.increment(1); err != nil {
				return err
			} else if took := time.Since(began); took > 600*time.Millisecond {
				return fmt.Errorf("a commit through %s took %v", p.cfg.Name, took)
			} else if !p.ready() {
				return errors.New(p.cfg.Name + " is not ready")
			}
		}
		return nil
	})
}

// keepsItsLeader requires every request to succeed without an election, while the node is busy and while it is idle.
func keepsItsLeader(t *testing.T, p *patient) {
	t.Helper()
	term := p.Status().Term
	for range 20 {
		if err := p.increment(1); err != nil {
			t.Fatal(err)
		}
		time.Sleep(100 * time.Millisecond)
	}
	time.Sleep(5 * time.Second)
	if status := p.Status(); status.Term != term || status.Leader == "" {
		t.Fatalf("the term went from %d to %d, and the leader is %q", term, status.Term, status.Leader)
	}
}

func logged(t *testing.T, p *patient, text string) {
	t.Helper()
	if !strings.Contains(p.log.String(), text) {
		t.Errorf("%s has not logged %q", p.cfg.Name, text)
	}
}

func TestALeaderWithASlowDiskGivesWay(t *testing.T) {
	t.Parallel()
	for name, sickness := range map[string]faulty.Settings{
		"0.7s": {DiskDelay: 700 * time.Millisecond}, "1s": {DiskDelay: time.Second}, "2s": {DiskDelay: 2 * time.Second}, "hung": {Disk: faulty.Stalled},
	} {
		t.Run(name, func(t *testing.T) {
			onWard(t, func(t *testing.T, nodes []*patient) {
				set(sickness, nodes[0])
				servesInTime(t, nodes[1:]...)
				logged(t, nodes[0], "giving up the lead")
				keepsItsLeader(t, nodes[1])
			})
		})
	}
}

func TestAReplacedLeaderWhoseDiskHangsNamesItsSuccessor(t *testing.T) {
	onWard(t, func(t *testing.T, nodes []*patient) {
		old := nodes[0]
		set(faulty.Settings{Disk: faulty.Stalled}, old)
		servesInTime(t, nodes[1:]...)
		for _, pause := range []time.Duration{time.Second, 30 * time.Second} {
			time.Sleep(pause)
			want, got := nodes[1].Status(), old.Status()
			addr, err := old.LeaderAddr(t.Context())
			if old.leads() || got.Leader != want.Leader || got.Term != want.Term || addr != want.Leader+":6379" {
				t.Fatalf("%s leads in term %d, but the old leader says %+v, and gives %q, %v", want.Leader, want.Term, got, addr, err)
			}
		}
		if old.ready() {
			t.Error("a node whose log is stuck is ready")
		}
		nodes[1].Crash()
		nodes[2].Crash()
		time.Sleep(2 * time.Second)
		if leader := old.Status().Leader; leader != "" {
			t.Errorf("%s is still named after its end", leader)
		}
	})
}

func TestALeaderStaysIfNoQuorumIsFaster(t *testing.T) {
	t.Parallel()
	slow := faulty.Settings{DiskDelay: 700 * time.Millisecond}
	for name, arrange := range map[string]func(nodes []*patient){
		"all are slow":      func(nodes []*patient) { set(slow, nodes...) },
		"two are slow":      func(nodes []*patient) { set(slow, nodes[:2]...) },
		"the third is down": func(nodes []*patient) { set(slow, nodes[0]); nodes[2].Crash() },
	} {
		t.Run(name, func(t *testing.T) {
			onWard(t, func(t *testing.T, nodes []*patient) {
				arrange(nodes)
				keepsItsLeader(t, nodes[0])
				logged(t, nodes[0], "disk is slow")
			})
		})
	}
}

func TestOneHiccupChangesNothing(t *testing.T) {
	onWard(t, func(t *testing.T, nodes []*patient) {
		term := nodes[0].Status().Term
		set(faulty.Settings{Disk: faulty.Stalled}, nodes...)
		time.AfterFunc(2*time.Second, func() { set(faulty.Settings{}, nodes...) })
		if err := nodes[1].increment(1); err != nil || !nodes[1].ready() {
			t.Fatalf("the request got %v, or the node is not ready after it", err)
		}
		time.Sleep(serviceBound)
		if now := nodes[0].Status().Term; now != term {
			t.Errorf("the term went from %d to %d", term, now)
		}
	})
}

func TestAFollowerStaysReadyBesideASilentMember(t *testing.T) {
	onWard(t, func(t *testing.T, nodes []*patient) {
		set(faulty.Settings{BlockTo: []string{nodes[2].cfg.PeerAddr}}, nodes[:2]...)
		for range 50 {
			time.Sleep(300 * time.Millisecond)
			if err := nodes[0].increment(1); err != nil || !nodes[1].ready() {
				t.Fatalf("the request got %v, or the follower is not ready after it", err)
			}
		}
	}, func(cfg *raftnode.Config) { cfg.ElectionTimeout = time.Second }) // each poll then waits 4 s
}

func TestNoNodeIsReadyWhileEveryCommitIsTooSlow(t *testing.T) {
	onWard(t, func(t *testing.T, nodes []*patient) {
		term := nodes[0].Status().Term
		set(faulty.Settings{DiskDelay: 2 * time.Second}, nodes...)
		for range 5 {
			if nodes[1].increment(1) == nil {
				t.Fatal("a request has succeeded")
			}
			if slices.ContainsFunc(nodes, (*patient).ready) {
				t.Fatal("a node is ready")
			}
		}
		set(faulty.Settings{}, nodes...)
		time.Sleep(3 * serviceBound) // no request comes from a load balancer that has dropped every node
		if !nodes[0].ready() || !nodes[1].ready() {
			t.Fatal("a node is not ready again")
		}
		if now := nodes[0].Status().Term; now != term {
			t.Errorf("the term went from %d to %d", term, now)
		}
	})
}

func TestALeaderWhosePeerPortIsBlockedGivesWay(t *testing.T) {
	onWard(t, func(t *testing.T, nodes []*patient) {
		set(faulty.Settings{BlockTo: []string{nodes[0].cfg.PeerAddr}}, nodes[1:]...)
		servesInTime(t, nodes[1:]...)
		logged(t, nodes[0], "giving up the lead")
		keepsItsLeader(t, nodes[1])
		if nodes[0].ready() {
			t.Error("the node that nobody can reach is ready")
		}
		if err := errors.Join(nodes[1].Transfer(""), nodes[1].Remove(nodes[0].cfg.Name)); err != nil {
			t.Error(err)
		}
	})
}

func TestALeaderThatAQuorumReachesStays(t *testing.T) {
	onWard(t, func(t *testing.T, nodes []*patient) {
		set(faulty.Settings{BlockTo: []string{nodes[0].cfg.PeerAddr}}, nodes[2])
		keepsItsLeader(t, nodes[1])
		if nodes[2].ready() {
			t.Error("the node that cannot reach the leader is ready")
		}
	})
}

func TestAFollowerThatTheLeaderCannotReachSaysSo(t *testing.T) {
	onWard(t, func(t *testing.T, nodes []*patient) {
		set(faulty.Settings{BlockTo: []string{nodes[2].cfg.PeerAddr}}, nodes[0])
		keepsItsLeader(t, nodes[1])
		logged(t, nodes[2], "check that the leader can reach this node's peer port")
		if nodes[2].ready() {
			t.Error("the node that the leader cannot reach is ready")
		}
	})
}

func TestASickLeaderDoesNotKeepGivingWayToMembersThatCannotReachEachOther(t *testing.T) {
	onWard(t, func(t *testing.T, nodes []*patient) {
		set(faulty.Settings{DiskDelay: 300 * time.Millisecond}, nodes[0])
		set(faulty.Settings{BlockTo: []string{nodes[2].cfg.PeerAddr}}, nodes[1])
		set(faulty.Settings{BlockTo: []string{nodes[1].cfg.PeerAddr}}, nodes[2])
		for began := time.Now(); time.Since(began) < 15*time.Second; {
			_ = nodes[0].increment(1)
		}
		keepsItsLeader(t, nodes[0])
	})
}

func TestOrdinaryHardwareNeedsNoTuning(t *testing.T) {
	t.Parallel()
	for name, hardware := range map[string]faulty.Settings{
		"slow syncs": {DiskDelay: 60 * time.Millisecond},
		"long links": {Delay: 80 * time.Millisecond},
		"both":       {DiskDelay: 30 * time.Millisecond, Delay: 80 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) {
			onWard(t, func(t *testing.T, nodes []*patient) {
				set(hardware, nodes...)
				time.Sleep(time.Second)
				servesInTime(t, nodes[1])
				keepsItsLeader(t, nodes[1])
				status := nodes[1].Status()
				if status.ElectionTimeoutMs != max(150, 10*hardware.Delay.Milliseconds()) || status.Members[0].SyncMs != float64(hardware.DiskDelay.Milliseconds()) {
					t.Errorf("the status is %+v", status)
				}

				i := slices.IndexFunc(nodes, (*patient).leads)
				nodes[i].Crash()
				survivor := nodes[(i+1)%3]
				servesInTime(t, survivor)
				keepsItsLeader(t, survivor)

				for _, p := range nodes {
					p.Crash()
				}
				for _, p := range nodes {
					p.start(t)
				}
				within(t, 2*serviceBound, "service after a start", func() error { return nodes[0].increment(1) })
				keepsItsLeader(t, nodes[0])
				if slices.ContainsFunc(nodes, func(p *patient) bool { return strings.Contains(p.log.String(), "restore") }) {
					t.Error("a log advises a restore")
				}
			})
		})
	}
}

func TestFollowersAnswerHeartbeatsWhileTheySync(t *testing.T) {
	onWard(t, func(t *testing.T, nodes []*patient) {
		set(faulty.Settings{DiskDelay: 2 * time.Second}, nodes[1:]...)
		nodes[2].Crash()
		keepsItsLeader(t, nodes[0])
	})
}

func TestAMemberCatchesUpOverANarrowLink(t *testing.T) {
	onWard(t, func(t *testing.T, nodes []*patient) {
		leader, distant := nodes[0], nodes[1]
		narrow := faulty.Settings{Narrow: []string{distant.cfg.PeerAddr}}
		set(narrow, leader)
		burst := func(entries int) {
			for range entries {
				if err := leader.increment(800); err != nil {
					t.Fatal(err)
				}
			}
		}
		burst(20)
		time.Sleep(serviceBound)
		if distant.ready() {
			t.Error("a member that is 2 MB behind is ready")
		}
		within(t, 2*time.Second, "the member to catch up", func() error {
			if applied := distant.Status().Applied; applied < leader.Status().Applied {
				return fmt.Errorf("it is at %d", applied)
			}
			return nil
		})
		burst(10)
		nodes[2].Crash()
		servesInTime(t, leader, distant)
	})
}

func TestASnapshotCrossesANarrowLink(t *testing.T) {
	onWard(t, func(t *testing.T, nodes []*patient) {
		leader, distant := nodes[0], nodes[1]
		distant.Crash()
		// More entries than the leader keeps behind a snapshot, by their bytes.
		for range 6 {
			if err := leader.increment(8000); err != nil {
				t.Fatal(err)
			}
		}
		time.Sleep(time.Minute) // the leader stops keeping the log for an absent member
		if err := leader.Snapshot(); err != nil {
			t.Fatal(err)
		}
		set(faulty.Settings{Narrow: []string{distant.cfg.PeerAddr}}, leader)
		distant.start(t)
		nodes[2].Crash()
		within(t, 2*serviceBound, "service", func() error { return leader.increment(1) })
		if installed := distant.world.Counts()[faulty.SnapshotInstalled]; installed != 1 {
			t.Errorf("%d snapshots were installed", installed)
		}
	})
}

func TestTheLeaderLeaseFitsSlowCommits(t *testing.T) {
	onWard(t, func(t *testing.T, nodes []*patient) {
		leaseOn := func(hardware faulty.Settings) time.Duration {
			set(hardware, nodes...)
			keepsItsLeader(t, nodes[0])
			return nodes[0].Store().State().Lease
		}
		usual := leaseOn(faulty.Settings{})
		if slow := leaseOn(faulty.Settings{DiskDelay: 100 * time.Millisecond}); slow != 600*time.Millisecond {
			t.Errorf("commits take 200 ms, and the lease lasts %v", slow)
		}
		if again := leaseOn(faulty.Settings{}); again != usual || usual != 250*time.Millisecond {
			t.Errorf("on fast disks the lease lasts %v at first, and %v later", usual, again)
		}
	})
}

func TestCandidatesOnLongLinksDoNotSplitTheVote(t *testing.T) {
	onWard(t, func(t *testing.T, nodes []*patient) {
		set(faulty.Settings{DiskDelay: 30 * time.Millisecond, Delay: 80 * time.Millisecond}, nodes...)
		for range 5 {
			time.Sleep(2 * serviceBound)
			i := slices.IndexFunc(nodes, (*patient).leads)
			term, survivor := nodes[i].Status().Term, nodes[(i+1)%3]
			nodes[i].Crash()
			servesInTime(t, survivor)
			if elections := survivor.Status().Term - term; elections != 1 {
				t.Fatalf("a failover took %d elections", elections)
			}
			nodes[i].start(t)
		}
	})
}

func TestRoundTripsAroundTheWorldNeedNoTuning(t *testing.T) {
	onWard(t, func(t *testing.T, nodes []*patient) {
		set(faulty.Settings{Delay: 200 * time.Millisecond}, nodes...)
		time.Sleep(4 * serviceBound)
		standby := &patient{cfg: nodes[0].cfg, world: faulty.New(faulty.Settings{Delay: 200 * time.Millisecond}), network: nodes[0].network}
		standby.cfg.Name, standby.cfg.PeerAddr, standby.cfg.Dir, standby.cfg.Standby = "standby", "standby:7379", t.TempDir(), true
		standby.cfg.Env = standby.world.Env(standby.network.Dial)
		standby.start(t)
		testcluster.Eventually(t, "a request through the standby", func() error { return standby.increment(1) })
		keepsItsLeader(t, standby)
		if !standby.ready() {
			t.Error("the standby is not ready")
		}
	})
}
