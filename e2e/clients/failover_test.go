//go:build clients

package clients

import (
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// A taker is a client that runs its library's loop.
type taker struct {
	name    string
	process *testcluster.Process
	log     *testcluster.Log
}

func (c *taker) ids(t *testing.T) (ids []int64) {
	for line := range strings.Lines(c.log.String()) {
		if text, ok := strings.CutPrefix(line, "id "); ok && strings.HasSuffix(line, "\n") {
			id, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64)
			if err != nil {
				t.Fatalf("%s printed %q", c.name, line)
			}
			ids = append(ids, id)
		}
	}
	return ids
}

// awaitIDsAbove waits until the client has taken a good few IDs above a mark.
func (c *taker) awaitIDsAbove(t *testing.T, mark int64) {
	testcluster.Eventually(t, c.name+" to take IDs", func() error {
		log := c.log.String()
		if !c.process.Running() {
			t.Fatalf("%s ended:\n%s", c.name, c.log)
		} else if ids := c.ids(t); len(ids) < 20 || ids[len(ids)-20] <= mark {
			return fmt.Errorf("its output ends:\n%s", log[max(len(log)-1000, 0):])
		}
		return nil
	})
}

func TestFailover(t *testing.T) {
	withAndWithoutPassword(t, func(t *testing.T, password string) { failOver(t, password, syscall.SIGKILL) })
	// A frozen leader resets no connection, so only the examples' timeouts get a client away from it.
	t.Run("frozen", func(t *testing.T) { failOver(t, "", syscall.SIGSTOP) })
}

func failOver(t *testing.T, password string, signal syscall.Signal) {
	page := examples(t)
	cluster := testcluster.Start(t, 3, testcluster.Options{Password: password, Flags: []string{"--election-timeout", "400ms"}})
	var takers []*taker
	for _, l := range libraries {
		if l.section == "rueidis" && signal == syscall.SIGSTOP {
			continue // it stays with a frozen leader whose Sentinel it listens to, as the docs say
		}
		example := page[l.section][sentinelBlock]
		if l.section == "go-redis" && signal == syscall.SIGSTOP {
			// It keeps the Sentinel that answers first. The worst case is the one that freezes.
			example = strings.NewReplacer("26380", "26379", "26381", "26379").Replace(example)
		}
		// A missing library skips only this subtest. The program belongs to the whole test.
		var cmd *exec.Cmd
		dir := t.TempDir()
		t.Run("prepare "+l.name(), func(t *testing.T) {
			cmd = l.runtime(t, dir, aim(t, example+l.loop, cluster, "shared"))
		})
		if cmd != nil {
			process, log := start(t, cmd, password)
			takers = append(takers, &taker{l.name(), process, log})
		}
	}
	outliveLeader(t, cluster, signal, "shared", takers)
}

// outliveLeader requires the takers of a key's IDs to carry on after the leader gets a signal, and to repeat none.
func outliveLeader(t *testing.T, cluster *testcluster.Cluster, signal syscall.Signal, key string, takers []*taker) {
	for _, c := range takers {
		c.awaitIDsAbove(t, 0)
	}
	old := cluster.Leader()
	old.Signal(signal)
	cluster.Nodes = cluster.Others(old)
	mark, err := cluster.Leader().Client().Incr(t.Context(), key).Result()
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range takers {
		c.awaitIDsAbove(t, mark)
	}
	owners := map[int64]string{mark: "the test"}
	for _, c := range takers {
		c.process.Kill()
		ids := c.ids(t)
		for _, id := range ids {
			if other, repeated := owners[id]; repeated {
				t.Fatalf("both %s and %s got %d", other, c.name, id)
			}
			owners[id] = c.name
		}
		if !slices.IsSorted(ids) {
			t.Errorf("the IDs of %s do not rise: %v", c.name, ids)
		}
		t.Logf("%s took %d IDs, and %d requests failed", c.name, len(ids), strings.Count(c.log.String(), "\nerror "))
	}
}
