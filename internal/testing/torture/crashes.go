package torture

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/internal/testing/torture/faulty"
	"github.com/incrd/incrd/internal/testing/torture/rig"
)

// laggingFiles are those of a data folder that the node may leave behind its log.
var laggingFiles = []string{"raft.mark", "counters.db", "witness"}

func (r *round) kill(nodes ...*rig.Node) {
	for _, n := range nodes {
		n.Signal(syscall.SIGKILL)
	}
	for _, n := range nodes {
		if code := n.Wait(); code != -1 {
			r.Fatalf("%s had already ended, with status %d", n.Name, code)
		}
		r.down[n] = true
	}
}

func (r *round) terminate(s strike) {
	n := r.victim(s)
	n.Stop()
	r.down[n] = true
}

func (r *round) fillDisk(s strike) { r.breakDisk(r.victim(s), faulty.Full) }

func (r *round) failDisk(s strike) {
	r.breakDisk(r.victim(s), choose(s, faulty.FailingLog, faulty.FailingLog, faulty.FailingSnapshots))
}

// breakDisk requires the node to stop at the error, and to say why.
func (r *round) breakDisk(n *rig.Node, state faulty.DiskState) {
	const complaint = "storage error"
	before := strings.Count(n.Log.String(), complaint)
	n.Change(func(to *faulty.Settings) { to.Disk = state })
	testcluster.Eventually(r, n.Name+" to stop at a storage error", func() error {
		if !n.Running() {
			return nil
		} else if state == faulty.FailingSnapshots {
			_ = admin(n, "RAFT.SNAPSHOT") // it dies before it answers
		}
		return errors.New("it runs on")
	})
	if code := n.Wait(); code != 1 || strings.Count(n.Log.String(), complaint) == before {
		r.Fatalf("with a %s disk, %s ended with status %d, or without a %s", state, n.Name, code, complaint)
	}
	r.down[n] = true
}

// cutPower kills nodes with a log write on its way, and takes the files that
// may lag back to how they were at an earlier stop, or to nothing.
func (r *round) cutPower(s strike) {
	nodes := []*rig.Node{r.victim(s)}
	if r.lastStrike && choose(s, true, false) {
		nodes = r.rig.Awake()
	}
	disturb(nodes, faulty.StalledWrite, func(to *faulty.Settings) { to.Disk = faulty.Stalled })
	r.kill(nodes...)
	lost := false
	for _, n := range nodes {
		for _, name := range laggingFiles {
			path := filepath.Join(n.Dir, name)
			old, kept := r.oldFiles[path]
			lost = lost || !bytes.Equal(old, r.read(path))
			if kept {
				r.must(os.WriteFile(path, old, 0o600))
			} else {
				r.must(os.RemoveAll(path))
			}
		}
	}
	if !lost {
		r.Fatalf("the power cut lost nothing")
	}
}

// keepFiles copies the lagging files of a node that is down, for a later power cut.
func (r *round) keepFiles(n *rig.Node) {
	for _, name := range laggingFiles {
		path := filepath.Join(n.Dir, name)
		if r.oldFiles[path] = r.read(path); r.oldFiles[path] == nil {
			delete(r.oldFiles, path)
		}
	}
}

// read returns nil for a file that is not there.
func (r *round) read(path string) []byte {
	data, err := os.ReadFile(path)
	if !errors.Is(err, fs.ErrNotExist) {
		r.must(err)
	}
	return data
}
