package members

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/raftnode/internal/consensus"
	"github.com/incrd/incrd/raftnode/internal/fencing"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

const (
	probeTimeout = 600 * time.Millisecond
	// commitIndex is where every fake log ends. A node's lag counts back from it.
	commitIndex = 10_000
)

var (
	errDown     = errors.New("connection refused")
	errInjected = errors.New("injected failure")
)

// A fakeCluster runs real rosters and managers on fake folders, a fake network and
// a fake Raft, which commits at once to a log that all share. It must be made in a
// synctest bubble.
//
// It records each effect as an event, such as "a bars c" or "b binds". A request, such
// as "a asks c:1 to claim", is not recorded but can be intercepted. The fakes
// keep none of the package's rules themselves, so a test sees when one is broken.
type fakeCluster struct {
	t *testing.T

	mu      sync.Mutex // guards all below, and the state of every node
	nodes   []*fakeNode
	id      string // set by the bootstrap
	members consensus.Configuration
	barred  map[string]bool
	format  dataformat.Version
	leader  string // a node ID
	term    uint64
	events  []string
	// intercept sees each event that can fail before it happens, and may fail it.
	intercept func(event string) error
}

// A fakeNode is the Data, Replica, Peers, Raft and Leadership of one Manager.
type fakeNode struct {
	peer.Member
	c       *fakeCluster
	views   *consensus.Views
	fencer  *fencing.Fencer
	history *memoryFile[fencing.IncarnationHistory]
	roster  *Roster
	manager *Manager

	cluster    string
	founders   []peer.Member
	down       bool   // it can neither ask nor be asked
	lag        uint64 // in log entries
	standDowns int    // while above 0, it does not serve
	disk       consensus.Disk
	// windUp is how long it takes to stand down.
	windUp time.Duration
}

func newFakeCluster(t *testing.T) *fakeCluster {
	return &fakeCluster{t: t, barred: map[string]bool{}, format: dataformat.Newest(), intercept: func(string) error { return nil }}
}

// threeBlank returns nodes named a, b and c, each with all three in its --join.
func threeBlank(t *testing.T) (fc *fakeCluster, a, b, c *fakeNode) {
	fc = newFakeCluster(t)
	return fc, fc.add("a"), fc.add("b"), fc.add("c")
}

// threeVoters returns a founded cluster that a leads, without any events so far.
func threeVoters(t *testing.T) (fc *fakeCluster, a, b, c *fakeNode) {
	fc, a, b, c = threeBlank(t)
	succeeds(t, a.manager.Init(t.Context(), site.None))
	fc.takeEvents()
	return fc, a, b, c
}

// add makes a blank node, which answers requests. It acts by itself only after reconcile.
func (c *fakeCluster) add(name string, adjust ...func(*Config)) *fakeNode {
	n := &fakeNode{c: c, views: consensus.NewViews()}
	log := slog.New(slog.NewTextHandler(c.t.Output(), nil)).With("on", name)
	cfg := Config{
		Self: peer.Member{ID: "id-" + name, Name: name, Peer: name + ":1"}, Join: []string{"a:1", "b:1", "c:1"},
		Issued: func() uint64 { return 0 }, Backups: func() peer.BackupState { return peer.BackupState{} },
		Disk: func() peer.DiskState { return peer.DiskState{} },
		Data: n, Dir: name + "-data", Retired: c.isBarred,
		Replica: n, Views: n.views, Peers: n, Addresses: new(peer.AddressBook), Clock: NewClock(time.Now, log),
		ProbeTimeout: probeTimeout, LeaderWait: 3 * time.Second, Log: log,
	}
	for _, f := range adjust {
		f(&cfg)
	}
	n.Member = cfg.Self
	n.beginIncarnation(fencing.IncarnationHistory{})
	n.fencer.Enter(peer.Running)
	cfg.Fencer = n.fencer
	n.roster = NewRoster(cfg)
	n.manager = NewManager(n.roster, n, n)
	c.change(func() { c.nodes = append(c.nodes, n) })
	return n
}

// change edits the state of the cluster or its nodes, and brings their views up to date.
func (c *fakeCluster) change(edit func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	edit()
	for _, n := range c.nodes {
		if n.replicates() {
			n.views.SetLeader(c.leader, c.term)
		}
		if n.ID == c.leader && n.standDowns == 0 {
			n.views.SetService(fakeTenure{n, c.term})
		} else {
			n.views.SetService(nil)
		}
	}
}

func read[T any](c *fakeCluster, get func() T) T {
	c.mu.Lock()
	defer c.mu.Unlock()
	return get()
}

// onEvent replaces intercept.
func (c *fakeCluster) onEvent(f func(event string) error) { c.change(func() { c.intercept = f }) }

// fail makes one event fail from now on, and no other.
func (c *fakeCluster) fail(event string) {
	c.onEvent(func(e string) error {
		if e == event {
			return errInjected
		}
		return nil
	})
}

