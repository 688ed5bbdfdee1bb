package storage

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"go.etcd.io/bbolt"

	"github.com/incrd/incrd/internal/codec"
)

// The file keeps rows in blocks, since bbolt's work is for each of its values. A block is some dozens of adjacent rows,
// each a key and a value after their lengths, and a checksum. Its bbolt key is that of its last row, so a seek for any
// key finds the one block that could have the row.

func unsealBlock(lastKey, sealed []byte) ([]byte, error) {
	rows, err := codec.Unseal(codec.Sum(0, lastKey), sealed)
	if err != nil {
		return nil, fmt.Errorf("%w: a block fails its checksum", ErrDamaged)
	}
	return rows, nil
}

func sealBlock(lastKey, rows []byte) []byte {
	return codec.Seal(codec.Sum(0, lastKey), append(make([]byte, 0, len(rows)+codec.SealSize), rows...))
}

// weight is a block's share of the file's digest: the block's checksum, plus 1 in a count of blocks in the high bits.
func weight(sealed []byte) uint64 {
	return 1<<40 + uint64(binary.LittleEndian.Uint32(sealed[len(sealed)-codec.SealSize:]))
}

// cutRow splits off the first row of a verified block.
func cutRow(rows []byte) (key, value, rest []byte) {
	key, rest = cutText(rows)
	value, rest = cutText(rest)
	return key, value, rest
}

// rowsFrom drops the rows that are below a key.
func rowsFrom(rows, key []byte) []byte {
	for len(rows) > 0 {
		k, _, rest := cutRow(rows)
		if bytes.Compare(k, key) >= 0 {
			break
		}
		rows = rest
	}
	return rows
}

// A fileCursor walks the file's rows in order. It verifies each block that it reads, since the disk may have changed
// the block since the file was opened.
type fileCursor struct {
	// key is nil at the end.
	key, value []byte
	blocks     *bbolt.Cursor
	rest       []byte // of the present block
}

// seek moves to the first row that is not below a key.
func (c *fileCursor) seek(key []byte) error {
	if err := c.enter(c.blocks.Seek(key)); err != nil {
		return err
	}
	c.rest = rowsFrom(c.rest, key)
	return c.next()
}

func (c *fileCursor) next() error {
	if len(c.rest) == 0 {
		if err := c.enter(c.blocks.Next()); err != nil || len(c.rest) == 0 {
			c.key, c.value = nil, nil
			return err
		}
	}
	c.key, c.value, c.rest = cutRow(c.rest)
	return nil
}

func (c *fileCursor) enter(lastKey, sealed []byte) (err error) {
	if c.rest = nil; lastKey != nil {
		c.rest, err = unsealBlock(lastKey, sealed)
	}
	return err
}

// eachBlock visits and checks all the blocks of a file.
func eachBlock(tx *bbolt.Tx, owner string, visit func(rows []byte) error) error {
	digest, err := readDigest(tx, owner)
	if err != nil {
		return err
	}
	err = tx.Bucket(blocksBucket).ForEach(func(lastKey, sealed []byte) error {
		rows, err := unsealBlock(lastKey, sealed)
		if err != nil {
			return err
		}
		digest -= weight(sealed)
		return visit(rows)
	})
	if err == nil && digest != 0 {
		return fmt.Errorf("%w: blocks are missing or stale", ErrDamaged)
	}
	return err
}

// eachRow is eachBlock, row by row.
func eachRow(tx *bbolt.Tx, owner string, visit putFunc) error {
	return eachBlock(tx, owner, func(rows []byte) (err error) {
		for len(rows) > 0 && err == nil {
			var key, value []byte
			key, value, rows = cutRow(rows)
			err = visit(key, value)
		}
		return err
	})
}
