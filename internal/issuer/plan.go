package issuer

import (
	"slices"
	"strings"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/serial"
	"github.com/incrd/incrd/raftnode"
)

// A touch is what an entry does to one key.
type touch struct {
	key                 []byte
	taken               int64
	wantsLease, sliding bool
}

// plan answers what it can and makes the entry of the rest. The caller holds mu.
func (r *round) plan(calls []parkedCall) {
	for _, p := range calls {
		switch {
		case p.Retry && slices.ContainsFunc(r.logged, func(first *raftnode.Call) bool { return first.ID == p.ID }):
			// Its first attempt is in this very entry; the next round replays it.
			r.parked = append(r.parked, p)
			r.signal()
		case p.Retry && r.store.Replay(p.ID, p.Results):
			p.Finish(nil)
		case p.Retry && !r.store.Remembers(p.Generation):
			p.Finish(raftnode.ErrUnknown)
		case len(p.Ops) == 1 && p.Ops[0].Kind.Lists() && p.Token == "":
			r.list(p.Call)
		default:
			r.planCall(p)
		}
	}
	if r.last {
		r.detachMatching("*")
		r.detachGenerators()
	}
	if r.housekeeping {
		r.meter()
	}
	if !r.windingUp {
		r.requestRanges()
		r.requestBounds()
	}
}

// list answers a listing beside the rounds, one at a time. It may take seconds,
// in which commits and the leader lease must go on.
func (l *leader) list(call *raftnode.Call) {
	nowMs := l.now.UnixMs
	l.listings.Go(func() {
		select {
		case l.listingTurn <- struct{}{}:
			call.Results[0], _ = l.store.Read(&call.Ops[0], nowMs)
			<-l.listingTurn
			call.Finish(nil)
		case <-l.term.Resigning():
			call.Finish(raftnode.ErrNoLeader)
		}
	})
}

func (r *round) planCall(p parkedCall) {
	var ops []fsm.Op
	for start, end := p.from, 0; start < len(p.Ops); start = end {
		end = blockEnd(p.Ops, start)
		block, results := p.Ops[start:end], p.Results[start:end]
		if r.serveBlock(p.Call, start, end, r) {
			continue
		}
		if format := r.store.State().Format; slices.ContainsFunc(block, func(op fsm.Op) bool {
			needs, err := op.Needs()
			return err != nil || needs > format
		}) {
			reject(results, "ERR the active data format does not have this operation; see incrd status")
			continue
		}
		if !r.admitSnowflakes(p.Call, block) {
			reject(results, errTooFast)
			continue
		}
		for i := range block {
			r.touch(&block[i])
		}
		if ops == nil {
			ops = make([]fsm.Op, 0, len(p.Ops)-start)
		}
		ops = append(ops, block...)
		clear(results)
	}
	if ops == nil {
		p.Finish(nil)
		return
	}
	r.requests = append(r.requests, fsm.Request{ID: p.ID, Served: fsm.AppendResults(nil, p.Results), Ops: ops})
	r.logged = append(r.logged, p.Call)
}

// read answers an operation from the store, if nothing in this entry bears on it.
func (r *round) read(op *fsm.Op, res *fsm.Result) (ok bool) {
	if !op.Kind.Reads() || op.Kind.Guards() || op.Kind.Lists() || r.barrier ||
		op.Kind == fsm.OpSize && len(r.touched) > 0 || op.Kind.OnCounter() && r.touched[string(op.Key)] != nil {
		return false
	}
	*res, ok = r.store.Read(op, r.now.UnixMs)
	r.describe(op, res)
	return ok
}

// touch ends the range leases that an operation must not be hidden from.
func (r *round) touch(op *fsm.Op) {
	switch {
	case op.Kind.OnCounter():
		r.touchCounter(op)
	case op.Kind == fsm.OpSnowflake:
		r.touchGenerator(op)
	case op.Kind.Reads():
	default:
		r.barrier = true
		switch op.Kind {
		case fsm.OpFlush:
			r.detachMatching("*")
		case fsm.OpRuleSet, fsm.OpRuleDel:
			r.detachMatching(string(op.Key))
		case fsm.OpGeneratorSet:
			r.detachGenerators()
		default:
		}
	}
}

func (r *round) touchCounter(op *fsm.Op) {
	t := r.touched[string(op.Key)]
	if t == nil {
		if r.touched == nil {
			r.touched = map[string]*touch{}
		}
		t = &touch{key: op.Key}
		r.touched[string(op.Key)] = t
		if c := r.counters[string(op.Key)]; c != nil {
			r.detach(c)
		}
	}
	switch n := idsTaken(op); {
	case n > 0:
		t.wantsLease, t.taken = true, min(t.taken+min(n, leaseSizing.Max), leaseSizing.Max)
		r.needsZones = r.needsZones || op.Kind == fsm.OpNext
	case op.Kind == fsm.OpExpire:
		t.sliding = true
		t.wantsLease = t.wantsLease || r.counters[string(op.Key)] != nil
	case op.Kind == fsm.OpWatch:
		// The cache would change the key without changing its version.
		t.wantsLease = false
	}
}

func (r *round) detachMatching(pattern string) {
	if !strings.HasSuffix(pattern, "*") {
		if c := r.counters[pattern]; c != nil {
			r.detach(c)
		}
		return
	}
	for key, c := range r.counters {
		if fsm.Matches(pattern, key) {
			r.detach(c)
		}
	}
}

// zoneOffsets looks up every zone that an OpNext of this entry could meet.
func (r *round) zoneOffsets(nowMs int64) map[string]int64 {
	if !r.needsZones {
		return nil
	}
	names := r.store.Zones()
	for _, req := range r.requests {
		for i := range req.Ops {
			if req.Ops[i].Kind == fsm.OpRuleSet {
				names = append(names, fsm.PatchedZone(&req.Ops[i]))
			}
		}
	}
	offsets := map[string]int64{}
	for _, name := range names {
		zone, ok := r.zones[name]
		if !ok && name != "" {
			var err error
			if zone, err = serial.LoadZone(name); err != nil {
				r.log.Error("this node does not know a rule's zone, and uses UTC; upgrade it", "zone", name)
			}
			r.zones[name] = zone
		}
		if zone != nil {
			_, offset := time.UnixMilli(nowMs).In(zone).Zone()
			offsets[name] = int64(offset)
		}
	}
	return offsets
}
