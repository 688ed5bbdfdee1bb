package backups

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/raftnode"
)

const (
	every     = time.Minute
	clusterID = "c1"
)

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wholeBackup(t *testing.T) []byte {
	store := fsm.InMemory(fsm.FormatLimits)
	snapshot := store.Snapshot()
	defer snapshot.Release()
	var content bytes.Buffer
	succeeds(t, snapshot.Encode(&content))
	return content.Bytes()
}

func sectionOf(content []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content)))
}

// A fault is what a faultyFolder does wrong.
type fault int32

const (
	healthy fault = iota
	refusing
	corrupting
	breakingOff // its reads fail half-way
	slow        // a Put takes half of every
	hanging     // a Put outlasts any context
)

// A faultyFolder is a real folder with a fault.
type faultyFolder struct {
	folder
	fault, puts atomic.Int32
	unhang      chan struct{}
}

func newFolder(t *testing.T) *faultyFolder {
	f := &faultyFolder{folder: folder(filepath.Join(t.TempDir(), "backups")), unhang: make(chan struct{})}
	t.Cleanup(func() {
		close(f.unhang)
		synctest.Wait()
	})
	return f
}

func (f *faultyFolder) become(to fault) { f.fault.Store(int32(to)) }

func (f *faultyFolder) Put(ctx context.Context, name string, content *io.SectionReader) error {
	f.puts.Add(1)
	switch fault(f.fault.Load()) {
	case refusing:
		return os.ErrPermission
	case corrupting:
		content = io.NewSectionReader(content, 0, content.Size()-1)
	case slow:
		time.Sleep(every / 2)
	case hanging:
		<-f.unhang
		return os.ErrClosed
	}
	return f.folder.Put(ctx, name, content)
}

func (f *faultyFolder) Open(ctx context.Context, name string) (io.ReadCloser, int64, error) {
	if fault(f.fault.Load()) == breakingOff {
		return io.NopCloser(io.MultiReader(strings.NewReader("incrd"), iotest.ErrReader(io.ErrUnexpectedEOF))), 0, nil
	}
	return f.folder.Open(ctx, name)
}

// A cluster is schedulers that hear of each other at once. It must be made in a synctest bubble.
type cluster struct {
	t       *testing.T
	began   time.Time
	content []byte

	mu     sync.Mutex // guards all below
	nodes  []*node
	leader int
	ahead  time.Duration // of the clocks
}

type node struct {
	*cluster
	*Scheduler
	index int
	stop  func()
}

// start runs a node on each store. The first leads.
func start(t *testing.T, keep int, stores ...Store) *cluster {
	c := &cluster{t: t, began: time.Now(), content: wholeBackup(t)}
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, store := range stores {
		ctx, cancel := context.WithCancel(t.Context())
		var running sync.WaitGroup
		n := &node{c, NewScheduler(Config{store, every, keep, slog.New(slog.NewTextHandler(t.Output(), nil))}), i, func() {
			cancel()
			running.Wait()
		}}
		c.nodes = append(c.nodes, n)
		running.Go(func() { n.Run(ctx, n) })
		t.Cleanup(n.stop)
	}
	return c
}

func (n *node) Status() raftnode.Status {
	n.mu.Lock()
	defer n.mu.Unlock()
	status := raftnode.Status{Cluster: clusterID, Node: strconv.Itoa(n.index), Role: raftnode.RoleFollower}
	if n.leader == n.index {
		status.Role = raftnode.RoleLeader
	}
	for i, other := range n.nodes {
		status.Members = append(status.Members, raftnode.MemberStatus{Member: raftnode.Member{ID: strconv.Itoa(i)}, Backups: other.State()})
	}
	return status
}

func (n *node) FreshStatus() raftnode.Status { return n.Status() }

func (n *node) Now() pipeline.Instant {
	n.mu.Lock()
	defer n.mu.Unlock()
	return pipeline.Instant{UnixMs: time.Now().Add(n.ahead).UnixMilli()}
}

func (n *node) BackupIfRoom(context.Context) (*io.SectionReader, func(), error) {
	return sectionOf(n.content), func() {}, nil
}

func (c *cluster) change(edit func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	edit()
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// flap moves leadership on every seven seconds.
func (c *cluster) flap(d time.Duration) {
	for end := time.Now().Add(d); time.Now().Before(end); pass(min(7*time.Second, time.Until(end))) {
		c.change(func() { c.leader = (c.leader + 1) % len(c.nodes) })
	}
}

// nameAt is that of a backup made some time after the start.
func (c *cluster) nameAt(d time.Duration) string {
	return backupID{clusterID, c.began.Add(d).Unix()}.name()
}

// holds requires that the folders together have exactly the backups of these times since the start.
func (c *cluster) holds(folders []*faultyFolder, times ...time.Duration) {
	c.t.Helper()
	var got, want []string
	for _, f := range folders {
		succeeds(c.t, f.List(c.t.Context(), "", func(name string) { got = append(got, name) }))
	}
	for _, d := range times {
		want = append(want, c.nameAt(d))
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		c.t.Fatalf("the backups are\n%q, want\n%q", got, want)
	}
}

func (c *cluster) lastIsAt(d time.Duration) {
	c.t.Helper()
	for _, n := range c.nodes {
		if last := time.UnixMilli(n.State().LastMs).Sub(c.began); last != d {
			c.t.Fatalf("node %d takes the last success for %v, want %v", n.index, last, d)
		}
	}
}

func only(f *faultyFolder) []*faultyFolder { return []*faultyFolder{f} }

func TestFailoversNeitherDoubleNorStarveBackups(t *testing.T) {
	for name, tc := range map[string]struct {
		shared bool
		fault  fault
	}{"one store": {true, healthy}, "a folder on each node": {false, healthy}, "slower than the failovers": {true, slow}} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				folders := []*faultyFolder{newFolder(t), newFolder(t), newFolder(t)}
				folders[0].become(tc.fault)
				stores := []Store{folders[0], folders[1], folders[2]}
				if tc.shared {
					stores = []Store{folders[0], folders[0], folders[0]}
				}
				c := start(t, 0, stores...)
				pass(time.Second)
				c.flap(3*every + 45*time.Second)
				c.holds(folders, 0, every, 2*every, 3*every)
				c.lastIsAt(3 * every)
			})
		})
	}
}

