package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/internal/testing/recording"
)

const (
	secondMs = int64(1000)
	minuteMs = 60 * secondMs
	hourMs   = 60 * minuteMs
	dayMs    = 24 * hourMs

	// rowsInterval is how many entries may pass between two hashes of the rows.
	rowsInterval = 50
)

// A cluster plays the leaders of one log, and records what the store makes of their entries.
type cluster struct {
	*rand.Rand
	recorder *recorder
	log      recording.Log
	store    *fsm.Store

	format      dataformat.Version
	index, term uint64
	// trueMs is the majority's time, and leadMs how far the leader's is ahead of it.
	trueMs, leadMs int64
	sessions       [6]uint64 // the number of each one's latest request
	room           op.Room   // that of every entry

	// theme, keys and patterns are what operations are drawn from at present.
	theme          theme
	keys, patterns []string
	memory
}

// newCluster begins a log. If another cluster is lost, it ends that one's, and begins from its restored copy.
func (r *recorder) newCluster(name string, lost *cluster) *cluster {
	c := &cluster{
		Rand: r.random, recorder: r, log: recording.Log{Name: name}, format: dataformat.V1, term: 1,
		trueMs: time.Date(2026, time.December, 28, 9, 0, 0, 0, time.UTC).UnixMilli(),
	}
	var err error
	c.store, err = fsm.Open(filepath.Join(r.dir, name), "recorder", check)
	check(err)
	if lost == nil {
		return c
	}
	lost.hashRows()
	c.format, c.index, c.trueMs, c.ids = lost.format, 1, lost.trueMs+minuteMs, lost.ids
	lost.restore(time.UnixMilli(c.trueMs))
	c.log.Snapshot = lost.snapshot()
	lost.end()
	_, err = c.store.Restore(bytes.NewReader(c.log.Snapshot))
	check(err)
	return c
}

// restore makes the cluster's store the start of another, with some keys held.
func (c *cluster) restore(now time.Time) {
	_, err := c.store.Recover(fsm.Recovery{Skip: 1000, Now: now, Hold: []string{c.theme.name + ":1*"}, Progress: func(int64) {}})
	check(err)
}

// found takes a cluster that has served nothing to the newest format.
func (c *cluster) found(home site.Site) { c.activate(dataformat.Newest(), home) }

func (c *cluster) activateNext() {
	c.hashRows()
	c.activate(c.format+1, site.None)
}

func (c *cluster) activate(format dataformat.Version, home site.Site) {
	c.format = format
	c.commit(op.Entry{Header: c.header(op.Activate), Seed: op.NewSeed(), Site: home})
	c.hashRows()
}

func (c *cluster) end() {
	c.hashRows()
	check(c.store.Close())
	c.recorder.logs = append(c.recorder.logs, c.log)
}

func (c *cluster) snapshot() []byte {
	snapshot, err := recording.Snapshot(c.store)
	check(err)
	return snapshot
}

// hashRows gives the latest entry its hashes of the rows. A replay also reopens the store there.
func (c *cluster) hashRows() {
	if latest := &c.log.Entries[len(c.log.Entries)-1]; latest.Rows == nil {
		var err error
		latest.Rows, err = recording.HashRows(c.snapshot())
		check(err)
	}
}

func (c *cluster) nowMs() int64 { return c.trueMs + c.leadMs }

// zones has a summer time that changes often, so that the logs meet many changes.
func (c *cluster) zones() map[string]int64 {
	const hour = 60 * 60
	summer := c.nowMs() / (5 * hourMs) % 2
	return map[string]int64{"UTC": 0, "Asia/Shanghai": 8 * hour, "America/New_York": (summer - 5) * hour}
}

// passTime mostly takes small steps. Now and then the leader's clock goes wrong, or right again.
func (c *cluster) passTime() {
	switch n := c.IntN(200); {
	case n < 130:
		c.trueMs += c.Int64N(300)
	case n < 170:
		c.trueMs += c.Int64N(20 * secondMs)
	case n < 192:
		c.trueMs += c.Int64N(pick(c, c.theme.leapsMs))
	case n < 194:
		c.leadMs = -c.Int64N(10 * secondMs)
	case n < 196:
		c.leadMs = c.Int64N(2 * pick(c, c.theme.leapsMs))
	default:
		c.leadMs = 0
	}
}

