package pipeline

import "github.com/incrd/incrd/fsm"

// BlockEnd returns where the block of joined operations that begins at start ends.
// A block takes effect as one.
func BlockEnd(ops []fsm.Op, start int) int {
	end := start + 1
	for end < len(ops) && ops[end].Has(fsm.Joined) {
		end++
	}
	return end
}

// Reject answers a whole block with an fsm.Error or an fsm.Refusal.
func Reject(results []fsm.Result, err error) {
	rejection := fsm.Failure(err)
	rejection.Code = fsm.Rejected
	for i := range results {
		results[i] = rejection
	}
}