// pass lets the nodes run for a while.
func (c *fakeCluster) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (c *fakeCluster) takeEvents() (events []string) {
	c.change(func() { events, c.events = c.events, nil })
	return events
}

// expect checks that exactly these events have happened since the last check, in order.
func (c *fakeCluster) expect(want ...string) {
	c.t.Helper()
	got := c.takeEvents()
	if !slices.Equal(got, want) {
		c.t.Fatalf("events:\n got %q\nwant %q", got, want)
	}
}

func (c *fakeCluster) isBarred(id string) bool { return read(c, func() bool { return c.barred[id] }) }

// label names a node in events: by its ID, since two may share a name.
func label(id string) string { return strings.TrimPrefix(id, "id-") }

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func failsWith(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error with %q", err, text)
	}
}

// isRefused is failsWith for an error that nobody will retry.
func isRefused(t *testing.T, err error, text string) {
	t.Helper()
	failsWith(t, err, text)
	if !peer.IsRefusal(err) {
		t.Fatalf("%q is not a refusal", err)
	}
}

// reconcile runs the node's loop until the test ends. The channel gets its result.
func (n *fakeNode) reconcile() <-chan error {
	result := make(chan error, 1)
	go func() { result <- n.manager.Reconcile(n.c.t.Context(), func() {}) }()
	return result
}

func (n *fakeNode) setDown(down bool) { n.c.change(func() { n.down = down }) }

func (n *fakeNode) setLag(entries uint64) { n.c.change(func() { n.lag = entries }) }

// askToJoin sends one request to join, as the node's loop would.
func (n *fakeNode) askToJoin(leader *fakeNode) error {
	return n.Ask(n.c.t.Context(), leader.Peer, peer.Request{Verb: peer.VerbJoin, Cluster: leader.Cluster()})
}

// do records an event and makes its edit, unless it is intercepted.
func (n *fakeNode) do(what string, edit func()) error {
	event := label(n.ID) + " " + what
	intercept := read(n.c, func() func(string) error { return n.c.intercept })
	if err := intercept(event); err != nil {
		return err
	}
	n.c.change(func() {
		n.note(what)
		edit()
	})
	return nil
}

// note records an event. The caller holds the cluster's lock.
func (n *fakeNode) note(what string) { n.c.events = append(n.c.events, label(n.ID)+" "+what) }

// replicates reports whether the node has the log. The caller holds the cluster's lock.
func (n *fakeNode) replicates() bool { return n.cluster != "" && n.cluster == n.c.id }

// The node's Data.

func (n *fakeNode) Cluster() string { return read(n.c, func() string { return n.cluster }) }

func (n *fakeNode) Founders() []peer.Member {
	return read(n.c, func() []peer.Member { return n.founders })
}

func (n *fakeNode) Bind(cluster string, founders []peer.Member) (existing string) {
	n.c.change(func() {
		existing = n.cluster
		if existing == "" {
			n.cluster, n.founders = cluster, founders
			n.note("binds")
		}
	})
	return existing
}

func (*fakeNode) Epoch() int64 { return 0 }

func (n *fakeNode) ActiveFormat() dataformat.Version {
	return read(n.c, func() dataformat.Version {
		if !n.replicates() {
			return dataformat.V1
		}
		return n.c.format
	})
}

// The node's Replica.

func (n *fakeNode) Members() consensus.Configuration {
	return read(n.c, func() consensus.Configuration {
		if !n.replicates() {
			return nil
		}
		return slices.Clone(n.c.members)
	})
}

func (n *fakeNode) PeerAddr(id string) string {
	if id == n.ID {
		return n.Peer
	}
	announced, _ := n.roster.cfg.Addresses.LookUp(id)
	listed, _ := n.Members().Find(id)
	return cmp.Or(announced.Peer, listed.Peer)
}

func (n *fakeNode) Role() peer.Role {
	switch {
	case len(n.Members()) == 0:
		return peer.RoleWaiting
	case n.views.Current().Leader == n.ID:
		return peer.RoleLeader
	default:
		return peer.RoleFollower
	}
}

func (n *fakeNode) Disk() consensus.Disk { return read(n.c, func() consensus.Disk { return n.disk }) }

func (n *fakeNode) CommitIndex() uint64 { return commitIndex }

func (n *fakeNode) AppliedIndex() uint64 {
	return read(n.c, func() uint64 {
		if !n.replicates() {
			return 0
		}
		return commitIndex - n.lag
	})
}

// The node's Peers.

