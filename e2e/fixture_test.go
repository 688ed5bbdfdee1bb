package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/rule/serial"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

const (
	fixtureZone       = "America/New_York"
	fixtureExpiryUnix = 4102444800 // 2100
	fixtureSkip       = 1000
)

// A fixture is a lone node's folder and backup, with all that a format can store.
// Everything is there twice: once in the snapshot, if any, and once in the log after it.
type fixture struct {
	format         dataformat.Version
	folder, backup string
	// sited means that it is the fixture of a cluster with a site, which has only what a site changes.
	sited bool
	// day is the date of its dated serials.
	day          string
	fiscalYear   fiscalYear
	restoreFlags []string
	// writer is the node that owns the folder of a fresh fixture.
	writer *testcluster.Node
	// skipsByRaising means that a restore has held its gapless keys, and a raise has made their jump.
	skipsByRaising bool
	// laterLayout means that its reader does not know the layout of its counters.db, and so rebuilds that file as damaged.
	laterLayout bool
}

var (
	fixtureParts = []string{"snapshot", "log"}
	// guarded has the password without which tokens restrict nobody.
	guarded = testcluster.Options{Password: "password"}
)

type snapshotting bool

const (
	withSnapshot    snapshotting = true
	withoutSnapshot snapshotting = false
)

// write fills a running node, and takes its backup.
func (f fixture) write(t *testing.T, node *testcluster.Node, snapshot snapshotting) {
	t.Helper()
	if f.format >= dataformat.V2 && !f.sited {
		configure(t, node.Client(), "SEQ.RULE SET flushed REWIND allow", "SET flushed 1", "FLUSHALL", "SEQ.FLOOR 0")
	}
	for _, part := range fixtureParts {
		if f.sited {
			writeSite(t, node, part)
		} else {
			f.writePart(t, node, part)
		}
		if part == "snapshot" && snapshot {
			expect(t, node.Client(), "RAFT.SNAPSHOT", "OK")
			if f.format >= dataformat.V3 { // only a stop is sure to put this part into counters.db
				node.Stop()
				node.Start()
			}
		}
	}
	testcluster.MustCLIOf(t, node.Binary, "backup", f.backup, "--addr", node.Addr)
}

func (f fixture) writePart(t *testing.T, node *testcluster.Node, part string) {
	t.Helper()
	client := node.Client()
	steps := [][2]string{
		{"SEQ.RULE SET %:* MODE gapless", "OK"},
		{"SEQ.RULE SET %:odd MODE gapless INCREMENT 2 OFFSET 1 START 101 MAX 9999 PROTECT yes", "OK"},
		{"SEQ.RULE SET %:dated FORMAT INV-{yyyy}{mm}{dd}-{n:4} ZONE " + fixtureZone, "OK"},
		{"SET %:plain 41", "OK"},
		{"SET %:expiring 7 EXAT " + strconv.Itoa(fixtureExpiryUnix), "OK"},
		{"INCR %:odd", "101"},
		{"SEQ.NEXT %:once ONCE request", "1"},
		{"SEQ.RANGE %-lent 10", "[1 10 1]"},
		{"INCR %-ordered", "1"},
		{"SEQ.TOKEN ADD %-token %:*", "OK"},
		{"SNOWFLAKE.CREATE %:flakes LAYOUT twitter WORKER " + strconv.Itoa(len(part)), "OK"},
	}
	if f.format >= dataformat.V2 {
		steps = append(steps, [][2]string{
			{"SEQ.RULE SET %:strict CREATE strict", "OK"},
			{"SEQ.RULE SET %-*-infix START 5", "OK"},
			{"SEQ.RULE SET %-* MAX 9999 CASCADE", "OK"},
			{"SEQ.TOKEN ADD %-token %-*-infix", "OK"},
			{"SEQ.TOKEN ADD %-writer %:* NAME % ACCESS write", "OK"},
			{"SEQ.TOKEN ADD %-revoked %:* NAME %-gone", "OK"},
			{"SEQ.TOKEN REVOKE %-gone", "1"},
			{"MSET %:plain 41 %:odd 101", "OK"},
			{"SET %:plain 41 IFEQ 41", "OK"},
			{"INCREX %:plain BYINT 5 UBOUND 41 SATURATE", "[41 0]"},
			{"SEQ.RULE SET %-ordered MODE local STEP 10", "OK"},
			{"INCR %-ordered", "2"},
			{"SEQ.RAISE %-ordered 5", "12"},
		}...)
	}
	expectIn(t, client, part, steps)
	f.isSerial(t, do(t, client, "SEQ.NEXT "+part+":dated"), 1)
	if f.format >= dataformat.V2 {
		f.writeFormat2(t, node, part)
	}
	expect(t, client, "SET "+part+":last-flake "+do(t, client, "SNOWFLAKE "+part+":flakes"), "OK")
	if f.format >= dataformat.V3 {
		f.writeFormat3(t, node, part)
	}
}

