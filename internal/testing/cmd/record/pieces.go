package main

import (
	"slices"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/testing/rawop"
)

// activateAmidWork has the newest format finish a refit that the format before has begun.
func (c *cluster) activateAmidWork() {
	c.fill(manyKeys)
	c.refitDates()
	c.activateNext()
	c.finishWork()
	c.dropBusyKeys()
	endsIn(op.OK, c.insistAmid(func() {}, ruleDel("big:*")))
	c.idle()
	endsIn(op.OK, c.insistAmid(func() {}, flush))
	c.idle()
}

// workInPieces has surveys, refits and purges. It begins and ends without keys.
func (c *cluster) workInPieces() {
	// One entry visits only so many keys.
	c.fill(fewerKeys)
	endsIn(op.Failed, c.send(joined(append(c.togglingProtection(8), flush)...)...))
	endsIn(op.Rejected, c.commit(c.renewal(op.Request{Ops: c.togglingProtection(2)}, op.Request{Ops: c.togglingProtection(1)})).Results[1])

	for _, scene := range []func(){c.refitDates, c.surveyIssuedKeys, c.abandonSurveys, c.refuseFlushes, c.dropByPattern, c.overlapRefit, c.keepLedgers} {
		c.fill(manyKeys)
		scene()
		c.finishWork()
		c.dropBusyKeys()
		for _, pattern := range []string{"big:*", "big*"} {
			endsIn(op.OK, c.insistAmid(func() {}, ruleDel(pattern)))
		}
		c.idle()
	}

	watched := c.send(op.Op{Kind: op.KindWatch, Key: bigKey(5)})[0].Version()
	endsIn(op.OK, c.insist(flush))
	endsIn(op.Aborted, c.send(op.GuardUnchanged(bigKey(5), watched)))
	c.finishWork()
	c.dropBusyKeys()
}

// refitDates gives a date to keys that have not issued. The refit reaches most of them a day later.
func (c *cluster) refitDates() {
	endsIn(op.OK, c.insist(c.ruleSet("big:*", "FORMAT {yyyy}{mm}{dd}-{n} ZONE Asia/Shanghai")))
	c.trueMs += dayMs
}

// surveyIssuedKeys has a key that only a survey's last step finds. Its padding may change, but not its fields.
func (c *cluster) surveyIssuedKeys() {
	c.send(op.Incr(bigKey(999), 1))
	endsIn(op.Failed, c.insistAmid(func() {}, c.ruleSet("big:*999", "FORMAT {yyyy}-{n}")))
	endsIn(op.OK, c.insistAmid(func() {}, c.ruleSet("big:*", "FORMAT B-{n:6}")))
}

// abandonSurveys loses one to a reset of the clock, one to its age, and one to a change before it in its block.
func (c *cluster) abandonSurveys() {
	protect := c.ruleSet("big:*", "PROTECT yes")
	c.send(op.Survey(&protect))
	endsIn(op.Rejected, c.send(protect))
	endsIn(op.Rejected, c.send(c.ruleSet("big:2*", "MAX 99")))
	c.send(c.timed(op.KindClockReset))
	c.send(op.Survey(&protect))
	c.idle()
	c.send(op.Survey(&protect), op.Survey(&protect)) // an entry takes only one step
	c.send(op.Survey(&protect))
	endsIn(op.OK, c.send(joined(c.ruleSet("big*", "MAX 99"), protect)...))
}

// refuseFlushes has a key that gets a reason to refuse after the survey has passed it, and one that loses its reason.
func (c *cluster) refuseFlushes() {
	c.send(op.Survey(&flush))
	c.send(op.Survey(&flush))
	c.send(op.Range(bigKey(0), 5, 1))
	endsIn(op.Failed, c.send(flush))
	c.send(op.Survey(&flush))
	c.dropBusyKeys()
	endsIn(op.Rejected, c.send(flush))
}

