package torture

import (
	"errors"
	"fmt"
	"strings"

	"github.com/gomodule/redigo/redis"

	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/internal/testing/torture/faulty"
	"github.com/incrd/incrd/internal/testing/torture/rig"
)

// snapshotEntries makes nodes take snapshots all the time. They keep a quarter
// as many entries behind one.
const snapshotEntries = 128

// ask sends one command on a connection of its own, and returns the reply as text.
func ask(n *rig.Node, name string, args ...string) (string, error) {
	conn, err := redis.Dial("tcp", n.Addr, redis.DialReadTimeout(testcluster.Patience))
	if err != nil {
		return "", err
	}
	defer func() { _ = conn.Close() }()
	return redis.String(conn.Do(name, redis.Args{}.AddFlat(args)...))
}

func admin(n *rig.Node, name string, args ...string) error {
	_, err := ask(n, name, args...)
	return err
}

func (r *round) snapshot(s strike) {
	n := r.victim(s)
	before := n.Count(faulty.SnapshotTaken)
	testcluster.Eventually(r, "a snapshot on "+n.Name, func() error {
		if err := admin(n, "RAFT.SNAPSHOT"); err != nil || n.Count(faulty.SnapshotTaken) > before {
			return err
		}
		return errors.New("none was taken")
	})
}

func (r *round) transfer(s strike) {
	if r.standby != nil {
		testcluster.Eventually(r, "the refusal of a transfer to the standby", func() error {
			err := admin(r.victim(s), "RAFT.TRANSFER", r.standby.Name)
			if err == nil {
				r.Fatalf("the lead was transferred to the standby")
			} else if strings.Contains(err.Error(), "is a standby") {
				return nil
			}
			return err
		})
	}
	testcluster.Eventually(r, "a transfer", func() error {
		old := r.rig.Leader()
		term := old.Number("raft_term")
		r.leader = r.bystander(s, old, r.standby)
		if err := admin(r.victim(strike{fault: s.fault, pick: s.variant}), "RAFT.TRANSFER", r.leader.Name); err != nil {
			return err
		}
		if r.leader.Number("raft_term") <= term {
			return errors.New("the term is the same")
		}
		return nil
	})
}

// install keeps a node down until the others have dropped the entries that it lacks.
func (r *round) install(s strike) {
	n := r.bystander(s, r.leader)
	r.kill(n)
	var goal int64
	for _, other := range r.rig.Others(n) {
		goal = max(goal, other.Number("raft_commit_index")+snapshotEntries/2)
	}
	for _, other := range r.rig.Others(n) {
		testcluster.Eventually(r, other.Name+" to compact its log", func() error {
			if applied := other.Number("raft_applied_index"); applied < goal {
				return fmt.Errorf("it has applied %d of %d entries", applied, goal)
			}
			return admin(other, "RAFT.SNAPSHOT")
		})
	}
	r.restart(n)
	testcluster.Eventually(r, n.Name+" to install a snapshot", func() error {
		if n.Count(faulty.SnapshotInstalled) == 0 {
			return errors.New("it has not")
		}
		return nil
	})
}

// remove takes a member out. It must stop by itself, and returns with an empty folder.
func (r *round) remove(s strike) {
	n := r.victim(s)
	id, through := r.nodeID(n), r.bystander(s, n)
	testcluster.Eventually(r, "the removal of "+n.Name, func() error { return admin(through, "RAFT.REMOVE", id) })
	if code := n.Wait(); code != 1 {
		r.Fatalf("%s ended with status %d after its removal", n.Name, code)
	}
	n.AwaitLog("has been removed")
	n.Wipe()
	r.down[n] = true
}

// wipe restarts a node on an empty folder. Later faults of the step meet it while it joins.
func (r *round) wipe(s strike) {
	n := r.victim(s)
	old := r.nodeID(n)
	r.kill(n)
	n.Wipe()
	r.restart(n)
	if r.nodeID(n) == old {
		r.Fatalf("%s kept its identity through a wipe", n.Name)
	}
}

func (r *round) nodeID(n *rig.Node) (id string) {
	testcluster.Eventually(r, "the ID of "+n.Name, func() error {
		info, err := n.Info()
		id = info["raft_node_id"]
		return err
	})
	return id
}
