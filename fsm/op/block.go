package op

import "github.com/incrd/incrd/internal/codec"

// BlockEnd returns where the block of joined operations that begins at start ends.
// A block takes effect as one.
func BlockEnd(ops []Op, start int) int {
	end := start + 1
	for end < len(ops) && ops[end].Has(Joined) {
		end++
	}
	return end
}

// Reject answers a whole block with an Error or an Refusal.
func Reject(results []Result, err error) {
	rejection := Failure(err)
	rejection.Code = Rejected
	for i := range results {
		results[i] = rejection
	}
}

// FillPending puts the results of a request's logged operations in their places.
func FillPending(results, logged []Result) {
	for i := range results {
		if results[i].Code == Pending {
			results[i], logged = logged[0], logged[1:]
		}
	}
}

// Deferred reports whether the operation has not run, since its block or an earlier
// one of its request must wait. If the one that is the cause is Wide, send a Survey
// for it until that is done. Then send them all again.
func (r *Result) Deferred() (waits, cause bool) {
	waits = r.Cause() == deferred
	return waits, waits && r.n != 0
}

// Defer answers the operations of a request from some block on, because of the first.
func Defer(results []Result) {
	for i := range results {
		results[i] = Deferral(i == 0)
	}
}

func Deferral(cause bool) Result {
	return Result{Code: Rejected, n: codec.Bit(cause), Text: deferredText}.causedBy(deferred)
}

// deferredText is part of format 2, whose release sends no Cause and tells a deferral by this text.
const deferredText = "ERR the operation needs a survey of its keys; nothing has changed"