// isHeldBy checks all that write wrote, after counters have jumped by skip. It changes them.
func (f fixture) isHeldBy(t *testing.T, node *testcluster.Node, skip int) {
	t.Helper()
	if f.sited {
		for _, part := range fixtureParts {
			holdsSite(t, node, part, skip)
		}
		return
	}
	client := node.Client()
	expect(t, client, "DBSIZE", map[dataformat.Version]string{dataformat.V1: "16", dataformat.V2: "34", dataformat.V3: "58"}[f.format])
	for _, part := range fixtureParts {
		expect(t, client, "INCR "+part+":plain", strconv.Itoa(42+skip))
		expect(t, client, "INCR "+part+":odd", strconv.Itoa(103+skip))
		mentions(t, do(t, client, "DEL "+part+":odd"), "protected")
		expect(t, client, "GET "+part+":expiring", strconv.Itoa(7+skip))
		// A restore stops the clock of a time to live, for up to an hour since the copy.
		if late := number(t, client, "EXPIRETIME "+part+":expiring") - fixtureExpiryUnix; late < 0 || late > 3600 || skip == 0 && late != 0 {
			t.Errorf("%s:expiring expires %d s late", part, late)
		}
		f.isSerial(t, do(t, client, "SEQ.NEXT "+part+":dated"), 2+skip)
		expect(t, client, "SEQ.NEXT "+part+":once ONCE another", strconv.Itoa(2+skip))
		expect(t, client, "SEQ.NEXT "+part+":once ONCE request", "1")
		mentions(t, do(t, client, "DEL "+part+"-lent"), "lent ranges")
		highestIDs{"INCR " + part + "-ordered": int64(1 + skip)}.rise(t, client, "INCR "+part+"-ordered")

		holder := clientWith(t, node.Addr, part+"-token", nil)
		mentions(t, do(t, holder, "INCR other"), "NOPERM")
		flake := number(t, holder, "SNOWFLAKE "+part+":flakes")
		if last := number(t, holder, "GET "+part+":last-flake") - int64(skip); flake <= last || flake>>12&1023 != int64(len(part)) {
			t.Errorf("%s:flakes gave %d after %d", part, flake, last)
		}
		if f.format >= dataformat.V2 {
			expect(t, clientWith(t, node.Addr, part+"-writer", nil), "PERSIST "+part+":plain", "0")
			expect(t, client, "SEQ.TOKEN REVOKE "+part+"-gone", "0")
			expect(t, client, "SEQ.TOKEN REVOKE "+part, "1")
			mentions(t, do(t, client, "SET "+part+":strict 1"), " no such counter")
			mentions(t, do(t, holder, "INCRBY "+part+"-1-infix 9996"), "would pass its MAX of 9999")
			mentions(t, do(t, client, "SEQ.INFO "+part+"-ordered"), "lent:yes lent_to_clients:no")
			f.holdsFormat2(t, node, part, skip)
		}
		if f.format >= dataformat.V3 {
			f.holdsFormat3(t, node, part, skip)
		}
	}
}

// expectIn runs pairs of a command and its reply, in both of which % stands for a part.
func expectIn(t *testing.T, client *redis.Client, part string, steps [][2]string) {
	t.Helper()
	for _, step := range steps {
		expect(t, client, strings.ReplaceAll(step[0], "%", part), strings.ReplaceAll(step[1], "%", part))
	}
}

// mentionsIn is expectIn for a piece of each reply.
func mentionsIn(t *testing.T, client *redis.Client, part string, steps [][2]string) {
	t.Helper()
	for _, step := range steps {
		mentions(t, do(t, client, strings.ReplaceAll(step[0], "%", part)), strings.ReplaceAll(step[1], "%", part))
	}
}

