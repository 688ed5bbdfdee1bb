package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// highestIDs has the highest ID that each command has given.
type highestIDs map[string]int64

// rise requires each command to give an ID above all that it gave before.
func (h highestIDs) rise(t *testing.T, client *redis.Client, commands ...string) {
	t.Helper()
	for _, command := range commands {
		id := number(t, client, command)
		if id <= h[command] {
			t.Fatalf("%s gave %d after %d", command, id, h[command])
		}
		h[command] = id
	}
}

// The dated formats are all digits, so that their serials compare as numbers.
var (
	beforeTheCopy = []string{
		"INCR orders", "INCRBY blocks 10", "INCR gapless:a", "INCR local:a", "INCR expiring", "INCR odd:a",
		"SEQ.NEXT daily:a", "SEQ.NEXT secondly:a", "SNOWFLAKE", "SNOWFLAKE coarse",
	}
	afterTheCopy = []string{"INCR newer", "INCR seeded", "INCR local:b", "SEQ.NEXT daily:b", "SNOWFLAKE sonyflake"}
)

const restoreSkip = 5_000_000

// issueAroundACopy issues every kind of ID before and after makeCopy.
func issueAroundACopy(t *testing.T, client *redis.Client, makeCopy func()) highestIDs {
	t.Helper()
	for _, command := range []string{
		"SEQ.RULE SET gapless:* MODE gapless", "SEQ.RULE SET local:* MODE local STEP 10", "SEQ.RULE SET odd:* INCREMENT 2 OFFSET 1",
		"SEQ.RULE SET daily:* FORMAT {yy}{mm}{dd}{n:10} ZONE Asia/Tokyo", "SEQ.RULE SET secondly:* FORMAT {yy}{mm}{dd}{hh}{mi}{ss}{n:7}",
		"SNOWFLAKE.CREATE coarse LAYOUT time:33,worker:20,seq:10 UNIT 1000 EPOCH 1500000000000", "SET expiring 0 EX 86400",
	} {
		expect(t, client, command, "OK")
	}
	issued := highestIDs{}
	issued.rise(t, client, beforeTheCopy...)
	makeCopy()
	expect(t, client, "SETNX seeded 0", "1")
	for range 40 {
		issued.rise(t, client, beforeTheCopy...)
		issued.rise(t, client, afterTheCopy...)
	}
	// This burst borrows from seconds that have yet to come.
	burst, err := client.Do(t.Context(), "SNOWFLAKE", "coarse", "COUNT", 2000).StringSlice()
	succeeds(t, err)
	issued["SNOWFLAKE coarse"], err = strconv.ParseInt(burst[len(burst)-1], 10, 64)
	succeeds(t, err)
	return issued
}

func restoreArgs(source, dir string) []string {
	return []string{"restore", source, "--data", dir, "--skip", strconv.Itoa(restoreSkip)}
}

// resumesAbove restores a node from source, starts it alone and requires higher IDs of every kind.
func resumesAbove(t *testing.T, node *testcluster.Node, source string, issued highestIDs) {
	t.Helper()
	mentions(t, testcluster.MustCLI(t, restoreArgs(source, node.Dir)...), "new one-node cluster", "old nodes are stopped", "SEQ.FLOOR 0")
	join := node.Join
	node.Join = nil
	client := node.Start().Client()
	node.Join = join
	// An application that seeds its counter at every start must not reset it.
	expect(t, client, "SETNX seeded 0", "1")
	mentions(t, do(t, client, "INCR gapless:a"), "is held")
	number(t, client, fmt.Sprint("SEQ.RAISE gapless:a ", issued["INCR gapless:a"]))
	issued.rise(t, client, beforeTheCopy...)
	issued.rise(t, client, afterTheCopy...)
	if issued["INCR odd:a"]%2 != 1 || number(t, client, "TTL expiring") <= 0 {
		t.Fatal("a rule or a time to live was lost")
	}
	expect(t, client, "SEQ.FLOOR", strconv.Itoa(restoreSkip))
	expect(t, client, "INCR unheard-of", strconv.Itoa(restoreSkip+1))
	expect(t, client, "SEQ.FLOOR 0", "OK")
	expect(t, client, "INCR brand-new", "1")
}

func TestRestoreFromABackupGrowsIntoANewCluster(t *testing.T) {
	t.Parallel()
	old := testcluster.Start(t, 3, brisk)
	backup := filepath.Join(t.TempDir(), "incrd.backup")
	issued := issueAroundACopy(t, old.Nodes[0].Client(), func() {
		mentions(t, testcluster.MustCLI(t, "backup", backup, "--addr", old.Follower().Addr), "8 counters")
	})
	for _, node := range old.Nodes {
		node.Kill()
	}

	// The new cluster has the old one's names and addresses, as it would on the same machines.
	c := testcluster.New(t, 3, brisk)
	for i, node := range c.Nodes {
		node.PeerAddr, node.Join = old.Nodes[i].PeerAddr, old.Nodes[i].Join
	}
	resumesAbove(t, c.Nodes[0], backup, issued)
	c.Nodes[0].Stop()
	c.Nodes[0].Start()
	awaitVoters(t, c.Nodes[0], c.Nodes[1].Start())
	refusesToStart(t, old.Nodes[2], "holds data of cluster", "empty the data folder")
	c.Nodes[2].Start()
	awaitVoters(t, c.Nodes...)

	c.Nodes[0].Kill()
	client := c.Leader().Client()
	issued.rise(t, client, beforeTheCopy...)
	issued.rise(t, client, afterTheCopy...)
}

