package fsm

import (
	"bytes"
	"fmt"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/internal/storage"
	"github.com/incrd/incrd/fsm/op"
)

// A txn runs the operations of one entry, or one read.
type txn struct {
	rows    *storage.Tx
	state   *State
	catalog *Catalog
	work    *work
	limits  *Limits
	format  dataformat.Version // the entry's data format, which may be older than the store's
	nowMs   int64
	zones   map[string]int64
	room    op.Room
	// shortlist is nil unless the rows are the store's own.
	shortlist *shortlist
	// by and quota are those of the running request.
	by    string
	quota op.Quota
	// promised and lateBytes are explained in growth.go.
	promised  promise
	lateBytes int64

	// needsLog is set when a read meets a counter that must be changed first.
	readOnly, needsLog bool
	// The entry's spent budget: scans of counters, counters and rules visited, and counters that admitScan has allowed.
	scans, scannedRows, admittedRows int
	probedWorkers                    int
	// trial means that the rows are a private copy, but the catalog is not.
	trial bool
	// cancelled reports whether a listing should give up.
	cancelled func() bool
	// uncertainChanges is set only by ApplyUncertain, and collects each changed counter's highest earlier record.
	uncertainChanges map[string]record
	// sparedLedger means that an uncertain entry has kept a counter which the entry would have dropped.
	sparedLedger bool

	// latest is the counter of the running or previous operation. If incremented is set, latest equals the stored row,
	// so a busy gapless key needs no look-up for its next increment.
	latest      counter
	incremented bool
	// scratch is room for encoding a row, which Put then copies.
	scratch [256]byte
}

// uncertain reports whether the entry may never have been committed; see ApplyUncertain.
func (t *txn) uncertain() bool { return t.uncertainChanges != nil }

// maxErrorBytes bounds the error texts of one request, since every replica stores the request's results.
const maxErrorBytes = 1 << 20

// maxReadBytes does the same for what the reads of one block return, from data format 3 on.
const maxReadBytes = 4 << 20

// runAll runs a request's operations in order. It checks at the start of each block whether the rest must be deferred.
func (t *txn) runAll(ops []op.Op) []op.Result {
	results := make([]op.Result, len(ops))
	errorBytes, readBytes, undeferred, prefetched := 0, 0, 0, 0
	for i := 0; i < len(ops); i++ {
		o := &ops[i]
		if i >= prefetched {
			prefetched = i + t.prefetch(ops[i:])
		}
		if i >= undeferred && t.format >= surveys && (o.Kind.Wide() || i+1 < len(ops) && ops[i+1].Has(op.Joined)) {
			undeferred = op.BlockEnd(ops, i)
			if t.deferBlock(ops[i:undeferred], results[i:]) {
				break
			}
		}
		results[i] = t.run(o)
		if results[i].Code == op.Failed {
			errorBytes += len(results[i].Text)
			if errorBytes > maxErrorBytes {
				results[i] = refusal(op.OverLimit, "refused, after too many other errors to explain; send this command alone to see why")
			}
		}
		if !o.Has(op.Joined) {
			readBytes = 0
		}
		if results[i].Code == op.OK && results[i].Text != "" && o.Kind.Reads() && t.format >= dataformat.V3 {
			readBytes += len(results[i].Text)
			if readBytes > maxReadBytes && o.Has(op.Joined) {
				results[i] = refusal(op.OverLimit, "the transaction's reads exceed the limit of %d MiB; its writes have run, so send only this read again", maxReadBytes>>20)
			}
		}
		if !o.Kind.Guards() {
			t.promised = promise{kept: max(t.promised.kept-1, 0)}
		} else if results[i].Code != op.OK {
			t.promised = promise{}
			for n := o.Covered(); n > 0 && i+1 < len(ops); n-- {
				i++
				results[i] = results[i-1]
			}
		}
	}
	return results
}

// prefetch has the counters of the next operations fetched together, and returns how many operations it has covered.
func (t *txn) prefetch(ops []op.Op) int {
	ops = ops[:min(len(ops), storage.PrefetchKeys)]
	keys := make([][]byte, 0, storage.PrefetchKeys)
	for i := range ops {
		// A lease follows an operation on its key.
		if o := &ops[i]; o.Kind != op.KindLease && len(o.Key) > 0 && (i == 0 || !bytes.Equal(o.Key, ops[i-1].Key)) {
			keys = append(keys, o.Key)
		}
	}
	t.rows.Prefetch(counterTable, keys)
	return len(ops)
}

func (t *txn) run(o *op.Op) op.Result {
	if o.Kind.OnCounter() && (!t.incremented || !bytes.Equal(o.Key, t.latest.key)) {
		t.findInto(&t.latest, o.Key)
	}
	t.incremented = false
	if o.Kind.Lists() {
		return refusal(op.Invalid, "a listing cannot share a transaction; send it alone")
	}
	if o.Kind.OnCounter() && o.Database != 0 {
		if !t.latest.reachedBy(o) {
			return t.latest.refuseDatabase()
		}
		t.assignDatabase(o, &t.latest)
	}
	res := appliers[o.Kind](t, o)
	t.incremented = o.Kind == op.KindIncr && res.Code == op.OK
	return res
}

var (
	success = op.Result{Code: op.OK}
	missing = op.Result{Code: op.Missing}
)

func refusal(cause op.Cause, reason string, args ...any) op.Result {
	return op.Failure(op.Refuse(cause, fmt.Sprintf(reason, args...)))
}

// failed makes the result of an error that is not a refusal. The text starts with a Redis error code.
func failed(text string) op.Result { return op.Failure(op.Error(text)) }