// overlapRefit sends other changes while a refit goes on, in its own block and after it.
func (c *cluster) overlapRefit() {
	protect := c.ruleSet("big:*", "PROTECT yes")
	c.send(op.Survey(&protect))
	c.send(op.Survey(&protect))
	endsIn(op.Failed, c.send(joined(protect, c.ruleSet("big:1*", "STEP 9"), flush)...))
	c.hashRows()
	endsIn(op.OK, c.insist(c.ruleSet("big:*", "PROTECT no")))
}

// keepLedgers has a ledger with more entries than one sweep trims, and then with more rows than one deletes.
func (c *cluster) keepLedgers() {
	cascade := func(rule string) { endsIn(op.OK, c.insist(c.ruleSet("big*", rule).With(op.Cascade))) }
	c.send(c.ruleSet("big:*", "STEP 5"))
	cascade("MODE gapless LEDGER yes REWIND allow")
	next := slices.Repeat([]op.Op{{Kind: op.KindNext, Key: bigKey(1)}}, 2100)
	c.send(next...)
	cascade("LEDGER 1")
	c.trueMs += 2 * dayMs
	c.finishWork()
	c.send(next...)
	cascade("LEDGER no")
}

// dropByPattern has a drop that one key refuses, and one that is forced.
func (c *cluster) dropByPattern() {
	drop := op.DropAll([]byte("big:*"))
	c.send(op.Range(bigKey(999), 5, 1))
	endsIn(op.Failed, c.insistAmid(func() {}, drop))
	endsIn(op.OK, c.insist(drop.With(op.Forced)))
	c.send(op.Op{Kind: op.KindSize}, op.Raise(bigKey(2), 1), drop)
	c.hashRows()
}

// busyKeys lie all along the order in which the work goes through the rows.
var busyKeys = []int{0, 1, 11, 2500, 998, 999, manyKeys}

// touchBusyKeys uses keys in ways that keep no flush or rule change from succeeding.
func (c *cluster) touchBusyKeys() {
	c.trueMs += c.Int64N(secondMs)
	var ops []op.Op
	for range 6 {
		kind := pick(c, []op.Kind{op.KindGet, op.KindInfo, op.KindWatch, op.KindRaise, op.KindRaise, op.KindPersist, op.KindDel, op.KindSize})
		ops = append(ops, rawop.With(op.Op{Kind: kind, Key: bigKey(pick(c, busyKeys))}, rawop.Numbers{N: c.Int64N(9)}))
	}
	c.send(ops...)
}

func (c *cluster) dropBusyKeys() {
	var ops []op.Op
	for _, i := range busyKeys {
		ops = append(ops, op.Op{Kind: op.KindDrop, Key: bigKey(i)})
	}
	c.send(ops...)
}

func (c *cluster) insist(o op.Op) []op.Result { return c.insistAmid(c.touchBusyKeys, o) }

// insistAmid sends an operation until it is no longer deferred, with other entries between its survey's steps.
func (c *cluster) insistAmid(other func(), o op.Op) []op.Result {
	for {
		results := c.send(o)
		if deferred, _ := results[0].Deferred(); !deferred {
			return results
		}
		for step, survey := op.SurveyGoesOn, op.Survey(&o); step != op.SurveyDone; other() {
			switch step = c.send(survey)[0].SurveyStep(); step {
			case op.SurveyWaits:
				c.send(op.Sweep(true))
			case op.SurveyGoesOn:
				survey = op.NextSurvey(&o)
				c.hashRows()
			case op.SurveyDone:
			}
		}
	}
}

// finishWork sweeps until no refit or purge is left, while some keys issue. It hashes the rows on the way.
func (c *cluster) finishWork() {
	sweep := func() (more bool) {
		c.touchBusyKeys()
		return c.send(op.Op{Kind: op.KindNext, Key: bigKey(pick(c, busyKeys))}, c.sweep())[1].Changed()
	}
	more := sweep()
	c.hashRows()
	for more {
		more = sweep()
	}
}

// idle lets the leader tick until there is nothing to sweep.
func (c *cluster) idle() {
	for c.store.Flush(); c.store.SweepDue(c.nowMs()); c.store.Flush() {
		c.send(op.Sweep(true))
	}
}
