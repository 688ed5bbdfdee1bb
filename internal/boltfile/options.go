package boltfile

import (
	"time"

	"go.etcd.io/bbolt"
)

// Options returns the options with which every bbolt file is opened.
// mmapBytes should exceed the size that the file is expected to reach; it
// costs address space, not memory.
func Options(mmapBytes int) *bbolt.Options {
	return &bbolt.Options{
		// Without a timeout, bbolt waits for ever for a file that another
		// process has locked.
		Timeout: time.Second,
		// A stored freelist is rewritten whole by every commit, which makes
		// commits several times larger once many pages have been freed.
		NoFreelistSync: true,
		// The default freelist is an array that each allocation searches and
		// each commit merges, so commits slow down as it grows.
		FreelistType: bbolt.FreelistMapType,
		// A write that outgrows the map must remap, and for that it waits
		// until every read transaction, such as a snapshot's, has ended.
		InitialMmapSize: mmapBytes,
	}
}
