package torture

import (
	"fmt"
	"os"
	"strings"

	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/internal/testing/torture/rig"
)

// outdatingEntries are more than two appends hold, so a node that has committed
// that many more has also acknowledged one of them.
const outdatingEntries = 40

// outdatedCopy copies a node's folder, while it is down or as a disk snapshot would,
// and returns once the node has gone on from there.
func (r *round) outdatedCopy(s strike, n *rig.Node) (dir string) {
	dir = r.TempDir()
	if choose(s, true, false) {
		r.kill(n)
		r.must(os.CopyFS(dir, os.DirFS(n.Dir)))
		r.restart(n)
	} else {
		n.Pause()
		r.must(os.CopyFS(dir, os.DirFS(n.Dir)))
		n.Resume()
	}
	goal := r.rig.Leader().Number("raft_commit_index") + outdatingEntries
	testcluster.Eventually(r, n.Name+" to leave its copy behind", func() error {
		if commit := n.Number("raft_commit_index"); commit < goal {
			return fmt.Errorf("it has committed %d of %d entries", commit, goal)
		}
		return nil
	})
	return dir
}

// startImpostor requires a process to end by itself, and to say why.
func (r *round) startImpostor(n *rig.Node) {
	const complaint = "never copy or roll back"
	before := strings.Count(n.Log.String(), complaint)
	n.Launch()
	if code := n.Wait(); code != 1 || strings.Count(n.Log.String(), complaint) == before {
		r.Fatalf("on a copy of its folder, %s ended with status %d, or without the remedy", n.Name, code)
	}
}

// clone starts a second process with a member's identity. The member must run on.
func (r *round) clone(s strike) {
	n := r.victim(s)
	twin := r.rig.Newcomer(n.Name)
	twin.Dir, twin.Standby = r.outdatedCopy(s, n), n.Standby
	r.startImpostor(twin)
}

// rollBack restarts a node on an older copy of its folder. It returns with an empty one.
func (r *round) rollBack(s strike) {
	n := r.victim(s)
	old := r.outdatedCopy(s, n)
	r.kill(n)
	n.Wipe()
	r.must(os.Rename(old, n.Dir))
	r.startImpostor(n)
	n.Wipe()
}
