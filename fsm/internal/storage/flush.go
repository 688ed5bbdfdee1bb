package storage

import (
	"bytes"

	"go.etcd.io/bbolt"

	"github.com/incrd/incrd/internal/codec"
)

const (
	// bbolt keeps every page that a transaction touches in memory, and syncs them all at once, ahead of anything else
	// that waits for the disk. So a flush goes in pieces: transactions that end after pieceBytes of blocks or of pages.
	pieceBytes = 4 << 20
	// A block is split beyond blockBytes, and joins the next below a quarter of that. bbolt stores a block's last key
	// once more, so a block of long keys may have up to blockKeys times the length of that key.
	blockBytes, blockKeys = 2 << 10, 16
	// maxJoinedBlocks keeps a piece small where a long run of blocks is deleted.
	maxJoinedBlocks = 256
	// bbolt fills a page so far when it splits one. Most pages of appended rows never change again, while a page that
	// has overflowed among scattered changes will go on growing in both its halves.
	appendedFill, scatteredFill = 0.9, 0.6
)

// writeChanges merges a layer's unflushed changes into the file, and passes the finished share to progress after
// each piece. Between the first piece and the last, the file is marked as unfinished.
func writeChanges(file *bbolt.DB, owner string, changes *layer, progress func(share float64)) error {
	m := merger{rest: changes.unflushed()}
	err := file.View(func(tx *bbolt.Tx) (err error) {
		m.digest, err = readDigest(tx, owner)
		return err
	})
	for err == nil && m.rest.key != nil {
		err = file.Update(func(tx *bbolt.Tx) error {
			if err := m.writePiece(tx); err != nil {
				return err
			}
			if m.rest.key != nil {
				return markUnfinished(tx, owner)
			}
			return writeDigest(tx, owner, m.digest)
		})
		progress(min(float64(m.done)/float64(max(changes.arena.stamped, 1)), 1))
	}
	return err
}

// A merger rewrites the blocks that some changes fall into. It goes in the order of the keys, which bbolt needs: it
// takes quadratic time over unsorted inserts.
type merger struct {
	rest   treeCursor
	done   int // changes
	digest uint64
	// rows is the outcome of the blocks in hand, and replaced has their keys.
	rows     []byte
	replaced [][]byte
	// These count the bytes of the present piece's blocks.
	read, written int
}

func (m *merger) writePiece(tx *bbolt.Tx) error {
	blocks := tx.Bucket(blocksBucket)
	cursor := blocks.Cursor()
	m.read, m.written = 0, 0
	for m.rest.key != nil && m.written < pieceBytes && pagesTouched(tx) < pieceBytes/pageSize {
		if err := m.gather(cursor); err != nil {
			return err
		}
		if err := m.store(blocks); err != nil {
			return err
		}
	}
	blocks.FillPercent = scatteredFill
	if m.written > 2*m.read {
		blocks.FillPercent = appendedFill
	}
	return nil
}

func pagesTouched(tx *bbolt.Tx) int64 {
	stats := tx.Stats()
	return stats.GetNodeCount()
}

// gather fills rows from the block of the next change, and from the following blocks until there is enough for one.
func (m *merger) gather(cursor *bbolt.Cursor) error {
	m.rows, m.replaced = m.rows[:0], m.replaced[:0]
	lastKey, sealed := cursor.Seek(m.rest.key)
	for ; lastKey != nil; lastKey, sealed = cursor.Next() {
		old, err := unsealBlock(lastKey, sealed)
		if err != nil {
			return err
		}
		m.digest, m.read, m.replaced = m.digest-weight(sealed), m.read+len(old), append(m.replaced, lastKey)
		m.merge(old, lastKey)
		if len(m.rows) == 0 || len(m.rows) >= blockBytes/4 || len(m.replaced) == maxJoinedBlocks {
			return nil
		}
	}
	m.merge(nil, nil)
	return nil
}

// merge appends to rows a block's old rows with their changes. A nil lastKey stands for the end of the file. Changes
// beyond a piece's worth are left for the next piece.
func (m *merger) merge(old, lastKey []byte) {
	for c := &m.rest; c.key != nil && len(m.rows) < pieceBytes; c.next() {
		if lastKey != nil && bytes.Compare(c.key, lastKey) > 0 {
			break
		}
		later := rowsFrom(old, c.key)
		m.rows, old = append(m.rows, old[:len(old)-len(later)]...), later
		if len(old) > 0 {
			if key, _, rest := cutRow(old); bytes.Equal(key, c.key) {
				old = rest
			}
		}
		if c.value != nil {
			m.rows = codec.AppendText(codec.AppendText(m.rows, c.key), c.value)
		}
		m.done++
	}
	m.rows = append(m.rows, old...)
}

// store cuts rows into blocks of about equal size, which take the place of the replaced ones.
func (m *merger) store(blocks *bbolt.Bucket) error {
	m.written += len(m.rows)
	for rows := m.rows; len(rows) > 0; {
		size, lastKey := firstBlock(rows)
		// A block that ends as before simply overwrites the old one, so bbolt has nothing to rebalance.
		for ; len(m.replaced) > 0 && bytes.Compare(m.replaced[0], lastKey) <= 0; m.replaced = m.replaced[1:] {
			if !bytes.Equal(m.replaced[0], lastKey) {
				if err := blocks.Delete(m.replaced[0]); err != nil {
					return err
				}
			}
		}
		sealed := sealBlock(lastKey, rows[:size])
		if err := blocks.Put(lastKey, sealed); err != nil {
			return err
		}
		m.digest, rows = m.digest+weight(sealed), rows[size:]
	}
	for _, lastKey := range m.replaced {
		if err := blocks.Delete(lastKey); err != nil {
			return err
		}
	}
	return nil
}

// firstBlock says where the first block of some rows ends.
func firstBlock(rows []byte) (size int, lastKey []byte) {
	share := len(rows) / ((len(rows) + blockBytes - 1) / blockBytes)
	for rest := rows; len(rest) > 0 && size < max(share, blockKeys*len(lastKey)); size = len(rows) - len(rest) {
		lastKey, _, rest = cutRow(rest)
	}
	return size, lastKey
}
