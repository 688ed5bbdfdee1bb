package history

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"
)

// A LedgerVerb is a command on a key with a ledger.
type LedgerVerb string

// The verbs. A GET is a raise to 0.
const (
	NextOnce  LedgerVerb = "SEQ.NEXT"
	TakeBlock LedgerVerb = "INCRBY"
	VoidID    LedgerVerb = "SEQ.VOID"
	RaiseTo   LedgerVerb = "SEQ.RAISE"
)

// A LedgerOp is a request that took effect, or may have.
type LedgerOp struct {
	Span
	Verb LedgerVerb
	// By is the token's name. Text is the request ID of a ONCE, or the reason of a void.
	By, Text string `json:",omitempty"`
	// Arg is how many numbers to take, the number to void, or the value to raise to.
	Arg int64
	// Reply is the last number taken, 1 if it voided, or the value after a raise.
	Reply int64
	Maybe bool `json:",omitempty"`
	// Void means that a ONCE was refused, since its number is void.
	Void bool `json:",omitempty"`
}

// A LedgerEntry is one that SEQ.LEDGER lists.
type LedgerEntry struct {
	Position, First, Last                    int64
	State, ID, Request, By, Reason, VoidedBy string
}

// A Ledger is all that was asked of one key, and all its entries at the end. The
// key began empty, and its IDs are Prefix and a number.
type Ledger struct {
	Prefix  string
	Ops     []LedgerOp
	Entries []LedgerEntry
}

// Judge returns the first difference between the ledger and what clients saw.
func (l *Ledger) Judge() error {
	err := l.unbroken()
	if err == nil {
		err = newAudit(l).run()
	}
	if err != nil {
		return fmt.Errorf("ledger: %w", err)
	}
	return nil
}

// unbroken checks that the entries have each position, number and request once.
func (l *Ledger) unbroken() error {
	var last int64
	requests := map[string]bool{}
	for i, e := range l.Entries {
		issued := (e.State == "issued" && e.Reason == "" || e.State == "void") && e.First == e.Last && e.ID == l.Prefix+strconv.FormatInt(e.First, 10)
		skipped := e.State == "skipped" && e.First <= e.Last && e.ID == "" && e.Request == "" && e.Reason == "raised"
		switch {
		case e.Position != int64(i+1):
			return fmt.Errorf("%+v is listed in place %d", e, i+1)
		case e.First != last+1:
			return fmt.Errorf("there is a hole or a double between %d and %+v", last, e)
		case !issued && !skipped:
			return fmt.Errorf("%+v is malformed", e)
		case requests[e.Request]:
			return fmt.Errorf("%+v is the second entry of its request", e)
		}
		last, requests[e.Request] = e.Last, e.Request != ""
	}
	return nil
}

// An audit matches the requests and the entries of an unbroken ledger. Its slices go by entry.
type audit struct {
	*Ledger
	// seenBy is when a client first saw the entry's number or a higher one. Only an earlier request explains it.
	seenBy []time.Duration
	// taken marks the entries of acknowledged blocks.
	taken []bool
}

func newAudit(l *Ledger) *audit {
	return &audit{l, slices.Repeat([]time.Duration{math.MaxInt64}, len(l.Entries)), make([]bool, len(l.Entries))}
}

func (a *audit) run() error {
	for _, op := range a.Ops {
		if !op.Maybe && !a.shows(op) {
			return fmt.Errorf("it does not show the acknowledged %+v", op)
		}
	}
	for i := len(a.seenBy) - 2; i >= 0; i-- {
		a.seenBy[i] = min(a.seenBy[i], a.seenBy[i+1])
	}
	causes := a.causes()
	for i, e := range a.Entries {
		if !causes.explain(e, a.taken[i], a.seenBy[i]) {
			return fmt.Errorf("no request explains %+v", e)
		}
	}
	return nil
}

// ending finds the entry whose last number is n.
func (a *audit) ending(n int64) (int, bool) {
	return slices.BinarySearchFunc(a.Entries, n, func(e LedgerEntry, n int64) int { return cmp.Compare(e.Last, n) })
}

// shows reports whether the ledger agrees with a reply, and notes what that reply proves.
func (a *audit) shows(op LedgerOp) bool {
	if op.Void {
		return slices.ContainsFunc(a.Entries, func(e LedgerEntry) bool { return e.Request == op.Text && e.State == "void" })
	}
	if op.Verb == VoidID {
		i, found := a.ending(op.Arg)
		return found && a.Entries[i].State == "void" && (a.Entries[i].Reason == op.Text) == (op.Reply == 1)
	}
	i, found := a.ending(op.Reply)
	if !found {
		return false
	}
	a.seenBy[i] = min(a.seenBy[i], op.Return)
	switch op.Verb {
	case RaiseTo:
		return op.Reply >= op.Arg
	case NextOnce:
		return a.Entries[i].Request == op.Text
	}
	for range op.Arg {
		if i < 0 || a.taken[i] || a.Entries[i].State == "skipped" || a.Entries[i].Request != "" {
			return false
		}
		a.taken[i] = true
		i--
	}
	return true
}

// A cause is what an entry says of the request that made or voided it.
type cause struct {
	verb     LedgerVerb
	by, text string
	number   int64
}

// causes has, for each cause, when the requests were sent that can still explain an entry.
type causes map[cause][]time.Duration

func (a *audit) causes() causes {
	all := causes{}
	add := func(op LedgerOp, number int64) {
		c := cause{op.Verb, op.By, op.Text, number}
		all[c] = append(all[c], op.Call)
	}
	for _, op := range slices.SortedFunc(slices.Values(a.Ops), func(x, y LedgerOp) int { return cmp.Compare(x.Call, y.Call) }) {
		switch {
		case op.Verb == NextOnce:
			add(op, 0)
		case op.Verb == TakeBlock:
			for back := range op.Arg {
				add(op, max(op.Reply-back, 0)) // without a reply, it has no number
			}
		case op.Maybe, op.Verb == VoidID && op.Reply == 1, op.Verb == RaiseTo && op.Reply == op.Arg:
			add(op, op.Arg)
		}
	}
	return all
}

// explain uses up the earliest request that can have made an entry, and any that voided it.
func (all causes) explain(e LedgerEntry, taken bool, seenBy time.Duration) bool {
	made := cause{verb: TakeBlock, by: e.By}
	switch {
	case e.State == "skipped":
		made.verb, made.number = RaiseTo, e.Last
	case e.Request != "":
		made.verb, made.text = NextOnce, e.Request
	case taken:
		made.number = e.Last
	}
	calls := all[made]
	if len(calls) == 0 || calls[0] > seenBy {
		return false
	}
	all[made] = calls[1:]
	return e.State != "void" || len(all[cause{VoidID, e.VoidedBy, e.Reason, e.Last}]) > 0
}