func TestARestartOfAllNodesKeepsTheSchedule(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFolder(t)
		first := start(t, 0, f)
		pass(every / 2)
		first.nodes[0].stop()
		second := start(t, 0, f, f)
		second.began = first.began
		pass(time.Second)
		second.lastIsAt(0)
		pass(every)
		second.holds(only(f), 0, every)
	})
}

func TestRetentionDeletesOnlyThisClustersOlderBackups(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFolder(t)
		long := time.Now().Add(-time.Hour).Unix()
		own := backupID{clusterID, long}.name()
		others := []string{
			backupID{"c2", long}.name(), backupID{clusterID + "0", long}.name(), backupID{clusterID, time.Now().AddDate(1, 0, 0).Unix()}.name(),
			own + ".kept", "x" + own, strings.TrimSuffix(own, nameSuffix), clusterPrefix(clusterID) + "before-the-upgrade.backup",
		}
		for _, name := range append(others, own) {
			succeeds(t, f.Put(t.Context(), name, sectionOf(nil)))
		}
		c := start(t, 2, f)
		pass(3*every + time.Second)
		for _, name := range others {
			succeeds(t, os.Remove(f.path(name)))
		}
		c.holds(only(f), 2*every, 3*every)
	})
}

func TestAFailingStoreCostsNoGoodBackup(t *testing.T) {
	for name, fault := range map[string]fault{"refusing": refusing, "corrupting": corrupting} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFolder(t)
				c := start(t, 1, f)
				pass(time.Second)
				f.become(fault)
				pass(10 * every)
				c.holds(only(f), 0)
				c.lastIsAt(0)
				// After 5, 10, 20 and 40 s, and then once in each interval.
				if failures := c.nodes[0].Failures(); failures != 12 {
					t.Errorf("it failed %d times", failures)
				}
				f.become(healthy)
				pass(every)
				c.holds(only(f), 10*every+15*time.Second)
			})
		})
	}
}

func TestABackupThatCannotBeReadBackCountsOnceItCan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFolder(t)
		c := start(t, 1, f)
		pass(time.Second)
		f.become(breakingOff)
		pass(every + 20*time.Second)
		c.holds(only(f), 0, every)
		c.lastIsAt(0)
		f.become(healthy)
		pass(20 * time.Second)
		c.holds(only(f), every)
		c.lastIsAt(every)
	})
}

func TestADamagedBackupOfAnotherLeaderIsReplaced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFolder(t)
		succeeds(t, f.Put(t.Context(), backupID{clusterID, time.Now().Unix() - 1}.name(), sectionOf(wholeBackup(t)[:20])))
		c := start(t, 5, f)
		pass(time.Second)
		c.holds(only(f), 0)
		c.lastIsAt(0)
	})
}

func TestAHangingStoreHoldsUpNeitherTheNextLeaderNorAStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		hung, good := newFolder(t), newFolder(t)
		hung.become(hanging)
		c := start(t, 0, hung, good)
		pass(10 * every)
		if puts, failures := hung.puts.Load(), c.nodes[0].Failures(); puts != 1 || failures < 5 {
			t.Fatalf("%d calls hang after %d failures", puts, failures)
		}
		c.change(func() { c.leader = 1 })
		pass(shortestTimeout + time.Second)
		if good.puts.Load() == 0 {
			t.Fatal("the next leader made no backup")
		}

		good.become(hanging)
		pass(every)
		stopped := time.Now()
		c.nodes[1].stop()
		if waited := time.Since(stopped); waited > 0 || good.puts.Load() < 2 {
			t.Fatalf("the stop took %v, after %d calls", waited, good.puts.Load())
		}
	})
}

func TestABackupFromAClockThatWasAheadReplacesNoNewerOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFolder(t)
		succeeds(t, f.Put(t.Context(), backupID{clusterID, time.Now().Add(every + every/2).Unix()}.name(), sectionOf(wholeBackup(t))))
		c := start(t, 1, f)
		pass(2*every + time.Second)
		c.holds(only(f), 2*every)
		c.lastIsAt(2 * every)
	})
}

func TestAClockThatWasAheadStarvesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const year = 365 * 24 * time.Hour
		f := newFolder(t)
		c := start(t, 1, f, f)
		pass(time.Second)
		c.change(func() { c.ahead = year })
		pass(time.Second)
		c.change(func() { c.ahead = 0 })
		pass(every + time.Second)
		c.holds(only(f), every+2*time.Second, year+time.Second)
		c.lastIsAt(every + 2*time.Second)
	})
}
