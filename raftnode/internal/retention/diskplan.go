package retention

import "sort"

// A Disk is what a node's files take of its disk, in bytes.
type Disk struct {
	Free int64
	// StoreFile, LogFile and Snapshots are the space that those files hold. bbolt reuses a file's free pages, but gives
	// none back, so a file counts towards its own future needs and no others.
	StoreFile, LogFile, Snapshots int64
	// NewestSnapshot is the part of Snapshots that is complete.
	NewestSnapshot int64
}

// The shares of a disk's capacity, as divisors.
const (
	// The log's file may hold twice the entries' size, since its pages are not full and its free pages lie scattered.
	logEntriesShare, logFileFactor = 8, 2
	// Beyond largeLogBytes, the entries get a smaller share, which is still about what leads to a full store's snapshot.
	largeLogBytes, largeLogShare = 512 << 20, 24
	// spareShare covers the small files, and errors in the estimates.
	spareShare = 16
)

// capacity leaves out whatever other programs have stored on the disk.
func (d Disk) capacity() int64 { return d.Free + d.StoreFile + d.LogFile + d.Snapshots }

func (d Disk) logShareBytes() int64 {
	return min(d.capacity()/logEntriesShare, max(largeLogBytes, d.capacity()/largeLogShare))
}

// MaxLogBytes is how much the log's entries may take.
func (d Disk) MaxLogBytes() int64 { return min(d.logShareBytes(), (d.Free+d.LogFile)/2) }

// LogRoom is how much may be appended to entries of a size. However the file's free pages lie, the appends must leave
// room for the snapshot that compacts them.
func (d Disk) LogRoom(entryBytes int64) int64 {
	writtenBytes := d.Snapshots - d.NewestSnapshot
	return min(d.MaxLogBytes()-entryBytes, (d.Free-max(d.NewestSnapshot-writtenBytes, 0))/4)
}

// MaxCallBytes is how much one call may add to an entry. The leader's own operations may treble that. And bbolt copies
// an entry whenever a neighbour changes, into adjacent pages, so a few large entries take ten times their size.
func (d Disk) MaxCallBytes() int64 { return max(d.MaxLogBytes()/32, 64<<10) }

// MaxStoreBytes is how many bytes of pages the store may use before growth is refused, which is about a seventh of a
// large disk and a ninth of a small one. The keys can then still grow by half, as when each is given a deadline.
// The rest of the disk is for snapshots, the log, and the copies that a flush makes.
func (d Disk) MaxStoreBytes() int64 {
	const step = 4 << 10 // keeps the search within an int
	tooLarge := sort.Search(int(d.capacity()/step), func(steps int) bool { return d.needs(int64(steps)*step) > d.Free })
	return int64(max(tooLarge-1, 0)) * step * 2 / 3
}

// needs is the free space that must remain for a store of a size.
func (d Disk) needs(storeBytes int64) int64 {
	// A flush under a snapshot may copy every page. The same room takes the copy that shrinks the file, or the file
	// that is built from a leader's snapshot.
	store := max(2*storeBytes-d.StoreFile, 0)
	// A snapshot is no larger than the store's pages, and the former stays until the next is complete.
	snapshots := max(storeBytes+max(storeBytes, d.NewestSnapshot)-d.Snapshots, 0)
	log := max(logFileFactor*d.logShareBytes()-d.LogFile, 0)
	return store + snapshots + log + d.capacity()/spareShare
}

// IsShort reports whether a store of usedBytes has no room to speak of. A disk that was short must have clearly more
// room, so that the answer does not change with every key that expires.
func IsShort(usedBytes, maxBytes int64, wasShort bool) bool {
	margin := maxBytes / 32
	if wasShort {
		margin = maxBytes / 8
	}
	return maxBytes-usedBytes <= margin
}

// FirstAffordable returns the index from which the log takes at most half of maxBytes. Older entries go as soon as a
// snapshot covers them, whoever needs them.
func FirstAffordable(log *EntrySizes, maxBytes int64) uint64 {
	if first, last := log.Bounds(); log.Bytes(first, last) <= maxBytes/2 {
		return first
	}
	return log.firstOfLast(maxBytes/2) + 1
}

// IsTight reports whether the log needs a snapshot now, so as to be compacted before reaching maxBytes.
func IsTight(log *EntrySizes, maxBytes int64) bool { return log.Bytes(log.Bounds()) > maxBytes/4*3 }
