package e2e

import (
	"flag"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

var (
	damageSeed  = flag.Uint64("damage.seed", 1, "seeds the damage done to files")
	damageFlips = flag.Int("damage.flips", 3, "bit flips in each file; a third as many cuts, and at least one")
)

// An injury returns a file's new content, or nil to delete it.
type injury struct {
	name  string
	apply func(content []byte) []byte
}

func injuriesFor(content []byte, random *rand.Rand) []injury {
	all := []injury{
		{"deleted", func([]byte) []byte { return nil }},
		{"emptied", func(b []byte) []byte { return b[:0] }},
	}
	// Most of a bbolt file is padding, where damage would prove little.
	var used []int
	for i, b := range content {
		if b != 0 {
			used = append(used, i)
		}
	}
	for range max(*damageFlips/3, 1) {
		at := used[random.IntN(len(used))]
		all = append(all, injury{fmt.Sprintf("cut at %d", at), func(b []byte) []byte { return b[:at] }})
	}
	for range *damageFlips {
		at, bit := min(used[random.IntN(len(used))]+random.IntN(4), len(content)-1), random.IntN(8)
		all = append(all, injury{fmt.Sprintf("bit %d of byte %d", bit, at), func(b []byte) []byte { b[at] ^= 1 << bit; return b }})
	}
	return all
}

// usedFolder returns a stopped node's folder, with a snapshot and a log after
// it, and the highest IDs that it issued.
func usedFolder(t *testing.T, stop func(*testcluster.Process)) (string, highestIDs) {
	node := testcluster.Alone(t, testcluster.Options{Flags: []string{"--snapshot-entries", "40"}})
	client, issued := node.Client(), highestIDs{}
	expect(t, client, "SEQ.RULE SET gapless:* MODE gapless", "OK")
	for range 10 {
		issued.rise(t, client, "INCR gapless:early", "INCR early")
	}
	expect(t, client, "RAFT.SNAPSHOT", "OK")
	for range 5 {
		issued.rise(t, client, "INCR late", "SNOWFLAKE", "INCR gapless:late")
	}
	stop(node.Process)
	return node.Dir, issued
}

func TestDamagedFilesAreRepairedOrRefused(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]func(*testcluster.Process){
		"clean stop": (*testcluster.Process).Stop, "kill -9": (*testcluster.Process).Kill,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, issued := usedFolder(t, stop)
			var files []string
			succeeds(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
				if err == nil && !entry.IsDir() {
					files = append(files, path)
				}
				return err
			}))
			if want := map[string]int{"clean stop": 8, "kill -9": 9}[name]; len(files) != want {
				t.Fatalf("the manual lists %d files for a lone node, but there are %v", want, files)
			}
			random := rand.New(rand.NewPCG(*damageSeed, uint64(len(name))))
			for _, file := range append(files, "snapshots") {
				harms := []injury{{"deleted", func([]byte) []byte { return nil }}}
				if file != "snapshots" {
					harms = injuriesFor(contentOf(t, filepath.Join(dir, file)), random)
				}
				served := 0
				for _, harm := range harms {
					t.Run(filepath.Base(file)+" "+harm.name, func(t *testing.T) {
						if startsDespite(t, dir, file, harm, issued) {
							served++
						} else if file == "counters.db" || file == "raft.mark" || file == "runs" || file == "reserve" {
							t.Error("this file can be built again, but the node refused")
						}
					})
				}
				t.Logf("seed %d, %s: served after %d of %d injuries", *damageSeed, filepath.Base(file), served, len(harms))
			}
		})
	}
}

// startsDespite damages a copy of a folder, starts a node on it and judges the outcome.
func startsDespite(t *testing.T, dir, file string, harm injury, issued highestIDs) bool {
	node := testcluster.NewNode(t, "alone", testcluster.Options{})
	succeeds(t, os.CopyFS(node.Dir, os.DirFS(dir)))
	path := filepath.Join(node.Dir, file)
	content, _ := os.ReadFile(path) // a folder has none
	if content = harm.apply(content); content == nil {
		succeeds(t, os.RemoveAll(path))
	} else {
		succeeds(t, os.WriteFile(path, content, 0o600))
	}

	node.Launch()
	testcluster.Eventually(t, "the node to listen or end", func() error {
		if node.Running() && !strings.Contains(node.Log.String(), "msg=listening") {
			return fmt.Errorf("its log has: %s", node.Log)
		}
		return nil
	})
	if !strings.Contains(node.Log.String(), "msg=listening") {
		endsRefusing(t, node, path, "is damaged", "--join", "incrd restore")
		// A supervisor tries again, and the first attempt must not have hidden the damage.
		refusesToStart(t, node, path, "is damaged")
		return false
	}
	client := node.Client()
	for command, highest := range issued {
		if id := number(t, client, command); id <= highest || strings.Contains(command, "gapless") && id != highest+1 {
			t.Errorf("%s gave %d after %d", command, id, highest)
		}
	}
	node.Stop()
	return true
}

func TestDamagedMemberIsReplacedAsItsMessageSays(t *testing.T) {
	t.Parallel()
	c := testcluster.Start(t, 3, brisk)
	node, issued := c.Leader(), highestIDs{}
	issued.rise(t, node.Client(), "INCR orders")
	node.Stop()
	log := filepath.Join(node.Dir, "raft.db")
	succeeds(t, os.Truncate(log, 0))
	refusesToStart(t, node, log, "empty the data folder and restart with --join")
	node.Wipe()
	node.Start()
	awaitVoters(t, c.Nodes...)
	issued.rise(t, node.Client(), "INCR orders")
}

// A full disk looks the same to the node, and needs no less care.
func TestUnwritableFolderIsNotCalledDamaged(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	expect(t, node.Client(), "INCR orders", "1")
	node.Stop()
	// Permissions would not stop root; a folder in the place of raft's trial file does.
	obstacle := filepath.Join(node.Dir, "snapshots", "permTest")
	succeeds(t, os.Mkdir(obstacle, 0o700))
	refusesToStart(t, node, "cannot write to", "free space")
	succeeds(t, os.Remove(obstacle))
	expect(t, node.Start().Client(), "INCR orders", "2")
}