func TestRestoreFromALaggingSurvivor(t *testing.T) {
	t.Parallel()
	old := testcluster.Start(t, 3, brisk)
	leader := old.Leader()
	survivor, client := old.Others(leader)[0], leader.Client()
	node := testcluster.NewNode(t, "restored", brisk)
	// A backup returns once its node has everything that was committed.
	catchUp := func() { number(t, survivor.Client(), "RAFT.BACKUP START") }
	expect(t, client, "SET in-the-snapshot 5", "OK")
	catchUp()
	expect(t, survivor.Client(), "RAFT.SNAPSHOT", "OK")
	issued := issueAroundACopy(t, client, func() {
		expect(t, client, "SET in-the-log 7", "OK")
		catchUp()
		failsInOneLine(t, restoreArgs(survivor.Dir, node.Dir), "locked by another incrd")
		survivor.Kill()
	})
	for _, node := range old.Nodes {
		node.Kill()
	}
	before := folderDigest(t, survivor.Dir)
	failsInOneLine(t, restoreArgs(survivor.Dir, filepath.Join(survivor.Dir, "new")), "lies inside it")
	resumesAbove(t, node, survivor.Dir, issued)
	expect(t, node.Client(), "GET in-the-snapshot", strconv.Itoa(restoreSkip+5))
	expect(t, node.Client(), "GET in-the-log", strconv.Itoa(restoreSkip+7))
	if after := folderDigest(t, survivor.Dir); after != before {
		t.Fatalf("the source changed from:\n%s\nto:\n%s", before, after)
	}
}

func TestRestoreResumesAfterNotBefore(t *testing.T) {
	t.Parallel()
	old := testcluster.Alone(t, testcluster.Options{})
	expect(t, old.Client(), "SEQ.RULE SET invoice FORMAT {yyyy}-{n}", "OK")
	mentions(t, do(t, old.Client(), "SEQ.NEXT invoice"), "-1")
	old.Stop()
	later := time.Date(time.Now().Year()+2, time.June, 1, 0, 0, 0, 0, time.UTC)
	node := testcluster.NewNode(t, "restored", testcluster.Options{})
	// The leading zero is not octal.
	testcluster.MustCLI(t, "restore", old.Dir, "--data", node.Dir, "--skip", "010", "--not-before", later.Format(time.RFC3339))
	client := node.Start().Client()
	expect(t, client, "SEQ.NEXT invoice", later.Format("2006")+"-12")
	mentions(t, do(t, client, "SNOWFLAKE.DECODE "+do(t, client, "SNOWFLAKE")), later.Format(time.DateOnly))

	// A clock that is behind the copy cannot tell what was issued since.
	node.Stop()
	failsInOneLine(t, restoreArgs(node.Dir, t.TempDir()), "the copy dates from "+later.Format(time.DateOnly), "--not-before")
}

func TestBadBackupsAndRestoresChangeNothing(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	expect(t, node.Client(), "SET orders 41", "OK")
	expect(t, node.Client(), "RAFT.SNAPSHOT", "OK")
	backup := filepath.Join(t.TempDir(), "incrd.backup")
	testcluster.MustCLI(t, "backup", backup, "--addr", node.Addr)
	whole := string(contentOf(t, backup))
	failsInOneLine(t, []string{"backup", backup, "--addr", node.Addr}, "exists", "another name")
	failsInOneLine(t, []string{"backup", filepath.Join(backup+"s", "1"), "--addr", node.Addr}, "cannot create")
	node.Stop()
	failsInOneLine(t, []string{"backup", backup + "2", "--addr", node.Addr}, "cannot talk to")
	if left, _ := os.ReadDir(filepath.Dir(backup)); len(left) != 1 || string(contentOf(t, backup)) != whole {
		t.Fatalf("failed backups changed their folder, which has %v", left)
	}

	parent := t.TempDir()
	dir := filepath.Join(parent, "var", "data")
	refused := func(args []string, parts ...string) {
		t.Helper()
		failsInOneLine(t, args, parts...)
		if left, _ := os.ReadDir(parent); len(left) > 0 {
			t.Fatalf("%v left %v behind", args, left)
		}
	}
	for _, size := range []int{0, 10, len(whole) / 2, len(whole) - 8, len(whole) - 1} {
		cut := fileWith(t, whole[:size])
		refused(restoreArgs(cut, dir), cut, "use another backup")
	}
	for _, at := range []int{0, 16, 25, len(whole) / 2, len(whole) - 1} {
		flipped := []byte(whole)
		flipped[at] ^= 4
		refused(restoreArgs(fileWith(t, string(flipped)), dir), "use another backup")
	}
	refused(restoreArgs(fileWith(t, whole+whole), dir), "more after its end")
	refused(restoreArgs(backup+"2", dir), "cannot read the source")
	refused(restoreArgs(t.TempDir(), dir), "not an incrd data folder")
	refused([]string{"restore", backup, "--data", dir}, "--skip N is required")
	refused([]string{"restore", backup, "--data", dir, "--skip=-1"}, "--skip N is required")

	before := folderDigest(t, node.Dir)
	failsInOneLine(t, restoreArgs(backup, node.Dir), "is not empty", "--data")
	failsInOneLine(t, restoreArgs(node.Dir, node.Dir), "is the source")
	if folderDigest(t, node.Dir) != before {
		t.Fatal("a refused restore changed the folder")
	}

	// The last copy of the data must never come with the advice to empty it.
	states, _ := filepath.Glob(filepath.Join(node.Dir, "snapshots", "*", "state.bin"))
	state := contentOf(t, states[0])
	state[len(state)/2] ^= 4
	succeeds(t, os.WriteFile(states[0], state, 0o600))
	refused(restoreArgs(node.Dir, dir), filepath.Join(node.Dir, "snapshots"), "another survivor's folder or a backup")
}

