package torture

import (
	"slices"
	"time"

	"github.com/incrd/incrd/internal/testing/torture/faulty"
	"github.com/incrd/incrd/internal/testing/torture/rig"
)

func faults() []*fault {
	return []*fault{
		{"delay", background, true, (*round).delay},
		{"clock step", background, false, (*round).stepClock},
		{"slow disk", background, false, (*round).slowDisk},
		{"snapshot", background, false, (*round).snapshot},
		{"leadership transfer", operation, true, (*round).transfer},
		{"snapshot installation", operation, true, (*round).install},
		{"removed member", operation, true, (*round).remove},
		{"wiped node", operation, true, (*round).wipe},
		{"cloned folder", operation, true, (*round).clone},
		{"rolled-back folder", operation, true, (*round).rollBack},
		{"full disk", operation, false, (*round).fillDisk},
		{"failing disk", operation, false, (*round).failDisk},
		{"lost unsynced writes", operation, false, (*round).cutPower},
		{"partition", network, true, (*round).partition},
		{"one-way partition", network, true, (*round).partitionOneWay},
		{"partial partition", network, true, (*round).partitionPartly},
		{"kill -9", process, false, func(r *round, s strike) { r.kill(r.victim(s)) }},
		{"kill -9 of all", process, false, func(r *round, _ strike) { r.kill(r.rig.Awake()...) }},
		{"SIGSTOP", process, false, func(r *round, s strike) { r.victim(s).Pause() }},
		{"SIGTERM", process, false, (*round).terminate},
		{"sick leader", sickness, true, (*round).sickenLeader},
		{"blocked peer port", sickness, true, (*round).blockPort},
		{"narrow link", sickness, true, (*round).narrowLink},
		{"slow disks or links", sickness, true, (*round).slowAll},
	}
}

// victim is a node that is awake.
func (r *round) victim(s strike) *rig.Node {
	if s.atLeader && r.leader.Awake() {
		return r.leader
	}
	return r.bystander(s)
}

// bystander is a node that is awake, other than some. Half the time it is the standby, if that is eligible.
func (r *round) bystander(s strike, some ...*rig.Node) *rig.Node {
	nodes := slices.DeleteFunc(r.rig.Awake(), func(n *rig.Node) bool { return slices.Contains(some, n) })
	if len(nodes) == 0 {
		r.Fatalf("no node is left for the fault %q", s.name)
	}
	if slices.Contains(nodes, r.standby) && s.pick>>4%2 == 0 {
		return r.standby
	}
	return nodes[s.pick%len(nodes)]
}

// victims is one node, or one time in three all of them.
func (r *round) victims(s strike) []*rig.Node {
	if s.pick>>8%3 == 0 {
		return r.rig.Awake()
	}
	return []*rig.Node{r.victim(s)}
}

// disturb changes the surroundings of nodes, and waits until one of them feels it.
func disturb(nodes []*rig.Node, effect faulty.Effect, change func(*faulty.Settings)) {
	felt := rig.Expect(effect, nodes...)
	for _, n := range nodes {
		n.Change(change)
	}
	felt()
}

func (r *round) delay(s strike) {
	delay := choose(s, 2*time.Millisecond, 10*time.Millisecond, 30*time.Millisecond)
	disturb(r.victims(s), faulty.DelayedTraffic, func(to *faulty.Settings) { to.Delay = delay })
}

func (r *round) stepClock(s strike) {
	offset := choose(s, 700*time.Millisecond, -700*time.Millisecond, 5*time.Second, -5*time.Second, time.Hour, -time.Hour)
	r.load.AllowSkew(offset)
	disturb(r.victims(s), faulty.SkewedReading, func(to *faulty.Settings) { to.ClockOffset = offset })
}

func (r *round) slowDisk(s strike) {
	delay := choose(s, 5*time.Millisecond, 15*time.Millisecond, 40*time.Millisecond)
	disturb(r.victims(s), faulty.SlowWrite, func(to *faulty.Settings) { to.DiskDelay = delay })
}

// partition cuts off one node or two. With three voters and a standby, two leaves a voter and the
// standby on one side, where they must not act as a majority.
func (r *round) partition(s strike) {
	some := []*rig.Node{r.victim(s)}
	if len(r.rig.Nodes) > 3 && choose(s, true, false) {
		some = append(some, r.bystander(s, some...))
	}
	r.rig.Isolate(some...)
}

// partitionOneWay makes a node mute or deaf.
func (r *round) partitionOneWay(s strike) {
	felt := rig.Expect(faulty.BlockedTraffic, r.rig.Awake()...)
	one := []*rig.Node{r.victim(s)}
	if rest := r.rig.Others(one...); choose(s, true, false) {
		rig.Block(one, rest)
	} else {
		rig.Block(rest, one)
	}
	felt()
}

// partitionPartly leaves a node one peer, which still reaches everyone.
func (r *round) partitionPartly(s strike) {
	felt := rig.Expect(faulty.BlockedTraffic, r.rig.Awake()...)
	one := r.victim(s)
	rest := r.rig.Others(one, r.bystander(s, one))
	rig.Block([]*rig.Node{one}, rest)
	rig.Block(rest, []*rig.Node{one})
	felt()
}
