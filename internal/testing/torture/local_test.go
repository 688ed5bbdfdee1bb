package torture

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/internal/testing/torture/faulty"
	"github.com/incrd/incrd/internal/testing/torture/rig"
)

// localRig has a local key k of which each node holds a range.
func localRig(t *testing.T) *rig.Rig {
	t.Parallel()
	r := rig.New(t, 3, "--election-timeout", "1s").Found()
	insist(t, r.Nodes[0], "SEQ.RULE", "SET", "k", "MODE", "local")
	for _, n := range r.Nodes {
		take(t, n, "INCR", "k")
	}
	return r
}

func importInto(t *testing.T, n *rig.Node, value int64) (out string, ok bool) {
	path := filepath.Join(t.TempDir(), "counters.csv")
	if err := os.WriteFile(path, fmt.Appendf(nil, "key,value\nk,%d\n", value), 0o600); err != nil {
		t.Fatal(err)
	}
	return testcluster.CLI(t, "import", path, "--addr", n.Addr)
}

func TestAnAcknowledgedChangeHasReachedEveryRange(t *testing.T) {
	r := localRig(t)
	all := func(above, step int64) {
		t.Helper()
		for _, n := range r.Nodes {
			if id := take(t, n, "INCR", "k"); id <= above || id%step != 0 {
				t.Fatalf("SERVED FROM AN OLD RANGE: %s gave %d, want a multiple of %d above %d", n.Name, id, step, above)
			}
		}
	}
	for i, n := range r.Nodes {
		base := int64(i+1) * 1e9
		insist(t, n, "SEQ.RAISE", "k", base)
		all(base, 1)
		insist(t, n, "SET", "k", base+1e8)
		all(base+1e8, 1)
		if out, ok := importInto(t, n, base+2e8); !ok || strings.Contains(out, "warning") {
			t.Fatalf("every node is up, and no client holds a range:\n%s", out)
		}
		all(base+2e8, 1)
		insist(t, n, "SEQ.RULE", "SET", "k", "INCREMENT", 97+i)
		all(0, int64(97+i))
	}
}

func TestANodeWhoseLogIsStuckServesNoOldRange(t *testing.T) {
	r := localRig(t)
	leader := r.Leader()
	stuck := r.Others(leader)[0]
	stuck.Change(func(s *faulty.Settings) { s.Disk = faulty.Stalled })
	defer r.Mend()
	insist(t, leader, "SEQ.RAISE", "k", 50_000)
	if id := take(t, stuck, "INCR", "k"); id <= 50_000 {
		t.Fatalf("SERVED FROM AN OLD RANGE: %d", id)
	}
}

func TestTheOperatorHearsOfWhoMayStillHoldALowerRange(t *testing.T) {
	r := localRig(t)
	leader := r.Leader()
	lost := r.Others(leader)[0]
	insist(t, leader, "SEQ.RANGE", "k", 10)
	r.Isolate(lost)
	out, ok := importInto(t, leader, 50_000)
	if ok {
		t.Errorf("the import has succeeded, although lower ranges may be in use:\n%s", out)
	}
	out += testcluster.MustCLI(t, "status", "--addr", leader.Addr)
	for _, want := range []string{lost.Name + " could not be reached", `"k" has lent ranges`, lost.Name + " may serve local keys"} {
		if !strings.Contains(out, want) {
			t.Errorf("%q is missing from:\n%s", want, out)
		}
	}
	leader.AwaitLog("unreachable=" + lost.Name)

	r.Mend()
	testcluster.Eventually(t, "the warning to go", func() error {
		if out := testcluster.MustCLI(t, "status", "--addr", leader.Addr); strings.Contains(out, "warning") {
			return fmt.Errorf("status says:\n%s", out)
		}
		return nil
	})
	if id := take(t, lost, "INCR", "k"); id <= 50_000 {
		t.Fatalf("SERVED FROM AN OLD RANGE: %d", id)
	}
}

func TestALocalKeyOutlivesTheQuorumAfterAONCE(t *testing.T) {
	r := localRig(t)
	n := r.Nodes[0]
	once := take(t, n, "SEQ.NEXT", "k", "ONCE", "request")
	r.Isolate(n)
	follows(t, take(t, n, "INCR", "k"), once)
}
