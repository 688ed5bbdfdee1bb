package op

import "github.com/incrd/incrd/internal/codec"

// BlockEnd returns the index after the block of joined operations that begins at start. A block is atomic.
func BlockEnd(ops []Op, start int) int {
	end := start + 1
	for end < len(ops) && ops[end].Has(Joined) {
		end++
	}
	return end
}

// Reject answers a whole block with an Error or a Refusal.
func Reject(results []Result, err error) {
	rejection := Failure(err)
	rejection.Code = Rejected
	for i := range results {
		results[i] = rejection
	}
}

// FillPending replaces the Pending results of a pipeline, in order, with the results of its logged operations.
func FillPending(results, logged []Result) {
	for i := range results {
		if results[i].Code == Pending {
			results[i], logged = logged[0], logged[1:]
		}
	}
}

// Deferred reports whether the operation has not run because its block, or an earlier block of its request, must wait
// for a long change. cause is true for the operation that is waited for. The leader's planner drives that operation's
// survey, and the client's node only sends the deferred operations again until they run.
func (r *Result) Deferred() (waits, cause bool) {
	waits = r.Cause() == deferred
	return waits, waits && r.n != 0
}

// Defer defers the rest of a request, with the first of the results as the cause.
func Defer(results []Result) {
	for i := range results {
		results[i] = Deferral(i == 0)
	}
}

// Deferral makes the result that Deferred reads.
func Deferral(cause bool) Result {
	return Result{Code: Rejected, n: codec.Bit(cause), Text: deferredText}.causedBy(deferred)
}

// deferredText must not change: the release of data format 2 sends no Cause, and recognises a deferral by this text.
const deferredText = "ERR the operation needs a survey of its keys; nothing has changed"
