package fsm

import (
	"testing"
	"time"
)

func (h *harness) endings(key string) []Op {
	return []Op{
		op(OpDel, key, 0), op(OpGuardDeletable, key, 0), expireIn(key, 0), expireIn(key, -time.Hour), op(OpExpire, key, 0).WithDeadline(1),
		op(OpSet, key, 99).WithDeadline(1), IncrWithinOp([]byte(key), 1, Bounds{0, 999, false}).WithDeadline(1),
	}
}

func firstDeadlines(key string) []Op {
	const hourMs = 3_600_000
	return []Op{
		expireIn(key, time.Hour), op(OpSet, key, 99).WithDeadline(hourMs).With(Relative),
		IncrWithinOp([]byte(key), 1, Bounds{0, 999, false}).WithDeadline(hourMs).With(Relative),
	}
}

func TestACounterWithoutADeadlineCannotBeEndedByDefault(t *testing.T) {
	h := newHarness(t)
	h.rule("inv", "MODE", "gapless")
	h.rule("ignoring", "REWIND", "ignore")
	for key, remedy := range map[string]string{"userId": "SEQ.RULE SET userId TALLY yes", "inv": "SEQ.RULE SET inv REWIND allow", "ignoring": "TALLY yes"} {
		h.want(incr(key), 1)
		for _, ending := range h.endings(key) {
			h.refusedAs(ending, Protected)
			h.refused(ending, remedy)
		}
		h.want(incr(key), 2)
		h.want(op(OpDrop, key, 0), 1)
	}
}

func TestOnlyANewCounterGetsAFirstDeadlineByDefault(t *testing.T) {
	h := format1Harness(t)
	h.run(incr("upgraded"))
	h.commit(1, activation(Newest()))
	h.run(op(OpRaise, "imported", 5), incr("aged"), incr("persisted"), expireIn("persisted", time.Hour), op(OpPersist, "persisted", 0),
		op(OpRaise, "expiring", 5).WithDeadline(h.now.Add(100*day).UnixMilli()))
	for _, key := range []string{"upgraded", "imported"} {
		for _, first := range firstDeadlines(key) {
			h.refusedAs(first, Protected)
		}
	}

	h.now = h.now.Add(time.Second)
	h.run(incr("today"))
	h.now = h.now.Add(day)
	h.reopen()
	for _, key := range []string{"aged", "persisted"} {
		h.run(incr(key)) // use does not make it young
		for _, first := range firstDeadlines(key) {
			h.refusedAs(first, Protected)
		}
	}
	for _, key := range []string{"today", "expiring"} {
		h.want(expireIn(key, time.Hour), 1)
		h.want(op(OpDel, key, 0), 1)
	}
}

func TestOneRuleLetsACounterEnd(t *testing.T) {
	for _, option := range [][]string{{"TALLY", "yes"}, {"PROTECT", "no"}, {"REWIND", "allow"}} {
		h := newHarness(t)
		h.rule("k*", option...)
		for _, ending := range append(h.endings("k"), firstDeadlines("k")...) {
			h.run(op(OpDrop, "k", 0), op(OpRaise, "k", 1))
			if res := h.run(ending); res.Code != OK {
				t.Errorf("under %v, %+v gave %+v", option, ending, res)
			}
		}
	}
}

func TestATallyBehavesAsInRedisWhateverWiderRulesSay(t *testing.T) {
	h := newHarness(t)
	h.rule("*", "START", "1000", "INCREMENT", "2", "CREATE", "strict", "PROTECT", "yes", "REWIND", "ignore", "MODE", "local")
	h.rule("stock:*", "TALLY", "yes")
	h.rule("stock:capped", "MAX", "3")
	h.run(FloorOp(5000))
	h.want(incr("stock:a").With(AfterRead), 1)
	h.want(op(OpIncr, "stock:a", -3), -2)
	h.run(op(OpSet, "stock:a", -9))
	h.want(incr("stock:a"), -8)
	h.want(LeaseOp([]byte("stock:a"), 32, 0), 0) // a crash would add the rest of it to the stock
	h.refusedAs(op(OpRange, "stock:a", 5), WrongCommand)
	h.refusedAs(op(OpIncr, "stock:capped", 4), Exhausted)
	h.want(Op{Kind: OpFlush}, 0)

	h.rule("stock:ids", "TALLY", "no")
	h.refusedAs(incr("stock:ids"), NotCreated)
}

func TestAKeyBelongsToTheFirstDatabaseThatWritesIt(t *testing.T) {
	in := func(database uint8, op Op) Op {
		op.Database = database
		return op
	}
	h := newHarness(t)
	h.rule("k", "TALLY", "yes")
	h.want(incr("k"), 1)
	h.want(in(2, op(OpGet, "k", 0)), 1)
	h.want(in(1, incr("k")), 2)
	h.reopen()
	for _, foreign := range []Op{incr("k"), op(OpGet, "k", 0), op(OpDel, "k", 0), op(OpSet, "k", 9), expireIn("k", time.Hour), op(OpWatch, "k", 0)} {
		h.refusedAs(in(2, foreign), OtherDatabase)
	}
	if res := h.run(in(1, incr("k")), in(2, incr("k"))); res.Cause() != OtherDatabase {
		t.Errorf("after an increment in the same entry: %+v", res)
	}
	for _, listing := range []Op{KeysOp([]byte("*")), ScanOp([]byte("*"), 0, 10)} {
		for database, want := range []int{1, 1, 0} {
			if got := h.listed(in(uint8(database), listing)); len(got) != want {
				t.Errorf("database %d lists %q", database, got)
			}
		}
	}
	h.want(incr("k"), 4)
	h.want(op(OpDel, "k", 0), 1)
	h.want(in(2, incr("k")), 1)
	h.refusedAs(in(1, incr("k")), OtherDatabase)
}

func TestASecretIsNoTokensNameOrID(t *testing.T) {
	h, secret := newHarness(t), HashToken([]byte("s3cret"))
	add := func(text string) Op { return TokenAddOp(HashToken([]byte(text)), []byte("more:*")) }
	h.want(TokenAddOp(secret, []byte("shop:*")).WithTokenSettings([]byte("shop"), 0), 0)
	h.reopen()
	for _, slip := range []Op{add("shop"), add(secret.ID()), add("other").WithTokenSettings([]byte("s3cret"), 0)} {
		h.refusedAs(slip, UnsafeChange)
	}
	h.want(add("s3cret"), 0)
	h.want(TokenRevokeOp([]byte("shop")), 1)
	h.want(add(secret.ID()), 0)
}
