package e2e

import (
	"bytes"
	"encoding/binary"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

var writeFixtures = flag.Bool("format.write", false, "write the fixtures of the current data format, if it has none")

// The fixtures' own time is set far ahead. A store's time never moves back, so
// their ONCE record stays young and their date stays the same.
const (
	fixtureTime       = "2070-01-01T00:00:00Z"
	afterFixtureTime  = "2070-01-01T01:00:00Z"
	fixtureExpiryUnix = 4102444800 // 2100
)

func fixtureDir(format int) string { return filepath.Join("testdata", "format"+strconv.Itoa(format)) }

func writeFormatFixtures(t *testing.T, dir string) {
	seed := testcluster.Alone(t, testcluster.Options{})
	expect(t, seed.Client(), "DBSIZE", "0")
	seed.Stop()
	node := testcluster.NewNode(t, "fixture", testcluster.Options{})
	testcluster.MustCLI(t, "restore", seed.Dir, "--data", node.Dir, "--skip", "0", "--not-before", fixtureTime)
	client := node.Start().Client()
	// Everything is there twice: once in the snapshot, and once in the log after it.
	for _, part := range []string{"snapshot", "log"} {
		for _, step := range [][2]string{
			{"SEQ.RULE SET %:* MODE gapless", "OK"},
			{"SEQ.RULE SET %:odd INCREMENT 2 OFFSET 1 START 101 MAX 9999 PROTECT yes", "OK"},
			{"SEQ.RULE SET %:dated FORMAT INV-{yyyy}{mm}{dd}-{n:4} ZONE America/New_York", "OK"},
			{"SET %:plain 41", "OK"},
			{"SET %:expiring 7 EXAT " + strconv.Itoa(fixtureExpiryUnix), "OK"},
			{"INCR %:odd", "101"},
			{"SEQ.NEXT %:dated", "INV-20691231-0001"},
			{"SEQ.NEXT %:once ONCE request", "1"},
			{"SEQ.RANGE %-lent 10", "[1 10 1]"},
			{"INCR %-ordered", "1"},
			{"SEQ.TOKEN ADD %-token %:*", "OK"},
			{"SNOWFLAKE.CREATE %:flakes LAYOUT twitter WORKER " + strconv.Itoa(len(part)), "OK"},
		} {
			expect(t, client, strings.ReplaceAll(step[0], "%", part), step[1])
		}
		expect(t, client, "SET "+part+":last-flake "+do(t, client, "SNOWFLAKE "+part+":flakes"), "OK")
		if part == "snapshot" {
			expect(t, client, "RAFT.SNAPSHOT", "OK")
		}
	}
	succeeds(t, os.MkdirAll(dir, 0o750))
	testcluster.MustCLI(t, "backup", filepath.Join(dir, "backup"), "--addr", node.Addr)
	node.Stop()
	archive, err := filepath.Abs(filepath.Join(dir, "data.tar.gz"))
	succeeds(t, err)
	outputIn(t, node.Dir, nil, "tar", "--owner=0", "--group=0", "--numeric-owner", "-czf", archive, ".")
}

// holdsTheFixture checks all that writeFormatFixtures wrote, after counters have jumped by skip.
func holdsTheFixture(t *testing.T, node *testcluster.Node, skip int) {
	t.Helper()
	client := node.Start().Client()
	expect(t, client, "DBSIZE", "16")
	for _, part := range []string{"snapshot", "log"} {
		expect(t, client, "INCR "+part+":plain", strconv.Itoa(42+skip))
		expect(t, client, "INCR "+part+":odd", strconv.Itoa(103+skip))
		mentions(t, do(t, client, "DEL "+part+":odd"), "protected")
		expect(t, client, "GET "+part+":expiring", strconv.Itoa(7+skip))
		// A restore stops the clock of a time to live, for the hour since the copy.
		if late := number(t, client, "EXPIRETIME "+part+":expiring") - fixtureExpiryUnix; late < 0 || late > 3600 || skip == 0 && late != 0 {
			t.Errorf("%s:expiring expires %d s late", part, late)
		}
		expect(t, client, "SEQ.NEXT "+part+":dated", fmt.Sprintf("INV-20691231-%04d", 2+skip))
		expect(t, client, "SEQ.NEXT "+part+":once ONCE request", "1")
		expect(t, client, "SEQ.NEXT "+part+":once ONCE another", strconv.Itoa(2+skip))
		mentions(t, do(t, client, "DEL "+part+"-lent"), "lent ranges")
		highestIDs{"INCR " + part + "-ordered": int64(1 + skip)}.rise(t, client, "INCR "+part+"-ordered")

		holder := clientWith(t, node.Addr, part+"-token", nil)
		mentions(t, do(t, holder, "INCR other"), "NOPERM")
		flake := number(t, holder, "SNOWFLAKE "+part+":flakes")
		if last := number(t, holder, "GET "+part+":last-flake") - int64(skip); flake <= last || flake>>12&1023 != int64(len(part)) {
			t.Errorf("%s:flakes gave %d after %d", part, flake, last)
		}
	}
	node.Stop()
}

func TestEveryFormatOpensWhole(t *testing.T) {
	t.Parallel()
	if _, err := os.Stat(fixtureDir(int(fsm.Format1))); err != nil && *writeFixtures {
		writeFormatFixtures(t, fixtureDir(int(fsm.Format1)))
	} else if err != nil {
		t.Fatalf("format %d has no fixtures; see testdata/README.md", int(fsm.Format1))
	}
	for format := 1; format <= int(fsm.Format1); format++ {
		newNode := func() *testcluster.Node {
			return testcluster.NewNode(t, "fixture", testcluster.Options{Password: "password"})
		}
		unpacked := func() *testcluster.Node {
			node := newNode()
			succeeds(t, os.Mkdir(node.Dir, 0o700))
			outputIn(t, fixtureDir(format), nil, "tar", "-xzf", "data.tar.gz", "-C", node.Dir)
			return node
		}
		node := unpacked()
		holdsTheFixture(t, node, 0)
		if strings.Contains(node.Log.String(), "level=WARN") {
			t.Errorf("format %d did not open as it is:\n%s", format, node.Log)
		}
		// Without the counter file, the snapshot and the log are read instead.
		node = unpacked()
		succeeds(t, os.Remove(filepath.Join(node.Dir, "counters.db")))
		holdsTheFixture(t, node, 0)

		for _, source := range []string{filepath.Join(fixtureDir(format), "backup"), unpacked().Dir} {
			node = newNode()
			testcluster.MustCLI(t, "restore", source, "--data", node.Dir, "--skip", "1000", "--not-before", afterFixtureTime)
			holdsTheFixture(t, node, 1000)
		}
	}
}

func TestNewerFormatIsRefusedAndLeftAlone(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	expect(t, node.Client(), "INCR orders", "1")
	node.Stop()
	identity := filepath.Join(node.Dir, "identity")
	line, _, _ := bytes.Cut(contentOf(t, identity), []byte("\n"))
	line = bytes.Replace(line, fmt.Appendf(nil, `"format":%d`, fsm.Newest()), fmt.Appendf(nil, `"format":%d`, fsm.Newest()+1), 1)
	succeeds(t, os.WriteFile(identity, fmt.Appendf(line, "\n%08x\n", codec.Sum(0, line)), 0o600))
	newer := fmt.Sprintf("it has format %d and this release reads up to %d; run a newer incrd", fsm.Newest()+1, fsm.Newest())

	before := folderDigest(t, node.Dir)
	failsInOneLine(t, node.Args(), identity, newer)
	failsInOneLine(t, restoreArgs(node.Dir, t.TempDir()), identity, newer)
	if folderDigest(t, node.Dir) != before {
		t.Fatal("the folder was changed")
	}
	// A backup's first block starts with its format.
	block := codec.Seal(0, append(binary.BigEndian.AppendUint32(nil, 1), byte(fsm.Newest()+1)))
	failsInOneLine(t, restoreArgs(fileWith(t, "incrd snapshot\n"+string(block)), t.TempDir()), newer)
}
