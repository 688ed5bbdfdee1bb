package torture

import (
	"errors"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/internal/testing/torture/faulty"
	"github.com/incrd/incrd/internal/testing/torture/rig"
)

func TestMain(m *testing.M) {
	defer testcluster.RemoveBuilds()
	m.Run()
}

// arrange runs a scenario until it reports that things went as it arranged them.
// On a busy machine, an election can come in between.
func arrange(t *testing.T, scenario func(*testing.T) (arranged bool)) {
	t.Parallel()
	for range 5 {
		arranged := false
		if !t.Run("attempt", func(t *testing.T) { arranged = scenario(t) }) || arranged {
			return
		}
	}
	t.Fatal("the scenario could not be arranged")
}

// A request is a command that is on its way.
type request struct {
	done chan struct{}
	*redis.Cmd
}

func send(t *testing.T, n *rig.Node, args ...any) *request {
	r, client := &request{done: make(chan struct{})}, n.Client()
	go func() {
		defer close(r.done)
		r.Cmd = client.Do(t.Context(), args...)
	}()
	return r
}

func (r *request) answered() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

func (r *request) wait() (int64, error) {
	<-r.done
	return r.Int64()
}

// insist repeats a command until a leader answers it.
func insist(t *testing.T, n *rig.Node, args ...any) *redis.Cmd {
	t.Helper()
	client := n.Client()
	var reply *redis.Cmd
	testcluster.Eventually(t, "an answer from "+n.Name, func() error {
		reply = client.Do(t.Context(), args...)
		return reply.Err()
	})
	return reply
}

func take(t *testing.T, n *rig.Node, args ...any) int64 {
	t.Helper()
	id, err := insist(t, n, args...).Int64()
	if err != nil {
		t.Fatal(err)
	}
	return id
}

// sendAndPark returns once a leader has answered a command or set it aside for the log.
func sendAndPark(t *testing.T, leader *rig.Node, args ...any) *request {
	t.Helper()
	before := leader.Number("range_waits")
	r := send(t, leader, args...)
	testcluster.Eventually(t, leader.Name+" to read the request", func() error {
		if !r.answered() && leader.Number("range_waits") == before {
			return errors.New("it has not")
		}
		return nil
	})
	return r
}

// follows requires an ID to exceed one that was answered before it was asked for.
func follows(t *testing.T, later, earlier int64) {
	t.Helper()
	if later <= earlier {
		t.Fatalf("ID REPEATED OR WENT BACK: %d came after %d", later, earlier)
	}
}

// leadWithRange founds three nodes, and gives the first the lead and a large
// range of the key "id". Its timeout sets the length of its leader lease.
func leadWithRange(t *testing.T, timeout time.Duration) (*rig.Rig, *rig.Node) {
	t.Helper()
	r := rig.New(t, 3)
	leader := r.Nodes[0]
	leader.Flags = []string{"--election-timeout", timeout.String()}
	r.Found()
	insist(t, leader, "SEQ.RULE", "SET", "id", "STEP", 1000)
	insist(t, leader, "RAFT.TRANSFER", leader.Name)
	take(t, leader, "INCR", "id")
	return r, leader
}

// freeze stalls a node's disk, and returns once the write that provoke causes
// is stuck. Raft makes that write on its main goroutine, so from then on the
// node believes that it leads, whatever happens around it.
func freeze(t *testing.T, n *rig.Node, provoke func()) (leading bool) {
	t.Helper()
	stuck := rig.Expect(faulty.StalledWrite, n)
	n.Change(func(s *faulty.Settings) { s.Disk = faulty.Stalled })
	provoke()
	stuck()
	return leads(n)
}