func (n *fakeNode) Ask(ctx context.Context, addr string, request peer.Request) error {
	intercept := read(n.c, func() func(string) error { return n.c.intercept })
	if err := intercept(label(n.ID) + " asks " + addr + " to " + string(request.Verb)); err != nil {
		return err
	}
	if request.Verb != peer.VerbLeaving { // only that one is ever slow
		_, err := n.send(addr, request)
		return err
	}
	answer := make(chan error, 1)
	go func() {
		_, err := n.send(addr, request)
		answer <- err
	}()
	select {
	case err := <-answer:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (n *fakeNode) Probe(_ context.Context, addr string) (peer.Report, time.Time, error) {
	intercept := read(n.c, func() func(string) error { return n.c.intercept })
	if err := intercept(n.Peer + " probes " + addr + " while " + string(n.fencer.Self().Stage)); err != nil {
		return peer.Report{}, time.Time{}, err
	}
	asked := time.Now()
	report, err := n.send(addr, peer.Request{Verb: peer.VerbStatus, Cluster: n.Cluster()})
	if err != nil {
		return peer.Report{}, asked, err
	}
	return *report, asked, nil
}

// send has the first node that is up at an address handle a request. It takes no time:
// virtual time would stand still while another goroutine waited for the asker's mutex.
func (n *fakeNode) send(addr string, request peer.Request) (*peer.Report, error) {
	to := read(n.c, func() *fakeNode {
		i := slices.IndexFunc(n.c.nodes, func(o *fakeNode) bool { return o.Peer == addr && !o.down })
		if i < 0 || n.down {
			return nil
		}
		return n.c.nodes[i]
	})
	if to == nil {
		return nil, errDown
	}
	hello := peer.Hello{
		Purpose: peer.ForControl, From: n.Member, Cluster: n.Cluster(),
		Format: uint64(n.ActiveFormat()), Reads: uint64(dataformat.Newest()),
	}
	request.Process = n.fencer.Self()
	judge := n.fencer.ExpectAnswer()
	if _, err := to.fencer.JudgeCaller(request.Process); err != nil {
		return nil, peer.FencedError{Cause: err.Error()}
	}
	report, err := to.manager.HandleControl(n.c.t.Context(), hello, request)
	if report != nil {
		report.Process = to.fencer.Self()
		_, err = judge(report.Process)
	}
	return report, err
}

// The node's Raft.

func (n *fakeNode) Bootstrap(_ context.Context, founders []peer.Member) error {
	cluster := peer.ClusterID(founders, peer.FoundingSite(n.manager.cfg.Data.Cluster()))
	return n.do("bootstraps", func() {
		n.c.id, n.c.leader, n.c.term, n.c.members = cluster, n.ID, 1, nil
		for _, m := range founders {
			n.c.members = append(n.c.members, consensus.Server{Member: m, Voter: true})
		}
	})
}

func (n *fakeNode) AddNonvoter(_ context.Context, m peer.Member) error {
	return n.do("adds "+label(m.ID), func() { n.c.members = append(n.c.members, consensus.Server{Member: m}) })
}

func (n *fakeNode) Promote(_ context.Context, m peer.Member) error {
	return n.do("promotes "+label(m.ID), func() { n.c.listed(m.ID).Voter = true })
}

func (n *fakeNode) Readdress(_ context.Context, m peer.Member) error {
	return n.do("readdresses "+label(m.ID), func() { n.c.listed(m.ID).Member = m })
}

func (n *fakeNode) Remove(_ context.Context, id string) error {
	return n.do("removes "+label(id), func() {
		n.c.members = slices.DeleteFunc(n.c.members, func(m consensus.Server) bool { return m.ID == id })
	})
}

func (n *fakeNode) TransferTo(_ context.Context, m peer.Member) error {
	return n.do("transfers to "+label(m.ID), func() { n.c.leader, n.c.term = m.ID, n.c.term+1 })
}

func (n *fakeNode) Yield(uint64) { _ = n.do("yields", func() {}) }

func (*fakeNode) SetPace(consensus.Pace) {}

// listed returns a member's entry. The caller holds the cluster's lock.
func (c *fakeCluster) listed(id string) *consensus.Server {
	return &c.members[slices.IndexFunc(c.members, func(m consensus.Server) bool { return m.ID == id })]
}

// The node's Leadership.

func (n *fakeNode) Serving() (Tenure, bool) {
	tenure, ok := n.views.Current().Service().(Tenure)
	return tenure, ok
}

func (n *fakeNode) StandDown() (resume func()) {
	time.Sleep(read(n.c, func() time.Duration { return n.windUp }))
	n.c.change(func() {
		n.standDowns++
		n.note("stands down")
	})
	return func() {
		n.c.change(func() {
			n.standDowns--
			n.note("resumes")
		})
	}
}

// A fakeTenure is a Tenure, and the consensus.Service that shows it in a view.
type fakeTenure struct {
	node *fakeNode
	term uint64
}

func (f fakeTenure) Context() context.Context { return f.node.c.t.Context() }

func (f fakeTenure) Bar(id string) error {
	return f.node.do("bars "+label(id), func() { f.node.c.barred[id] = true })
}

func (f fakeTenure) Term() uint64 { return f.term }

func (fakeTenure) Stalled() bool { return false }

func (f fakeTenure) Submit(*pipeline.Call) bool { panic("package members submits no calls") }
