package workload

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/gomodule/redigo/redis"

	"github.com/incrd/incrd/internal/testing/history"
)

const (
	ledgerKey    = string(Ledger)
	ledgerPrefix = "INV-"
	// A till's token can only take numbers, and a clerk's can also void and raise.
	till, clerk = "till", "clerk"
)

var ledgerSetUp = []command{
	{"SEQ.RULE", "SET", ledgerKey, "MODE", "gapless", "LEDGER", "yes", "FORMAT", ledgerPrefix + "{n}"},
	{"SEQ.TOKEN", "ADD", tokenOf(till), ledgerKey, "NAME", till},
	{"SEQ.TOKEN", "ADD", tokenOf(clerk), ledgerKey, "NAME", clerk, "ACCESS", "write"},
}

func tokenOf(name string) string { return "the-token-of-the-" + name }

// book sends one random request to the key with a ledger, and records it unless it certainly did nothing.
func (w *worker) book() bool {
	op := w.drawLedgerOp()
	sent := spellLedgerOp(op)
	t := &history.Take{Node: w.client.Name}
	t.Call = w.Now()
	r := w.clientOf(op.By).send(sent)[0]
	t.Return = w.Now()
	if id, ok := r.value.([]byte); ok {
		r.value = []byte(strings.TrimPrefix(string(id), ledgerPrefix))
	}
	op.Void = op.Verb == history.NextOnce && r.err != nil && strings.Contains(r.err.Error(), "which is void")
	if !op.Void {
		w.note(t, sent, r)
	}
	// LOADING promises only that a retry is safe, which for these holds even if they have run.
	repeatable := op.Verb == history.NextOnce || op.Verb == history.VoidID
	op.Span, op.Maybe = t.Span, t.Maybe > 0 || repeatable && r.err != nil && fateOf(r.err) == loading
	answered := len(t.IDs) == 1
	if answered {
		op.Reply, t.IDs = t.IDs[0], nil
	}
	if answered && (op.Verb == history.TakeBlock || op.Verb == history.NextOnce) {
		w.booked.Store(op.Reply)
		// The stream has only blocks, since a ONCE may repeat its ID.
		for id := op.Reply - op.Arg + 1; id <= op.Reply; id++ {
			t.IDs = append(t.IDs, id)
		}
	}
	if answered || op.Maybe || op.Void {
		w.mu.Lock()
		w.record.Ledger.Ops = append(w.record.Ledger.Ops, op)
		w.mu.Unlock()
	}
	return w.add(Ledger, history.Ordered, t)
}

// drawLedgerOp aims at what other clients have just done, so that requests meet.
func (w *worker) drawLedgerOp() history.LedgerOp {
	booked, writer, taker := w.booked.Load(), []string{"", clerk}[w.rand.IntN(2)], []string{"", clerk, till}[w.rand.IntN(3)]
	switch n := w.rand.IntN(20); {
	case n < 8:
		// One request in three repeats a recent one, whatever became of that, with the same token.
		request := w.ledgerRequests.Load() - w.rand.Int64N(5)
		if n >= 3 {
			request = w.ledgerRequests.Add(1)
		}
		by := []string{"", clerk, till}[uint64(request)%3]
		return history.LedgerOp{Verb: history.NextOnce, By: by, Text: fmt.Sprint("request ", request)}
	case n < 13 || booked == 0:
		return history.LedgerOp{Verb: history.TakeBlock, By: taker, Arg: 1}
	case n < 16:
		return history.LedgerOp{Verb: history.TakeBlock, By: taker, Arg: 2 + w.rand.Int64N(4)}
	case n < 19:
		return history.LedgerOp{Verb: history.VoidID, By: writer, Arg: booked, Text: fmt.Sprint("reason ", w.requests.Add(1))}
	default:
		return history.LedgerOp{Verb: history.RaiseTo, By: writer, Arg: booked + w.rand.Int64N(12)}
	}
}

func spellLedgerOp(op history.LedgerOp) command {
	arg := strconv.FormatInt(op.Arg, 10)
	switch {
	case op.Verb == history.NextOnce:
		return command{string(op.Verb), ledgerKey, "ONCE", op.Text}
	case op.Verb == history.VoidID:
		return command{string(op.Verb), ledgerKey, ledgerPrefix + arg, op.Text}
	case op.Verb == history.TakeBlock && op.Arg == 1:
		return command{"INCR", ledgerKey}
	default:
		return command{string(op.Verb), ledgerKey, arg}
	}
}

// clientOf returns a client of the worker's node that has a named token, or none.
func (w *worker) clientOf(name string) *client {
	if name == "" {
		return w.client
	}
	for _, c := range w.others {
		if c.user == name {
			return c
		}
	}
	c := &client{Target: w.client.Target, timeout: patience, user: name}
	w.others = append(w.others, c)
	return c
}

// ReadLedger records the key's value and then its whole ledger. No client may be running.
func (l *Load) ReadLedger(through Target) error {
	c := client{Target: through, timeout: patience}
	defer c.close()
	get := l.take(&c, command{"GET", ledgerKey})
	if len(get.IDs) != 1 {
		return fmt.Errorf("the key has no value: %s", get.Error)
	}
	ledger := &l.record.Ledger
	ledger.Prefix, ledger.Entries = ledgerPrefix, nil
	ledger.Ops = append(ledger.Ops, history.LedgerOp{Span: get.Span, Verb: history.RaiseTo, Reply: get.IDs[0]})
	for {
		r := c.send(command{"SEQ.LEDGER", ledgerKey, "FROM", strconv.Itoa(len(ledger.Entries) + 1), "COUNT", "1000"})[0]
		page, err := redis.Values(r.value, r.err)
		if len(page) == 0 {
			return err
		}
		for _, item := range page {
			entry, err := readLedgerEntry(fieldsOf(item))
			if err != nil {
				return err
			}
			ledger.Entries = append(ledger.Entries, entry)
			if entry.Position != int64(len(ledger.Entries)) {
				return nil // the judge reports it; reading on might never end
			}
		}
	}
}

func readLedgerEntry(fields map[string]string) (e history.LedgerEntry, err error) {
	number := func(field string) int64 {
		n, bad := strconv.ParseInt(fields[field], 10, 64)
		err = cmp.Or(err, bad)
		return n
	}
	e.Position, e.First, e.Last = number("position"), number("first"), number("last")
	e.State, e.ID, e.Request = fields["state"], fields["id"], fields["request"]
	e.By, e.Reason, e.VoidedBy = fields["by"], fields["reason"], fields["voided_by"]
	return e, err
}
