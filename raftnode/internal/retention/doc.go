// Package retention decides when a node takes a snapshot, how much of the Raft log to keep, and when to shrink the
// log's file. The package does no I/O and reads no clock.
//
// Every decision goes by bytes, since an entry may have a hundred or ten million. The log keeps
//
//   - the entries after the snapshot, bounded by a [Schedule],
//   - a few trailing entries in any case (see [FirstTrailing]), and
//   - on the leader, the entries that members still need, bounded by [Needs].
//
// On a small disk the log keeps less. A [Disk] says how much, and how large the store may grow.
package retention

// A snapshot of up to cheapSnapshotBytes is written or installed in a moment.
const cheapSnapshotBytes = 8 << 20

// A Snapshot describes a node's newest snapshot, or is zero if there is none.
type Snapshot struct {
	Index       uint64
	Bytes, Keys int64
}

// costBytes is the work saved by not writing or sending a snapshot of this size.
func (s Snapshot) costBytes() int64 { return max(s.Bytes-cheapSnapshotBytes, 0) }
