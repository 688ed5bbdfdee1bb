package fsm

import (
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/fsm/rule/patterns"
)

// SEQ.DROPALL deletes every counter within a pattern, or none. Each must be one that DEL would delete or, with FORCE,
// one that SEQ.DROP would. Like a rule change, a drop of many counters waits for a survey, and leaves a refit behind.

// dropInspection returns the check of an op.KindDropAll, or an error for its pattern.
func (t *txn) dropInspection(o *op.Op) (inspection, error) {
	// The check outlives the txn in a survey, and depends on neither the time nor the rows.
	timeless, forced, pattern := &txn{format: t.format}, o.Has(op.Forced), string(o.Key)
	return inspection{patterns.Parse(pattern), func(c *counter) (op.Result, bool) {
		res := c.checkDroppable()
		if res.Code == op.OK && !forced && timeless.guardDeletable(nil, c).Code != op.OK {
			res = refusal(op.Protected, "refusing to delete %[1]s, which would start again, so IDs could repeat; "+
				"if no key that matches will be used again: SEQ.DROPALL %[2]s FORCE", op.Quote(c.key), op.Quote(pattern))
		}
		return res, false
	}}, rule.CheckStars(pattern, t.format)
}

func (t *txn) dropAll(o *op.Op) op.Result {
	in, err := t.dropInspection(o)
	if err != nil {
		return op.Failure(err)
	}
	var res op.Result
	switch s := t.takeSurvey(o); {
	case t.overlapsRefit(o):
		res = tooManyKeys
	case s == nil || t.uncertain():
		res = t.dropNow(in)
	default:
		if res = t.verdict(s); res.Code == op.OK {
			t.beginDrop(in.within)
		}
	}
	if res.Code != op.OK {
		return res
	}
	t.state.Epoch++ // any of the keys may have been local
	return res.WithEpoch(t.state.Epoch)
}

// dropNow checks and deletes the counters within this entry. An uncertain entry does so however many there are, so that
// ApplyUncertain can bring each back. A ledger could not be brought back, so its counter then stays.
func (t *txn) dropNow(in inspection) op.Result {
	res, spared := success, false
	if in.within.Wild && !t.uncertain() {
		if res = t.admitScan(in.within.Prefix); res.Code != op.OK {
			return res
		}
	}
	var keys [][]byte
	t.scanCounters(in.within.Prefix, "", func(c *counter) bool {
		if t.live(c) && in.within.Matches(c.name()) {
			if res, _ = in.check(c); t.uncertain() && c.hasLedger() {
				spared = true
			} else {
				keys = append(keys, c.key)
			}
		}
		return res.Code == op.OK && in.within.Wild // the key of a plain pattern comes first
	})
	if res.Code != op.OK {
		return res
	}
	for _, key := range keys {
		t.remove(new(t.peek(key)))
	}
	t.sparedLedger = t.sparedLedger || spared
	return res
}
