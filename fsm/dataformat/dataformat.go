// Package dataformat names the versions of everything that incrd stores or sends between nodes.
package dataformat

import "fmt"

// A Version is a data format: the layout and meaning of log entries, stored rows, snapshots, backups and forwarded
// requests.
//
// A store has one active data format, which only an op.Activate entry raises. Each entry names its own data format and
// is applied by the rules of that version, so replaying an old log gives the original results.
type Version uint8

// The data formats.
const (
	V1 Version = 1
	// V2 adds scripts, ledgers, worker leases, standbys, named tokens, codes, long changes and the WAL, and every operation
	// and rule option whose table names V2.
	V2 Version = 2
	// V3 adds the safe defaults: rules that inherit, protected and held counters, and the cluster's seed. It also adds
	// tallies, sites, limits on the store and on tokens, and every operation and rule option whose table names V3.
	V3 Version = 3
)

// OldestServed is the oldest data format in which a leader serves. Data of format 1 still opens, and the first tenure
// activates a later data format.
const OldestServed = V2

// Newest returns the newest data format that this release reads. Later releases return a higher value.
func Newest() Version { return V3 }

// A NewerError reports data that a later release wrote.
type NewerError struct{ Format uint64 }

func (e NewerError) Error() string {
	return fmt.Sprintf("it has format %d and this release reads up to %d; run a newer incrd", e.Format, Newest())
}
