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
	case t.uncertain():
		res = t.dropUncertain(in)
	case s == nil:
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

// eachLive visits the live counters within a pattern, until visit returns false.
func (t *txn) eachLive(within patterns.Pattern, visit func(*counter) bool) {
	t.scanCounters(within.Prefix, "", func(c *counter) bool {
		more := !t.live(c) || !within.Matches(c.name()) || visit(c)
		return more && within.Wild // the key of a plain pattern comes first
	})
}

// dropNow checks and deletes the counters within this entry.
func (t *txn) dropNow(in inspection) op.Result {
	res := success
	if in.within.Wild {
		if res = t.admitScan(in.within.Prefix); res.Code != op.OK {
			return res
		}
	}
	var counters []counter
	t.eachLive(in.within, func(c *counter) bool {
		res, _ = in.check(c)
		counters = append(counters, *c)
		return res.Code == op.OK
	})
	for i := 0; i < len(counters) && res.Code == op.OK; i++ {
		t.remove(&counters[i])
	}
	return res
}

// dropUncertain deletes the counters one by one, so that ApplyUncertain can bring each back. A ledger could not be
// brought back, so its counter stays.
func (t *txn) dropUncertain(in inspection) op.Result {
	res, spared := success, false
	var keys [][]byte
	t.eachLive(in.within, func(c *counter) bool {
		if res, _ = in.check(c); c.hasLedger() {
			spared = true
		} else {
			keys = append(keys, c.key)
		}
		return res.Code == op.OK
	})
	for i := 0; i < len(keys) && res.Code == op.OK; i++ {
		t.remove(new(t.peek(keys[i])))
	}
	t.sparedLedger = t.sparedLedger || spared && res.Code == op.OK
	return res
}