func TestInterruptedRestoreLeavesNothingThatStarts(t *testing.T) {
	t.Parallel()
	old := testcluster.Alone(t, testcluster.Options{})
	expect(t, old.Client(), "SET orders 41", "OK")
	backup := filepath.Join(t.TempDir(), "incrd.backup")
	testcluster.MustCLI(t, "backup", backup, "--addr", old.Addr)
	old.Kill()
	whole := contentOf(t, backup)

	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGKILL} {
		// A pipe without the backup's last byte holds the restore in mid-course.
		path := filepath.Join(t.TempDir(), "pipe")
		succeeds(t, syscall.Mkfifo(path, 0o600))
		node, log := testcluster.NewNode(t, "restored", testcluster.Options{}), new(testcluster.Log)
		restore := testcluster.Spawn(t, exec.Command(testcluster.Incrd(t), restoreArgs(path, node.Dir)...), log)
		var pipe *os.File
		testcluster.Eventually(t, "the restore to open its source", func() (err error) {
			pipe, err = os.OpenFile(path, os.O_WRONLY|syscall.O_NONBLOCK, 0)
			return err
		})
		_, err := pipe.Write(whole[:len(whole)-1])
		succeeds(t, err)
		if restore.Signal(signal); restore.Wait() == 0 {
			t.Fatalf("the restore succeeded after %v:\n%s", signal, log)
		}
		succeeds(t, pipe.Close())
		if signal == syscall.SIGINT {
			mentions(t, log.String(), "interrupted", "restore again")
		}

		refusesToStart(t, node, "a restore into "+node.Dir+" did not finish", "incrd restore")
		failsInOneLine(t, restoreArgs(node.Dir, t.TempDir()), "did not finish")
		// A rerun that fails must not leave an empty folder, which would start at 1.
		failsInOneLine(t, restoreArgs(fileWith(t, "no backup"), node.Dir), "use another backup")
		refusesToStart(t, node, "did not finish")
		testcluster.MustCLI(t, restoreArgs(backup, node.Dir)...)
		expect(t, node.Start().Client(), "INCR orders", strconv.Itoa(restoreSkip+42))
	}
}

// Backups travel, and counters jump, in parts.
func TestRestoreReachesEveryKeyOfALargeBackup(t *testing.T) {
	t.Parallel()
	const count = 17_000
	old := testcluster.Alone(t, unhurried)
	keys := make([]string, count)
	_, err := old.Client().Pipelined(t.Context(), func(pipe redis.Pipeliner) error {
		for i := range keys {
			keys[i] = "a key that is long enough to fill megabytes " + strconv.Itoa(i)
			pipe.Set(t.Context(), keys[i], i, 0)
		}
		return nil
	})
	succeeds(t, err)
	backup := filepath.Join(t.TempDir(), "incrd.backup")
	testcluster.MustCLI(t, "backup", backup, "--addr", old.Addr)
	old.Kill()
	if size := len(contentOf(t, backup)); size <= 1<<20 {
		t.Fatalf("the backup fits in one part: %d bytes", size)
	}
	node := testcluster.NewNode(t, "restored", unhurried)
	testcluster.MustCLI(t, restoreArgs(backup, node.Dir)...)
	values, err := node.Start().Client().MGet(t.Context(), keys...).Result()
	succeeds(t, err)
	for i, value := range values {
		if value != strconv.Itoa(i+restoreSkip) {
			t.Fatalf("%q is %v", keys[i], value)
		}
	}
}
