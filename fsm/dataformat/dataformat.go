// Package dataformat names the versions of everything that incrd stores or sends between nodes.
package dataformat

import "fmt"

// A Version is a data format: the layout and the meaning of log entries, stored
// rows, snapshots, backups and forwarded requests.
//
// A store has one active format, which only an Activate entry raises. Each entry
// names its own format and is applied by that format's rules, so a replay gives
// what it gave before.
type Version uint8

// The formats.
const (
	V1 Version = 1
	// V2 adds what docs/operations.md lists under "Data formats".
	V2 Version = 2
	// V3 adds the safe defaults: rules that inherit, protected and held counters, and the cluster's seed.
	V3 Version = 3
)

// OldestServed is the oldest format in which a leader serves. Data of format 1 still
// opens, and the first tenure activates a later one.
const OldestServed = V2

// Newest is the newest format that this release reads. It is no constant,
// since its value rises with the releases.
func Newest() Version { return V3 }

// A NewerError reports data that a later release wrote.
type NewerError struct{ Format uint64 }

func (e NewerError) Error() string {
	return fmt.Sprintf("it has format %d and this release reads up to %d; run a newer incrd", e.Format, Newest())
}
