package storage

import (
	"encoding/binary"
	"errors"
	"fmt"

	"go.etcd.io/bbolt"

	"github.com/incrd/incrd/internal/codec"
)

// bbolt keeps every page that a transaction touches in memory, and syncs them all at once, ahead of anything else that
// waits for the disk. Scattered changes touch nearly the whole table. So a large flush goes in pieces, and a journal
// keeps it atomic:
//
//  1. Copy the changes into the journal. The rows are still the complete old state.
//  2. Flag the file as midway, and change the rows piece by piece. After a crash, Open redoes this from the journal.
//  3. With the last piece, drop the flag and the journal.
//
// While the file is midway, the digest has another key. So a release that knows no journal takes the file for damaged,
// and never reads half a flush. Such a release may change a file left from step 1, so a journal counts only with the
// flag.
var (
	journalBucket = []byte("journal")
	// midwayKey is the flag. Its value is the journal's checksum.
	midwayKey       = []byte("midway")
	midwayDigestKey = []byte("midway digest")
)

const (
	// A piece is one transaction, which ends after pieceBytes of changes or piecePages touched pages.
	pieceBytes = 4 << 20
	piecePages = 1024
	// journalBlockBytes keeps the journal's leaves within single pages. Longer leaves need runs of free pages, and
	// would grow a file whose free pages are scattered.
	journalBlockBytes = 512
	// journalShare is about how much of a flush's time step 1 takes.
	journalShare = 0.125
)

var errManyPieces = errors.New("the changes do not fit one piece")

func digestKeyOf(meta *bbolt.Bucket) []byte {
	if meta.Get(midwayKey) != nil {
		return midwayDigestKey
	}
	return digestKey
}

// writeChanges commits changes so that a crash keeps all or none. progress gets the finished share after each piece.
func writeChanges(file *bbolt.DB, owner string, changes *layer, progress func(share float64)) error {
	err := file.Update(func(tx *bbolt.Tx) error {
		rest := seek(changes, "")
		if _, err := writePiece(tx, owner, &rest); err != nil || !rest.valid {
			return err
		}
		return errManyPieces
	})
	if !errors.Is(err, errManyPieces) {
		return err
	}
	if err := writeJournal(file, owner, changes, func(share float64) { progress(journalShare * share) }); err != nil {
		return err
	}
	return writeMidway(file, owner, changes, func(share float64) { progress(journalShare + (1-journalShare)*share) })
}

// inPieces calls piece in one transaction after another until the changes are used up. piece returns how many it took.
func inPieces(file *bbolt.DB, changes *layer, progress func(share float64), piece func(*bbolt.Tx, *layerCursor) (int, error)) error {
	for rest, done := seek(changes, ""), 0; rest.valid; {
		err := file.Update(func(tx *bbolt.Tx) error {
			n, err := piece(tx, &rest)
			done += n
			return err
		})
		if err != nil {
			return err
		}
		progress(float64(done) / float64(changes.Len()))
	}
	return nil
}

// writePiece changes rows until the piece is full, and returns how many changes it took. The changes go in key order,
// since bbolt takes quadratic time over unsorted inserts.
func writePiece(tx *bbolt.Tx, owner string, rest *layerCursor) (n int, err error) {
	table, meta := tx.Bucket(rowsBucket), tx.Bucket(metaBucket)
	table.FillPercent = 0.8
	digest, err := readSealed(meta, digestKeyOf(meta), owner)
	if err != nil {
		return 0, err
	}
	cursor := table.Cursor()
	found, old := cursor.Seek([]byte(rest.Key()))
	for bytes := 0; rest.valid && bytes < pieceBytes && pagesTouched(tx) < piecePages; rest.valid = rest.Next() {
		name, value := rest.Key(), rest.Value()
		key := []byte(name)
		// found is the first row at or after the previous change, so a key below found is new and needs no seek.
		if found != nil && string(found) <= name {
			found, old = cursor.Seek(key)
		}
		if string(found) == name {
			digest -= weight(old)
		}
		if value != nil {
			sealed := codec.Seal(codec.Sum(0, key), append(make([]byte, 0, len(value)+codec.SealSize), value...))
			digest += weight(sealed)
			err = table.Put(key, sealed)
		} else if string(found) == name {
			err = cursor.Delete()
		}
		if err != nil {
			return n, err
		}
		bytes += changeBytes(name, value)
		n++
	}
	return n, writeSealed(meta, digestKeyOf(meta), owner, digest)
}

