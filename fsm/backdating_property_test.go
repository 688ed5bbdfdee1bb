package fsm

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
)

// A bookkeeper uses a monthly key at random, and remembers what any cluster has told it, lost or not.
type bookkeeper struct {
	*harness
	random  *rand.Rand
	gapless bool
	// last has the highest number that each month has given out or been raised to.
	last map[string]int64
	// unraised has the months in which a lost cluster has gone further than a held key knows. Plain SEQ.NEXT would
	// repeat their numbers after a reset of the clock, so there the bookkeeper sends only AT, which must refuse.
	unraised map[string]bool
	// ends has the ledger's last number in each month, as of the entry at position.
	ends     map[string]int64
	position int64
	counts   map[string]int
}

const bookkeeperSkip = 100_000

func monthOf(at time.Time) string { return at.Format("200601") }

func (b *bookkeeper) someDate() time.Time {
	return time.Date(b.now.Year(), b.now.Month()+time.Month([]int{0, 0, -1, -1, -1, -1, -2, 1}[b.random.IntN(8)]), 1+b.random.IntN(28), 0, 0, 0, 0, time.UTC)
}

// someOp makes an operation for which noteAnswer knows the month.
func (b *bookkeeper) someOp() op.Op {
	date, count := b.someDate(), 1+b.random.Int64N(3)
	switch draw := b.random.IntN(10); {
	case draw < 2:
		return op.RaiseAt([]byte("inv"), b.last[monthOf(date)]+b.random.Int64N(2), op.DateOf(date))
	case draw < 4 && len(b.unraised) == 0:
		return nextOf(count, "", "")
	default:
		return nextOf(count, date.Format(time.DateOnly), fmt.Sprint(b.random.Int64()))
	}
}

func (b *bookkeeper) noteAnswer(o op.Op, res op.Result) {
	b.t.Helper()
	month := monthOf(o.Date().Midnight())
	switch {
	case res.Cause() == op.ClosedPeriod || res.Cause() == op.Held:
		b.counts["refused"]++
		return
	case res.Code != op.OK:
		b.t.Fatalf("%+v gave %+v", o, res)
	case o.Date() != 0 && month != monthOf(b.now) && month != monthOf(b.now.AddDate(0, 0, -b.now.Day())):
		b.t.Fatalf("%s was accepted on %s", o.Date(), b.now)
	case o.Kind == op.KindRaiseAt:
		b.last[month] = max(b.last[month], o.Value())
		delete(b.unraised, month)
		return
	case o.Date() != 0 && month != monthOf(b.now):
		b.counts["dated back"]++
	}
	for id := range op.Texts(&o, &res) {
		date, digits, _ := strings.Cut(id, "-")
		n, _ := strconv.ParseInt(digits, 10, 64)
		if n <= b.last[date[:6]] {
			b.t.Fatalf("ID REPEATED OR WENT BACK: %s follows %d", id, b.last[date[:6]])
		}
		if o.Date() != 0 && date != fmt.Sprint(int64(o.Date())) {
			b.t.Fatalf("%s does not bear the date %s", id, o.Date())
		}
		b.last[date[:6]] = n
	}
}

// send runs an operation, and requires a repeat of its request ID to give the same.
func (b *bookkeeper) send(o op.Op) {
	b.t.Helper()
	res := b.run(o)
	if b.noteAnswer(o, res); res.Code == op.OK && o.Has(op.Once) {
		if again := b.run(o); again.Issue().Last != res.Issue().Last || again.Text != res.Text {
			b.t.Fatalf("%+v was repeated as %+v", res, again)
		}
	}
}

// copyOfStore is what a follower has after it has installed a snapshot.
func (b *bookkeeper) copyOfStore() *Store {
	store := InMemory(tinyLimits)
	if _, err := store.Restore(bytes.NewReader(b.snapshot())); err != nil {
		b.t.Fatal(err)
	}
	return store
}

