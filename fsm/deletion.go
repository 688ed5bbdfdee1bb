package fsm

import (
	"bytes"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/internal/codec"
)

func (t *txn) del(o *op.Op, c *counter) op.Result {
	if res := t.guardDeletable(o, c); !c.exists || res.Code == op.Failed {
		return res
	}
	t.remove(c)
	return op.ChangedResult(true)
}

func (t *txn) drop(_ *op.Op, c *counter) op.Result {
	if !c.exists {
		return op.ChangedResult(false)
	}
	if res := c.checkDroppable(); res.Code != op.OK {
		return res
	}
	if c.hasLedger() && t.uncertain() { // an uncertain entry must lose nothing
		t.sparedLedger = true
		return c.refuseLedger(op.Protected, "drop")
	}
	if c.rule.Mode == rule.Local {
		t.state.Epoch++
	}
	t.remove(c)
	return op.ChangedResult(true).WithEpoch(t.state.Epoch)
}

// A purge is the clean-up after a flush that was too large for one entry. Every counter created up to flushedVersion
// counts as deleted, but keeps its rows until a sweep or its next use.
type purge struct {
	flushedVersion int64
	// purgedVersion is how far the sweeps have come.
	purgedVersion int64
}

func (p purge) pending() bool { return p.purgedVersion < p.flushedVersion }

func (t *txn) savePurge(p purge) {
	t.work.purge = p
	t.rows.Put(purgeRow, codec.AppendInt(codec.AppendInt(nil, p.flushedVersion), p.purgedVersion))
}

// flush deletes every counter, or none if any one may not be rewound.
func (t *txn) flush(o *op.Op) op.Result {
	if t.overlapsRefit(o) {
		return tooManyKeys
	}
	if s := t.takeSurvey(o); s != nil {
		res := t.verdict(s)
		if res.Code == op.OK {
			t.flushLazily()
		}
		return res
	}
	res := t.admitScan("")
	if res.Code != op.OK {
		return res
	}
	var keys [][]byte
	t.scanCounters("", "", func(c *counter) bool {
		if t.live(c) {
			res = c.checkFlushable()
		}
		if c.exists {
			keys = append(keys, c.key)
		}
		return res.Code == op.OK
	})
	if res.Code == op.OK {
		for _, key := range keys {
			c := t.peek(key)
			t.remove(&c)
		}
	}
	return res
}

// flushLazily deletes every counter in constant time, by starting a purge. Only an uncertain entry visits the counters.
func (t *txn) flushLazily() {
	if t.uncertain() {
		t.scanCounters("", "", func(c *counter) bool { t.noteUncertainChange(c); return true })
	}
	t.state.version++
	t.state.Keys, t.state.Deadlines = 0, Deadlines{}
	t.savePurge(purge{t.state.version, t.work.purge.purgedVersion})
}

// purgeSome deletes the rows of some flushed counters, and reports whether there are more.
func (t *txn) purgeSome() bool {
	p := t.work.purge
	if !p.pending() {
		return false
	}
	var keys [][]byte
	t.rows.Scan(creationTable, numberedKey(creationTable, p.purgedVersion), func(row, counterRow []byte) bool {
		version, _ := splitNumberedKey(row)
		if version > p.flushedVersion {
			return false
		}
		keys, p.purgedVersion = append(keys, bytes.Clone(counterRow[len(counterTable):])), version
		return len(keys) < t.limits.SweepRows
	})
	if len(keys) < t.limits.SweepRows {
		p.purgedVersion = p.flushedVersion
	}
	for _, key := range keys {
		t.find(key)
	}
	t.savePurge(p)
	return p.pending()
}
