package main

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/site"
)

// recordDefaults has the safeguards of format 3 at their exact bounds, which the draws seldom meet.
func (r *recorder) recordDefaults() {
	c := r.newCluster("defaults", nil)
	c.turnTo(themes[0])
	c.activate(dataformat.V2, site.None)
	c.each(c.ruleSet("old:*", "INCREMENT 2 REWIND allow"), c.ruleSet("old:1*", "MODE gapless"), c.ruleSet("wide*", "MODE local FORMAT {key}{n:2}"),
		c.ruleSet("ord:*", "START 5"), c.ruleSet("*:n", "MAX 9"), next("elder"))
	adjacent := c.ruleSet("adjacent*", "FORMAT {key}-{n}")
	adjacent.Arg = bytes.Replace(adjacent.Arg, []byte("-{n}"), []byte("{n}-"), 1) // only the release of format 2 takes such a FORMAT
	c.each(adjacent, next("adjacent1"))
	for c.format < dataformat.Newest() {
		c.activateNext()
	}
	c.each(configure(op.Edits{Rules: []op.Op{c.ruleSet("ord:*", "START 6")}}), ruleDel("*:n"), next("adjacent1"), c.ruleSet("adjacent*", "MAX 99"))
	for _, scene := range []func(){c.expireByAge, c.fillTheStore, c.rotateTokens, c.backdate, c.voidNewForms} {
		scene()
	}
	c.each(c.ruleSet("java", "START 9"), next(fsm.JavaString+"\x00\x04java"), op.Set([]byte(fsm.JavaString+"\x00\x04java"), 9),
		next(fsm.JavaString+"\x00\x03tea"), c.ruleSet("java", "REWIND allow"), op.Set([]byte("java"), 3))
	c.each(c.ruleSet("fit*", "FORMAT {key}{n:2}"), raise("fit1", 98), next("fit1"), next("fit1"), c.ruleSet("fit*", "FORMAT {key}{n:3}"),
		c.ruleSet("fit*", "START 100"))
	c.each(c.ruleSet("stop", "PAUSED yes"), configure(op.Edits{Rules: []op.Op{ruleDel("stop")}}), configure(op.Edits{Rules: []op.Op{c.ruleSet("stop", "PAUSED no")}}))

	c.each(c.ruleSet("stock:*", "TALLY yes"), raise("stock:1", 5), raise("stock:2", 5), raise("stock:3", 5))
	c = r.newCluster("defaults after a restore", c)
	c.each(c.ruleSet("stock:1", "TALLY no"), c.ruleSet("stock:2", "TALLY no MODE gapless"), next("stock:1"), next("stock:2"))
	c.each(next("day"), raise("day", 50), next("day"), c.nextAt("day", 1), op.RaiseAt([]byte("day"), 50, c.daysAgo(1)), c.nextAt("day", 1))
	c.each(op.RaiseAt([]byte("day:lost"), 5, c.daysAgo(1)))
	c.trueMs += dayMs
	c.each(c.nextAt("day:jumps", 0), c.nextAt("day:jumps", 1))
	c.each(op.Floor(10), next("new"), op.Floor(0), ruleDel("stock:*"), next("stock:3"))
	c.end()
}

// expireByAge gives a first deadline to keys in the last millisecond of their youth, and in the next.
func (c *cluster) expireByAge() {
	expire := func(key string) op.Op {
		return op.Op{Kind: op.KindExpire, Flags: op.Relative, Key: []byte(key)}.WithDeadline(hourMs)
	}
	c.each(next("young"), next("aged"), raise("raised", 1), expire("raised"), expire("elder"))
	c.trueMs += dayMs
	endsIn(op.OK, c.send(expire("young")))
	c.trueMs++
	endsIn(op.Failed, c.send(expire("aged")))
}

