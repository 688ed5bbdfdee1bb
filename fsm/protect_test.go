package fsm

import (
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
)

func (h *harness) endings(key string) []op.Op {
	return []op.Op{
		keyOp(op.KindDel, key, 0), keyOp(op.KindGuardDeletable, key, 0), expireIn(key, 0), expireIn(key, -time.Hour), keyOp(op.KindExpire, key, 0).WithDeadline(1),
		keyOp(op.KindSet, key, 99).WithDeadline(1), op.IncrWithin([]byte(key), 1, op.Bounds{Lower: 0, Upper: 999, Saturate: false}).WithDeadline(1),
	}
}

func firstDeadlines(key string) []op.Op {
	const hourMs = 3_600_000
	return []op.Op{
		expireIn(key, time.Hour), keyOp(op.KindSet, key, 99).WithDeadline(hourMs).With(op.Relative),
		op.IncrWithin([]byte(key), 1, op.Bounds{Lower: 0, Upper: 999, Saturate: false}).WithDeadline(hourMs).With(op.Relative),
	}
}

func TestACounterWithoutADeadlineCannotBeEndedByDefault(t *testing.T) {
	h := newHarness(t)
	h.setRule("inv", "MODE", "gapless")
	h.setRule("ignoring", "REWIND", "ignore")
	for key, remedy := range map[string]string{"userId": "SEQ.RULE SET userId TALLY yes", "inv": "SEQ.RULE SET inv REWIND allow", "ignoring": "TALLY yes"} {
		h.want(incr(key), 1)
		for _, ending := range h.endings(key) {
			h.refusedAs(ending, op.Protected)
			h.refused(ending, remedy)
		}
		h.want(incr(key), 2)
		h.want(keyOp(op.KindDrop, key, 0), 1)
	}
}

func TestOnlyANewCounterGetsAFirstDeadlineByDefault(t *testing.T) {
	h := format1Harness(t)
	h.run(incr("upgraded"))
	h.commit(1, activation(dataformat.Newest()))
	h.run(keyOp(op.KindRaise, "imported", 5), incr("aged"), incr("persisted"), expireIn("persisted", time.Hour), keyOp(op.KindPersist, "persisted", 0),
		keyOp(op.KindRaise, "expiring", 5).WithDeadline(h.now.Add(100*day).UnixMilli()))
	for _, key := range []string{"upgraded", "imported"} {
		for _, first := range firstDeadlines(key) {
			h.refusedAs(first, op.Protected)
		}
	}

	h.now = h.now.Add(time.Second)
	h.run(incr("today"))
	h.now = h.now.Add(day)
	h.reopen()
	for _, key := range []string{"aged", "persisted"} {
		h.run(incr(key)) // use does not make it young
		for _, first := range firstDeadlines(key) {
			h.refusedAs(first, op.Protected)
		}
	}
	for _, key := range []string{"today", "expiring"} {
		h.want(expireIn(key, time.Hour), 1)
		h.want(keyOp(op.KindDel, key, 0), 1)
	}
}

func TestOneRuleLetsACounterEnd(t *testing.T) {
	for _, option := range [][]string{{"TALLY", "yes"}, {"PROTECT", "no"}, {"REWIND", "allow"}} {
		h := newHarness(t)
		h.setRule("k*", option...)
		for _, ending := range append(h.endings("k"), firstDeadlines("k")...) {
			h.run(keyOp(op.KindDrop, "k", 0), keyOp(op.KindRaise, "k", 1))
			if res := h.run(ending); res.Code != op.OK {
				t.Errorf("under %v, %+v gave %+v", option, ending, res)
			}
		}
	}
}

func TestATallyBehavesAsInRedisWhateverWiderRulesSay(t *testing.T) {
	h := newHarness(t)
	h.setRule("*", "START", "1000", "INCREMENT", "2", "CREATE", "strict", "PROTECT", "yes", "REWIND", "ignore", "MODE", "local")
	h.setRule("stock:*", "TALLY", "yes")
	h.setRule("stock:capped", "MAX", "3")
	h.run(op.Floor(5000))
	h.want(incr("stock:a").With(op.AfterRead), 1)
	h.want(keyOp(op.KindIncr, "stock:a", -3), -2)
	h.run(keyOp(op.KindSet, "stock:a", -9))
	h.want(incr("stock:a"), -8)
	h.want(op.Lease([]byte("stock:a"), 32, 0), 0) // a crash would add the rest of it to the stock
	h.refusedAs(keyOp(op.KindRange, "stock:a", 5), op.WrongCommand)
	h.refusedAs(keyOp(op.KindIncr, "stock:capped", 4), op.Exhausted)
	h.want(op.Op{Kind: op.KindFlush}, 0)

	h.setRule("stock:ids", "TALLY", "no")
	h.refusedAs(incr("stock:ids"), op.NotCreated)
}

func TestAKeyBelongsToTheFirstDatabaseThatWritesIt(t *testing.T) {
	in := func(database uint8, o op.Op) op.Op {
		o.Database = database
		return o
	}
	h := newHarness(t)
	h.setRule("k", "TALLY", "yes")
	h.want(incr("k"), 1)
	h.want(in(2, keyOp(op.KindGet, "k", 0)), 1)
	h.want(in(1, incr("k")), 2)
	h.reopen()
	for _, foreign := range []op.Op{incr("k"), keyOp(op.KindGet, "k", 0), keyOp(op.KindDel, "k", 0), keyOp(op.KindSet, "k", 9), expireIn("k", time.Hour), keyOp(op.KindWatch, "k", 0)} {
		h.refusedAs(in(2, foreign), op.OtherDatabase)
	}
	if res := h.run(in(1, incr("k")), in(2, incr("k"))); res.Cause() != op.OtherDatabase {
		t.Errorf("after an increment in the same entry: %+v", res)
	}
	for _, listing := range []op.Op{op.Keys([]byte("*")), op.Scan([]byte("*"), 0, 10)} {
		for database, want := range []int{1, 1, 0} {
			if got := h.listed(in(uint8(database), listing)); len(got) != want {
				t.Errorf("database %d lists %q", database, got)
			}
		}
	}
	h.want(incr("k"), 4)
	h.want(keyOp(op.KindDel, "k", 0), 1)
	h.want(in(2, incr("k")), 1)
	h.refusedAs(in(1, incr("k")), op.OtherDatabase)
}

func TestASecretIsNoTokensNameOrID(t *testing.T) {
	h, secret := newHarness(t), op.HashToken([]byte("s3cret"))
	add := func(text string) op.Op { return op.TokenAdd(op.HashToken([]byte(text)), []byte("more:*")) }
	h.want(op.TokenAdd(secret, []byte("shop:*")).WithTokenSettings([]byte("shop"), 0), 0)
	h.reopen()
	for _, slip := range []op.Op{add("shop"), add(secret.ID()), add("other").WithTokenSettings([]byte("s3cret"), 0)} {
		h.refusedAs(slip, op.UnsafeChange)
	}
	h.want(add("s3cret"), 0)
	h.want(op.TokenRevoke([]byte("shop")), 1)
	h.want(add(secret.ID()), 0)
}
