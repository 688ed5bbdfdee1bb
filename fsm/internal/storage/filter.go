package storage

import (
	"hash/maphash"
	"math/bits"
	"strings"
	"sync/atomic"

	"go.etcd.io/bbolt"
)

const (
	// keysPerWord lets one missing key in 200 through a new filter, and one in 30 once the keys have doubled.
	keysPerWord = 4
	// bytesPerKey is about how much of a file goes with each key in the filter, if the keys are short.
	bytesPerKey = 64
	// A look-up in the file costs as much as reading bytesPerLookUp of the file for a new filter.
	bytesPerLookUp = 2 << 10
)

// A filter is a Bloom filter of the file's keys, which spares a new key the look-up in the file. Each key's bits lie in
// one word, so a test costs one cache miss. No result depends on a filter, and a nil filter lets every key through. One
// goroutine may add while others test.
type filter struct {
	seed  maphash.Seed
	words []uint64
	// unread has the first bytes of the keys that the filter leaves out.
	unread string
}

func (f *filter) covers(key []byte) bool { return f != nil && strings.IndexByte(f.unread, key[0]) < 0 }

func (f *filter) place(key []byte) (word *uint64, mask uint64) {
	hash := maphash.Bytes(f.seed, key)
	index, _ := bits.Mul64(hash, uint64(len(f.words)))
	return &f.words[index], 1<<(hash%64) | 1<<(hash>>6%64) | 1<<(hash>>12%64) | 1<<(hash>>18%64)
}

func (f *filter) mayHave(key []byte) bool {
	if !f.covers(key) {
		return true
	}
	word, mask := f.place(key)
	return atomic.LoadUint64(word)&mask == mask
}

// add must come before the changes reach the file.
func (f *filter) add(changes *layer) {
	if f == nil {
		return
	}
	keys := make([][]byte, 0, PrefetchKeys)
	for c := changes.unflushed(); c.key != nil; keys = keys[:0] {
		for ; c.key != nil && len(keys) < cap(keys); c.next() {
			if c.value != nil && f.covers(c.key) {
				keys = append(keys, c.key)
			}
		}
		f.fetchWords(keys)
		for _, key := range keys {
			atomic.OrUint64(f.place(key))
		}
	}
}

// buildFilter returns a filter of the keys in a file that uses so many bytes, with room for some more keys. It passes
// the finished share to progress now and then.
func buildFilter(file *bbolt.DB, opts *Options, usedBytes int64, more int, progress func(share float64)) (*filter, error) {
	words := min((usedBytes/bytesPerKey+int64(more))/keysPerWord, batchBytesFor(usedBytes)/8)
	f := &filter{maphash.MakeSeed(), make([]uint64, words+1), opts.OnlyScanned}
	var readBytes, toldBytes int64
	return f, file.View(func(tx *bbolt.Tx) error {
		return eachRow(tx, opts.Owner, func(key, value []byte) error {
			if f.covers(key) {
				word, mask := f.place(key)
				*word |= mask
			}
			if readBytes += int64(len(key) + len(value)); readBytes > toldBytes+pieceBytes {
				toldBytes = readBytes
				progress(float64(readBytes) / float64(usedBytes))
			}
			return nil
		})
	})
}