func pagesTouched(tx *bbolt.Tx) int64 {
	stats := tx.Stats()
	return stats.GetNodeCount()
}

// writeJournal is step 1. The last piece sets the midway flag.
func writeJournal(file *bbolt.DB, owner string, changes *layer, progress func(share float64)) error {
	var blocks uint64
	var sum uint32
	return inPieces(file, changes, progress, func(tx *bbolt.Tx, rest *layerCursor) (n int, err error) {
		journal, err := tx.CreateBucketIfNotExists(journalBucket)
		if err != nil {
			return 0, err
		}
		journal.FillPercent = 1
		for bytes := 0; rest.valid && bytes < pieceBytes; blocks++ {
			block := make([]byte, 0, journalBlockBytes*5/4)
			for ; rest.valid && len(block) < journalBlockBytes; rest.valid = rest.Next() {
				block = codec.AppendText(codec.AppendBool(codec.AppendText(block, rest.Key()), rest.Value() != nil), rest.Value())
				n++
			}
			if err := journal.Put(binary.BigEndian.AppendUint64(nil, blocks), block); err != nil {
				return n, err
			}
			sum = codec.Sum(sum, block)
			bytes += len(block)
		}
		if rest.valid {
			return n, nil
		}
		meta := tx.Bucket(metaBucket)
		return n, errors.Join(writeSealed(meta, midwayKey, owner, uint64(sum)), move(meta, digestKey, midwayDigestKey))
	})
}

// writeMidway is steps 2 and 3.
func writeMidway(file *bbolt.DB, owner string, changes *layer, progress func(share float64)) error {
	return inPieces(file, changes, progress, func(tx *bbolt.Tx, rest *layerCursor) (int, error) {
		n, err := writePiece(tx, owner, rest)
		if err != nil || rest.valid {
			return n, err
		}
		meta := tx.Bucket(metaBucket)
		return n, errors.Join(meta.Delete(midwayKey), move(meta, midwayDigestKey, digestKey), tx.DeleteBucket(journalBucket))
	})
}

func move(b *bbolt.Bucket, from, to []byte) error {
	return errors.Join(b.Put(to, b.Get(from)), b.Delete(from))
}

// finishFlush completes a flush that a crash cut short, or drops the journal of a flush that had changed no row.
func finishFlush(file *bbolt.DB, owner string) error {
	var changes *layer
	var stale bool
	err := file.View(func(tx *bbolt.Tx) (err error) {
		if tx.Bucket(metaBucket).Get(midwayKey) != nil {
			changes, err = readJournal(tx, owner)
		} else {
			stale = tx.Bucket(journalBucket) != nil
		}
		return err
	})
	switch {
	case err != nil:
		return err
	case changes != nil:
		return writeMidway(file, owner, changes, func(float64) {})
	case stale:
		return file.Update(func(tx *bbolt.Tx) error { return tx.DeleteBucket(journalBucket) })
	}
	return nil
}

func readJournal(tx *bbolt.Tx, owner string) (*layer, error) {
	want, err := readSealed(tx.Bucket(metaBucket), midwayKey, owner)
	if err != nil {
		return nil, err
	}
	journal := tx.Bucket(journalBucket)
	if journal == nil {
		return nil, fmt.Errorf("%w: the journal is missing", ErrDamaged)
	}
	changes := new(layer)
	var sum uint32
	err = journal.ForEach(func(_, block []byte) error {
		sum = codec.Sum(sum, block)
		r := codec.NewReader(block)
		for r.More() {
			key, present, value := r.Text(), r.Bool(), append([]byte{}, r.Bytes()...)
			if !present {
				value = nil
			}
			changes.Load(key, value)
		}
		return r.Err()
	})
	if err != nil || uint64(sum) != want {
		return nil, fmt.Errorf("%w: the journal fails its checksum", ErrDamaged)
	}
	return changes, nil
}