// isSerial requires the nth serial of the fixture's day, or any of today if midnight has passed since.
func (f fixture) isSerial(t *testing.T, got string, n int) {
	t.Helper()
	if today := dayInFixtureZone(t); today > f.day && strings.HasPrefix(got, "INV-"+today) {
		return
	}
	if want := fmt.Sprintf("INV-%s-%04d", f.day, n); got != want {
		t.Fatalf("got the serial %q, want %q", got, want)
	}
}

func dayInFixtureZone(t *testing.T) string {
	zone, err := serial.LoadZone(fixtureZone)
	succeeds(t, err)
	return time.Now().In(zone).Format("20060102")
}

// copiedFor prepares a node on a copy of the folder.
func (f fixture) copiedFor(t *testing.T, r release) *testcluster.Node {
	t.Helper()
	node := testcluster.NewNode(t, "fixture", r.with(guarded))
	copyFolder(t, f.folder, node.Dir)
	return node
}

// restoredFor prepares a node from the folder or the backup.
func (f fixture) restoredFor(t *testing.T, r release, source string) *testcluster.Node {
	t.Helper()
	node := testcluster.NewNode(t, "fixture", r.with(guarded))
	args := []string{"restore", source, "--data", node.Dir, "--skip", strconv.Itoa(fixtureSkip)}
	testcluster.MustCLIOf(t, r.binary, append(args, f.restoreFlags...)...)
	return node
}

func copyFolder(t *testing.T, from, to string) {
	t.Helper()
	succeeds(t, os.Mkdir(to, 0o700))
	succeeds(t, os.CopyFS(to, os.DirFS(from)))
}

// opensWhole requires a release to find everything, by each way into the fixture.
func (f fixture) opensWhole(t *testing.T, r release) {
	way := func(name string, open func(t *testing.T)) {
		t.Run(name, func(t *testing.T) { t.Parallel(); open(t) })
	}
	// Without the counter file, the snapshot and the log are read instead.
	withoutCounters := func(t *testing.T, node *testcluster.Node) *testcluster.Node {
		succeeds(t, os.Remove(filepath.Join(node.Dir, "counters.db")))
		return node
	}
	way("as it is", func(t *testing.T) {
		node := f.copiedFor(t, r)
		node.Flags = append(node.Flags, fewClients...)
		f.isHeldBy(t, node.Start(), 0)
		node.Stop()
		for line := range strings.Lines(node.Log.String()) {
			// isHeldBy sends some commands that must be refused. A stored fixture's time is far
			// ahead on purpose, which a node rightly reports once it has led for a second.
			expected := strings.Contains(line, `msg="a command was refused`) ||
				f.laterLayout && strings.Contains(line, `counters.db cause="damaged: a bucket is missing"`) ||
				f.day == fixtureDay && strings.Contains(line, `msg="the store's time is ahead`)
			if strings.Contains(line, "level=WARN") && !expected {
				t.Errorf("it opened with a warning: %s", line)
			}
		}
	})
	way("without counters.db", func(t *testing.T) {
		f.isHeldBy(t, withoutCounters(t, f.copiedFor(t, r)).Start(), 0)
	})
	if f.format < r.announces {
		way("from a log of both formats", func(t *testing.T) {
			node := f.copiedFor(t, r).Start()
			awaitFormat(r.announces, node)
			node.Kill()
			f.isHeldBy(t, withoutCounters(t, node).Start(), 0)
		})
	}
	for name, source := range map[string]string{"restored from the folder": f.folder, "restored from the backup": f.backup} {
		way(name, func(t *testing.T) {
			node, restored := f.restoredFor(t, r, source).Start(), f
			if r.announces >= dataformat.V3 {
				restored.skipsByRaising = true
				raiseHeldKeys(t, node)
			}
			restored.isHeldBy(t, node, fixtureSkip)
		})
	}
}

// raiseHeldKeys requires a restore to have held every gapless key. It then takes each as far as the other keys have jumped.
func raiseHeldKeys(t *testing.T, node *testcluster.Node) {
	t.Helper()
	client := node.Client()
	keys, err := client.Keys(t.Context(), "*:*").Result()
	succeeds(t, err)
	for _, key := range keys {
		if !strings.HasSuffix(key, ":paused") {
			mentions(t, do(t, client, "SEQ.NEXT "+key), "REFUSED "+key+" is held")
		}
		raised := strconv.FormatInt(number(t, client, "GET "+key)+fixtureSkip, 10)
		expect(t, client, "SEQ.RAISE "+key+" "+raised, raised)
	}
}
