// Package retention decides when a node takes a snapshot, how much of its log it
// keeps, and when the log's file is written anew. It does no I/O and reads no clock.
//
// All of it goes by bytes, since an entry may have a hundred or ten million. The log holds
//
//   - what the snapshot lacks, which a [Schedule] bounds,
//   - a short tail in any case, and
//   - on the leader, what members still need, which [Needs] bounds.
package retention

// cheapSnapshotBytes are written or installed in a moment.
const cheapSnapshotBytes = 8 << 20

// A Snapshot describes a node's newest one. It is zero if there is none.
type Snapshot struct {
	Index       uint64
	Bytes, Keys int64
}

// costBytes is what there is to gain by avoiding such a snapshot.
func (s Snapshot) costBytes() int64 { return max(s.Bytes-cheapSnapshotBytes, 0) }