// loseCluster restores a copy whose last entry is uncertain. The lost cluster goes on for a while, with or without it.
func (b *bookkeeper) loseCluster() {
	survivor, index, before, unraised := b.copyOfStore(), b.index, maps.Clone(b.last), maps.Clone(b.unraised)
	ops := []op.Op{b.someOp(), b.someOp()}
	uncertain := b.entry(op.Request{Ops: ops})
	if b.random.IntN(2) == 0 {
		for i, res := range b.commit(1, uncertain).Results[0] {
			b.noteAnswer(ops[i], res)
		}
	}
	for range b.random.IntN(8) {
		b.now = b.now.Add(time.Duration(b.random.IntN(10)) * day)
		b.send(b.someOp())
	}
	b.Store, b.unraised = survivor, unraised // the lost cluster's raises are lost with it
	if err := b.ApplyUncertain(index+1, 1, uncertain, nil); err != nil {
		b.t.Fatal(err)
	}
	b.recover(bookkeeperSkip)
	for month, n := range b.last {
		if b.gapless && n != before[month] {
			b.unraised[month] = true
		}
	}
	if b.gapless {
		known := new(b.run(keyOp(op.KindCurrent, "inv", 0))).Value()
		b.send(op.RaiseAt([]byte("inv"), max(b.last[monthOf(b.now)], known), op.DateOf(b.now)))
	}
}

// audit requires the new entries to continue their months without a hole or a double, and finds each kept one again.
func (b *bookkeeper) audit() {
	b.t.Helper()
	entries := b.entries("inv")
	for _, e := range entries {
		if e.Position <= b.position {
			continue
		}
		if e.Position != b.position+1 || e.First != b.ends[e.Period]+1 {
			b.t.Fatalf("HOLE OR DOUBLE: %+v follows position %d and number %d", e, b.position, b.ends[e.Period])
		}
		b.position, b.ends[e.Period] = e.Position, e.Last
	}
	for range min(len(entries), 3) {
		e := &entries[b.random.IntN(len(entries))]
		if e.ID == "" {
			continue
		}
		if b.random.IntN(4) == 0 {
			b.run(voiding(e.ID))
			e.Void = &op.Voiding{Reason: "torn"}
		}
		b.found(e.ID, summary(*e))
	}
}

func (b *bookkeeper) step() {
	switch draw := b.random.IntN(100); {
	case draw < 15:
		b.now = b.now.Add(time.Duration(b.random.IntN(25)) * day)
		b.run(op.Sweep(true))
	case draw < 17 && b.keepsAll():
		b.resetTo(b.now.Add(-time.Duration(b.random.IntN(150)) * day))
		b.counts["reset"]++
	case draw < 19:
		b.Store = b.copyOfStore()
	case draw < 22:
		b.loseCluster()
		b.counts["restore"]++
	default:
		b.send(b.someOp())
	}
}

// keepsAll is false if entries are trimmed. After a reset of the clock, a long-trimmed month would be entered again.
func (b *bookkeeper) keepsAll() bool { return b.Rule([]byte("inv")).Ledger.Days() == 0 }

func TestATKeepsSerialsUniqueAndLedgersWhole(t *testing.T) {
	counts := map[string]int{}
	for seed := range uint64(90) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			h := &harness{t: t, Store: InMemory(tinyLimits), now: time.Date(2026, 11, 20, 12, 0, 0, 0, time.UTC)}
			h.commit(1, activation(dataformat.Newest()))
			b := &bookkeeper{
				harness: h, random: rand.New(rand.NewPCG(seed, 30)), gapless: seed%3 > 0, counts: counts,
				last: map[string]int64{}, unraised: map[string]bool{}, ends: map[string]int64{},
			}
			h.setRule("inv", "FORMAT", "{yyyy}{mm}{dd}-{n}", "RESET", "monthly")
			if b.gapless {
				h.setRule("inv", "MODE", "gapless", "LEDGER", []string{"", "yes", "9"}[seed%3])
			}
			for range 150 {
				if b.step(); b.gapless {
					b.audit()
				}
			}
		})
	}
	for _, what := range []string{"dated back", "refused", "reset", "restore"} {
		if counts[what] < 50 && !t.Failed() {
			t.Errorf("too few cases of %q: %v", what, counts)
		}
	}
}
