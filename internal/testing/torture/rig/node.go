package rig

import (
	"errors"
	"fmt"
	"strconv"
	"syscall"

	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/internal/testing/torture/faulty"
)

// A Node is a member whose surroundings can be changed. The changes outlast a restart.
type Node struct {
	*testcluster.Node
	t        testcluster.T
	control  string
	settings faulty.Settings
	paused   bool
}

func adopt(t testcluster.T, base *testcluster.Node) *Node {
	n := &Node{Node: base, t: t, control: testcluster.FreeAddr(t)}
	n.Env = faulty.Environ(n.control, n.settings)
	return n
}

// Awake reports whether the node is running and not paused.
func (n *Node) Awake() bool { return n.Process != nil && n.Running() && !n.paused }

// Change alters the faults in force. A paused node must be resumed first.
func (n *Node) Change(change func(*faulty.Settings)) {
	n.t.Helper()
	change(&n.settings)
	n.Env = faulty.Environ(n.control, n.settings)
	if n.Process == nil {
		return
	}
	// A failed disk may end the process before it answers.
	testcluster.Eventually(n.t, n.Name+" to take its settings", func() (err error) {
		if n.Running() {
			_, err = faulty.Control(n.control, &n.settings)
		}
		return err
	})
}

// Count is how often the node's present process has felt an effect.
func (n *Node) Count(effect faulty.Effect) int64 {
	n.t.Helper()
	counts, err := faulty.Control(n.control, nil)
	if err != nil {
		n.t.Fatalf("%s does not answer on its control port: %v", n.Name, err)
	}
	return counts[effect]
}

// Number reads a numeric field of INFO.
func (n *Node) Number(field string) (value int64) {
	n.t.Helper()
	testcluster.Eventually(n.t, field+" of "+n.Name, func() error {
		info, err := n.Info()
		if err == nil {
			value, err = strconv.ParseInt(info[field], 10, 64)
		}
		return err
	})
	return value
}

// Pause sends SIGSTOP, and waits until the system reports the process stopped.
func (n *Node) Pause() {
	n.t.Helper()
	n.Signal(syscall.SIGSTOP)
	n.paused = true
	testcluster.Eventually(n.t, n.Name+" to stop", func() error {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(n.Pid(), &status, syscall.WUNTRACED|syscall.WNOHANG, nil)
		if err == nil && (pid == 0 || status.Exited() || status.Signaled()) {
			err = errors.New("it has not")
		}
		return err
	})
}

// Resume undoes Pause.
func (n *Node) Resume() {
	if n.paused {
		n.Signal(syscall.SIGCONT)
		n.paused = false
	}
}

// Expect notes how often nodes have felt an effect so far. The function that it
// returns waits until one of them has felt it again.
func Expect(effect faulty.Effect, nodes ...*Node) (await func()) {
	total := func() (sum int64) {
		for _, n := range nodes {
			sum += n.Count(effect)
		}
		return sum
	}
	before := total()
	return func() {
		testcluster.Eventually(nodes[0].t, "a fault to take effect", func() error {
			if total() == before {
				return fmt.Errorf("the count of effect %d stays at %d", effect, before)
			}
			return nil
		})
	}
}
