package torture

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/internal/testing/torture/rig"
)

func TestCloneMakesNoSecondMajority(t *testing.T) {
	t.Parallel()
	r := rig.New(t, 3, "--election-timeout", "500ms").Found()
	insist(t, r.Nodes[0], "SEQ.RULE", "SET", "id", "MODE", "gapless")
	leader := r.Leader()
	member, observer := r.Others(leader)[0], r.Others(leader)[1]
	take(t, leader, "INCR", "id")
	// Nothing is written from here on, so only its start tells the member from its copy.
	testcluster.Eventually(t, "the member to have every entry", func() error {
		if member.Number("raft_commit_index") != leader.Number("raft_commit_index") {
			return errors.New("it lags")
		}
		return nil
	})
	member.Kill()
	clone := r.Newcomer(member.Name)
	if err := os.CopyFS(clone.Dir, os.DirFS(member.Dir)); err != nil {
		t.Fatal(err)
	}
	member.Start()

	here, there := []*rig.Node{leader, member}, []*rig.Node{observer, clone}
	rig.Block(here, there)
	rig.Block(there, here)
	first := take(t, leader, "INCR", "id")
	clone.Launch()
	testcluster.Eventually(t, "the clone to end", func() error {
		if !clone.Running() {
			return nil
		}
		if id, err := send(t, observer, "INCR", "id").wait(); err == nil {
			follows(t, id, first)
		}
		return errors.New("it runs")
	})
	if !strings.Contains(clone.Log.String(), "never copy or roll back") {
		t.Fatalf("the clone ended with:\n%s", clone.Log)
	}
	r.Mend()
	follows(t, take(t, observer, "INCR", "id"), first)
}