// commit applies an entry in the present term, and records it.
func (c *cluster) commit(entry op.Entry) *fsm.Outcome {
	c.index++
	entry.Format, entry.NowMs, entry.LeadMs, entry.Room = c.format, c.nowMs(), max(c.leadMs, 0), c.room
	data := entry.Encode()
	outcome, err := c.store.Apply(c.index, c.term, data)
	check(err)
	c.log.Entries = append(c.log.Entries, recording.Entry{Index: c.index, Term: c.term, Data: data, Outcome: recording.HashOutcome(outcome)})
	for i, results := range outcome.Results {
		for j, res := range results {
			c.remember(entry.Requests[i].Ops[j], res)
		}
	}
	if len(c.log.Entries)%rowsInterval == 0 {
		c.hashRows()
	}
	return outcome
}

func (c *cluster) header(kind op.EntryKind) op.Header {
	return op.Header{Kind: kind, Term: c.term, Lease: pick(c, []time.Duration{time.Second, 400 * time.Millisecond})}
}

func (c *cluster) renewal(requests ...op.Request) op.Entry {
	return op.Entry{Header: c.header(op.Renew), Batch: op.Batch{Zones: c.zones(), Requests: requests}}
}

// send commits some operations as the only request of an entry.
func (c *cluster) send(ops ...op.Op) []op.Result {
	return c.commit(c.renewal(op.Request{Ops: ops})).Results[0]
}

// request draws a pipeline. Some belong to a session, and some were partly served by the leader.
func (c *cluster) request() op.Request {
	req := c.sender()
	for range 1 + c.IntN(3) {
		req.Ops = append(req.Ops, c.draw()...)
	}
	if c.oneIn(8) {
		req.Ops = joined(req.Ops...)
	}
	c.addContext(&req)
	if c.oneIn(3) {
		session := c.IntN(1 + c.IntN(len(c.sessions))) // the last ones are rare, and so grow old
		c.sessions[session]++
		req.ID = op.RequestID{Session: uint64(session + 1), Seq: c.sessions[session]}
		served := make([]op.Result, len(req.Ops))
		if c.oneIn(3) {
			served = append(served, op.Issue{Last: c.Int64N(100), Step: 1}.Result())
		}
		req.Served = op.AppendResults(nil, served)
	}
	return req
}

// step commits one random entry, or the few of a change of leader.
func (c *cluster) step() {
	c.passTime()
	c.changeRoom()
	switch n := c.IntN(200); {
	case n < 3:
		c.changeLeader()
	case n < 6:
		c.commit(c.renewal())
	case n < 7:
		c.commit(op.Entry{Header: c.header(op.Retire), Member: fmt.Sprint("node", c.IntN(3))})
	case n < 40 && stepOfLaterFormats(c):
	case n < 140:
		c.commit(c.renewal(c.request()))
	default:
		c.commit(c.renewal(c.request(), c.request()))
	}
}

// changeLeader has the old leader hand over, or be deposed with an entry under way.
func (c *cluster) changeLeader() {
	late := c.renewal(c.request())
	handsOver := c.oneIn(2)
	if handsOver {
		late.Kind, late.Lease = op.Release, 0
		c.commit(late)
	}
	c.term++
	c.index++ // Raft's own entry
	c.commit(op.Entry{Header: c.header(op.Claim)})
	if !handsOver {
		c.commit(late)
	}
}

func (c *cluster) oneIn(n int) bool { return c.IntN(n) == 0 }

func pick[T any](c *cluster, list []T) T { return list[c.IntN(len(list))] }

// joined makes a block of some operations.
func joined(ops ...op.Op) []op.Op {
	for i := 1; i < len(ops); i++ {
		ops[i].Flags |= op.Joined
	}
	return ops
}
