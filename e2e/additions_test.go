package e2e

import (
	"testing"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

// An addition is a rule that a format has added. It shows whether that format is active.
type addition struct {
	// setRule gives it to the keys new:*, and unknown is how the release before answers that.
	setRule, unknown string
	// worksOn requires a node to obey it.
	worksOn func(t *testing.T, node *testcluster.Node)
}

var additions = map[dataformat.Version]addition{
	dataformat.V3: {"SEQ.RULE SET new:* TALLY yes", `ERR unknown rule option "TALLY"`, deletesOnlyTallies},
}

// lacks is the addition of the format after the release's.
func (r release) lacks(t *testing.T) addition {
	t.Helper()
	a, ok := additions[r.announces+1]
	if !ok {
		t.Fatalf("additions has nothing of format %d", r.announces+1)
	}
	return a
}

func deletesOnlyTallies(t *testing.T, node *testcluster.Node) {
	t.Helper()
	client, tally, id := node.Client(), "new:"+node.Name, "id:"+node.Name
	expect(t, client, "INCRBY "+tally+" 5", "5")
	expect(t, client, "DECR "+tally, "4")
	expect(t, client, "DEL "+tally, "1")
	expect(t, client, "INCR "+id, "1")
	mentions(t, do(t, client, "DEL "+id), "REFUSED ")
}
