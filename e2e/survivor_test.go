package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// restoreSurvivor starts a node that is restored from a stopped member's folder.
func restoreSurvivor(t *testing.T, survivor *testcluster.Node, flags ...string) *redis.Client {
	t.Helper()
	node := testcluster.NewNode(t, "restored", testcluster.Options{})
	testcluster.MustCLI(t, append(restoreArgs(survivor.Dir, node.Dir), flags...)...)
	return node.Start().Client()
}

// lastChange is the index of the latest entry that has changed a node's own store. INFO's raft_applied_index is no
// substitute: raft sets it once it has queued an entry, which may be before the store has it, or after the reply.
func lastChange(t *testing.T, node *testcluster.Node) uint64 {
	t.Helper()
	var overview struct {
		LastChange uint64 `json:"lastChange,string"`
	}
	succeeds(t, json.Unmarshal([]byte(webBody(t, node, "GET /status/overview", http.StatusOK)), &overview))
	if overview.LastChange == 0 {
		t.Fatalf("the overview of %s shows no change", node.Name)
	}
	return overview.LastChange
}

func TestAHeldKeyTakesNoNumberFromAnUncommittedEntry(t *testing.T) {
	t.Parallel()
	for mode, flags := range map[string][]string{"gapless": nil, "ordered": {"--hold", "invoice"}} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			c := testcluster.Start(t, 2, unhurried)
			leader := c.Leader()
			client := leader.Client()
			configure(t, client, "SEQ.RULE SET invoice MODE "+mode, "SET invoice 1")
			// The leader stores the entry before it can know that it has no majority.
			c.Others(leader)[0].Kill()
			if reply := do(t, client, "SEQ.NEXT invoice ONCE order-2"); reply == "2" {
				t.Fatal("one voter of two has issued a number")
			}
			leader.Kill()

			client = restoreSurvivor(t, leader, flags...)
			expect(t, client, "SEQ.RAISE invoice 1", "1")
			expect(t, client, "SEQ.NEXT invoice", "2")
		})
	}
}

func TestARestoreKeepsTheLastEntryIfTheSurvivorKnewItToBeCommitted(t *testing.T) {
	t.Parallel()
	// Each survivor has one way to know.
	survivors := map[string]struct {
		voters int
		loses  []string
	}{
		"by its mark":       {3, []string{"counters.db"}},
		"by its store":      {3, []string{"raft.mark"}},
		"as the only voter": {1, []string{"counters.db", "raft.mark"}},
	}
	for name, s := range survivors {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := testcluster.Start(t, s.voters, unhurried)
			leader := c.Leader()
			survivor := append(c.Others(leader), leader)[0]
			configure(t, leader.Client(), "SEQ.RULE SET invoice MODE gapless LEDGER yes")
			for _, n := range []string{"1", "2", "3"} {
				expect(t, leader.Client(), "SEQ.NEXT invoice ONCE order-"+n, n)
			}
			last := lastChange(t, leader)
			testcluster.Eventually(t, "the survivor to apply the last number", func() error {
				if applied := lastChange(t, survivor); applied < last {
					return fmt.Errorf("it has applied %d of %d entries", applied, last)
				}
				return nil
			})
			for _, node := range c.Others(survivor) {
				node.Signal(syscall.SIGKILL)
			}
			if s.voters == 1 {
				survivor.Kill() // A leader that stops writes one more entry.
			} else {
				survivor.Stop()
			}
			for _, file := range s.loses {
				succeeds(t, os.Remove(filepath.Join(survivor.Dir, file)))
			}

			client := restoreSurvivor(t, survivor)
			if last := number(t, client, "GET invoice"); last != 3 {
				t.Fatalf("A COMMITTED NUMBER WAS LOST: the key is at %d", last)
			}
			expect(t, client, "SEQ.RAISE invoice 3", "3")
			expect(t, client, "SEQ.NEXT invoice ONCE order-3", "3")
			expect(t, client, "SEQ.NEXT invoice ONCE order-4", "4")
		})
	}
}
