package fsm

import (
	"slices"

	"github.com/incrd/incrd/fsm/internal/storage"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/codec"
)

// The store keeps the results of each session's latest logged request, so that a retry gets them again and nothing runs
// twice. Results last for keptGenerations generations of at least generationMs each, far longer than any retry. An
// entry begins at most one generation, so a step of the clock cannot age the results out.
const (
	generationMs    = 60_000
	keptGenerations = 5
)

// smallResultsBytes of a request's results are kept even when the disks are short. There are only as many sessions as
// there have been requests in flight at once.
const smallResultsBytes = 512

// errNotKept answers the retry of a request whose results had no room.
const errNotKept = op.Error("UNKNOWN the leader was lost, and the disks had no room for this command's reply; read the key before retrying")

func sessionKey(session uint64) string { return numberedKey(sessionTable, int64(session)) }

// remember keeps a request's results for a retry, replacing the session's earlier results.
func (t *txn) remember(req op.Request, results []op.Result) {
	if req.ID == (op.RequestID{}) {
		return
	}
	b := slices.Grow(t.scratch[:0], 16+len(req.Served)+8*len(results))
	b = codec.AppendUint(codec.AppendInt(b, t.state.generation), req.ID.Seq)
	row, headBytes := sessionKey(req.ID.Session), len(b)
	b = op.AppendResults(codec.AppendText(b, req.Served), results)
	if size := len(req.Served) + op.EstimateResults(results); size > smallResultsBytes {
		switch added := pageSlack * int64(size-resultsBytes(t.rows.Get(row))); {
		case added <= 0:
		case op.Reached(t.state.GrownBytes+t.lateBytes+added, t.room.MaxGrownBytes):
			b = b[:headBytes] // enough to keep a retry from running
		default:
			t.growAfterEntry(added)
		}
	}
	t.rows.Put(row, b)
}

// resultsBytes is about the size of the results in a session's row, and the same on every replica.
func resultsBytes(row []byte) int {
	r := codec.NewReader(row)
	r.Int()
	r.Uint()
	served, ahead := r.Bytes(), *r
	results := make([]op.Result, ahead.Len())
	op.ReadResults(r, results)
	return len(served) + op.EstimateResults(results)
}

// Replay fills in the results of a request that has already been applied, and reports whether the request was found.
func (s *Store) Replay(id op.RequestID, results []op.Result) (found bool) {
	s.rows.Do(func(tx *storage.Tx) {
		r := codec.NewReader(tx.Get(sessionKey(id.Session)))
		if _, seq := r.Int(), r.Uint(); seq != id.Seq {
			return
		}
		found = true
		if !r.More() {
			op.Reject(results, errNotKept)
			return
		}
		op.ReadResults(codec.NewReader(r.Bytes()), results)
		logged := make([]op.Result, countPending(results))
		op.ReadResults(r, logged)
		op.FillPending(results, logged)
	})
	return found
}

// Generation is the store's count of minutes with traffic. A sender notes the value before a request's first attempt.
func (s *Store) Generation() int64 { return s.published.Load().generation }

// Remembers reports whether Replay would still find an applied request that was first sent in a generation. If not, a
// retry cannot tell whether the request ran, and must not run it.
func (s *Store) Remembers(generation int64) bool { return generation >= s.Generation()-keptGenerations }

func countPending(results []op.Result) (n int) {
	for i := range results {
		if results[i].Code == op.Pending {
			n++
		}
	}
	return n
}

func (t *txn) ageSessions() {
	if t.nowMs < t.state.generationMs+generationMs {
		return
	}
	t.state.generation++
	t.state.generationMs = t.nowMs
	var old []string
	t.rows.Scan(sessionTable, "", func(key, data []byte) bool {
		if codec.NewReader(data).Int() < t.state.generation-keptGenerations {
			old = append(old, string(key))
		}
		return true
	})
	for _, key := range old {
		t.rows.Delete(key)
	}
}