// fillTheStore has an MSET that just fits and one that does not, and a session whose results have no room.
func (c *cluster) fillTheStore() {
	mset := func(a, b string) []op.Op {
		return joined(op.GuardSettable([]byte(a), 1).Covering(3), op.GuardSettable([]byte(b), 1).Covering(2), op.Set([]byte(a), 1), op.Set([]byte(b), 1))
	}
	c.room = op.Room{MaxKeys: c.store.State().Keys + 3}
	endsIn(op.OK, c.send(mset("m1", "m2")...))
	endsIn(op.Failed, c.send(mset("m3", "m4")...))
	c.each(c.ruleSet("book*", "MODE gapless LEDGER yes"), next("book1"), generatorSet("large", "LAYOUT time:41,worker:16,seq:6 POOL 0 60000"))
	c.room = op.Room{MaxGrownBytes: op.NoRoom}
	c.each(op.Void([]byte("book1"), []byte("1"), nil), generatorSet("more", "LAYOUT twitter"), op.WorkerLease([]byte("large"), []byte("holder"), secondMs))
	for room := range int64(30) { // where the MSET begins to fit shows what its first key is estimated at
		c.room = op.Room{MaxGrownBytes: c.store.State().GrownBytes + 20*room}
		c.send(mset(fmt.Sprint("book:a", room), fmt.Sprint("book:b", room))...)
	}
	for i, room := range []op.Room{{MaxGrownBytes: op.NoRoom}, {}, {MaxGrownBytes: op.NoRoom}} {
		c.room = room
		c.commit(c.renewal(op.Request{ID: op.RequestID{Session: 1, Seq: uint64(i + 1)}, Ops: slices.Repeat([]op.Op{next("m1")}, 200)}))
		c.hashRows()
	}
	c.room = op.Room{}
}

// rotateTokens ends a token's first secret, which then begins another token, and swaps the names of the two.
func (c *cluster) rotateTokens() {
	first, second := op.HashToken([]byte("first")), op.HashToken([]byte("second"))
	spec := func(name string, secret op.TokenHash) op.TokenSpec {
		return op.TokenSpec{Name: name, Secrets: []op.TokenHash{secret}, Patterns: []string{"*"}}
	}
	c.each(op.TokenAdd(first, []byte("*")).WithTokenSettings([]byte("shop"), op.AccessRead),
		op.TokenChange{Token: op.RefToken([]byte("shop")), Verb: op.AddSecret, Secret: second}.Op())
	c.each(op.TokenRevoke([]byte(first.ID())), op.TokenAdd(first, []byte("*")).WithTokenSettings([]byte("till"), 0))
	c.each(configure(op.Edits{Tokens: []op.TokenSpec{spec("shop", first), spec("till", second)}}),
		configure(op.Edits{Tokens: []op.TokenSpec{spec("default", op.HashToken([]byte("third")))}}))
}

// backdate issues in the period before, first without a raise there, and repeats a request as it was and otherwise.
func (c *cluster) backdate() {
	day := []byte("day")
	c.each(c.ruleSet("day*", "MODE gapless LEDGER yes FORMAT {yyyy}{mm}{dd}-{n}"), next("day"), c.nextAt("day", 1),
		op.RaiseAt(day, 7, c.daysAgo(1)), c.nextAt("day", 1), op.RaiseAt(day, 3, c.daysAgo(1)), c.nextAt("day", 2))
	c.each(c.ruleSet("day:strict", "CREATE strict"), op.RaiseAt([]byte("day:strict"), 7, c.daysAgo(1)), op.RaiseAt([]byte("day:new"), 7, c.daysAgo(1)),
		c.ruleSet("day:jumps", "MODE ordered LEDGER no"), next("day:jumps"))
	c.trueMs += dayMs
	for _, count := range []int64{3, 3, 2} {
		o, err := op.Next(day, op.NextOptions{Count: count, Date: c.daysAgo(1), RequestID: []byte("late")})
		check(err)
		c.each(o, op.LookUpRequest(day, []byte("late")))
	}
}

// voidNewForms has a ledger find IDs with a week and with each new alphabet, also in lower case.
func (c *cluster) voidNewForms() {
	for i, form := range []string{"{wyyyy}-W{ww}-{n}", "{code:6}{check} ALPHABET consonants", "{code:6}{check} ALPHABET chars:0123456789ABCDEF", "É-{code:6} ALPHABET base32"} {
		key := fmt.Sprint("form", i)
		id := c.send(c.ruleSet(key, "MODE gapless LEDGER yes FORMAT "+form), next(key))[1].Issue().Text
		c.each(op.LookUp([]byte(key), bytes.ToLower([]byte(id))))
		endsIn(op.OK, c.send(op.Void([]byte(key), []byte(id), nil)))
	}
}

func (c *cluster) nextAt(key string, daysAgo int64) op.Op {
	o, err := op.Next([]byte(key), op.NextOptions{Count: 1, Date: c.daysAgo(daysAgo)})
	check(err)
	return o
}
