package storage

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"syscall"

	"go.etcd.io/bbolt"

	"github.com/incrd/incrd/internal/boltfile"
	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/internal/durable"
)

const (
	// mmapBytes is only address space, and more than a file should ever need. A file that outgrows its map blocks every
	// reader until all frozen views are released.
	mmapBytes = min(32<<30, math.MaxInt/2+1)
	// newSuffix names a file while it is built.
	newSuffix = ".new"
)

var (
	rowsBucket = []byte("rows")
	metaBucket = []byte("meta")
	// digestKey has the sum of all rows' weights, sealed with the owner. A row's own checksum reveals a damaged row,
	// and the digest reveals a missing or stale row.
	digestKey = []byte("digest")
)

// ErrDamaged marks a file whose content cannot be trusted.
var ErrDamaged = errors.New("damaged")

func unsealRow(key, sealed []byte) ([]byte, error) {
	value, err := codec.Unseal(codec.Sum(0, key), sealed)
	if err != nil {
		return nil, fmt.Errorf("%w: a row fails its checksum", ErrDamaged)
	}
	return value, nil
}

// weight is a row's share of the digest: the row's checksum, plus 1 in a count of rows in the high bits.
func weight(sealed []byte) uint64 {
	return 1<<40 + uint64(binary.LittleEndian.Uint32(sealed[len(sealed)-codec.SealSize:]))
}

func readSealed(meta *bbolt.Bucket, key []byte, owner string) (uint64, error) {
	data, err := codec.Unseal(codec.Sum(0, []byte(owner)), meta.Get(key))
	if err != nil || len(data) != 8 {
		return 0, fmt.Errorf("%w, or another node's file", ErrDamaged)
	}
	return binary.LittleEndian.Uint64(data), nil
}

func writeSealed(meta *bbolt.Bucket, key []byte, owner string, n uint64) error {
	return meta.Put(key, codec.Seal(codec.Sum(0, []byte(owner)), binary.LittleEndian.AppendUint64(nil, n)))
}

func openBolt(path string) (*bbolt.DB, error) {
	file, err := bbolt.Open(path, 0o600, boltfile.Options(mmapBytes))
	if errors.Is(err, syscall.ENOMEM) {
		err = fmt.Errorf("%w: the file is mapped into %d GiB of address space, which costs no memory; lift ulimit -v or LimitAS", err, mmapBytes>>30)
	}
	return file, err
}

func openFile(path, owner string) (*bbolt.DB, error) {
	if err := boltfile.Check(path); errors.Is(err, fs.ErrNotExist) {
		return replaceFile(path, owner, func(putFunc) error { return nil })
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	file, err := openBolt(path)
	if err != nil {
		return nil, err
	}
	_ = os.RemoveAll(path + newSuffix) // left by a crash, and only a waste of space
	err = file.View(func(tx *bbolt.Tx) error {
		return eachRow(tx, owner, func(_, _ []byte) error { return nil })
	})
	if err == nil {
		err = finishFlush(file, owner)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// eachRow visits and checks all the rows of a file.
func eachRow(tx *bbolt.Tx, owner string, visit func(key, value []byte) error) error {
	table, meta := tx.Bucket(rowsBucket), tx.Bucket(metaBucket)
	if table == nil || meta == nil {
		return fmt.Errorf("%w: a bucket is missing", ErrDamaged)
	}
	digest, err := readSealed(meta, digestKeyOf(meta), owner)
	if err != nil {
		return err
	}
	err = table.ForEach(func(key, sealed []byte) error {
		value, err := unsealRow(key, sealed)
		if err != nil {
			return err
		}
		digest -= weight(sealed)
		return visit(key, value)
	})
	if err == nil && digest != 0 {
		return fmt.Errorf("%w: rows are missing or stale", ErrDamaged)
	}
	return err
}

// A putFunc takes the rows of a new file. The caller must not reuse the value.
type putFunc = func(key string, value []byte) error

// replaceFile moves a new file into place, so that a crash never leaves half of one.
func replaceFile(path, owner string, fill func(putFunc) error) (*bbolt.DB, error) {
	file, err := buildFile(path+newSuffix, owner, fill)
	if err != nil {
		return nil, err
	}
	if err := durable.Rename(path+newSuffix, path); err != nil {
		return nil, errors.Join(err, discard(file))
	}
	return file, nil
}

// buildFile writes and syncs a new file, and removes the file after a failure.
func buildFile(path, owner string, fill func(putFunc) error) (*bbolt.DB, error) {
	if err := os.RemoveAll(path); err != nil {
		return nil, err
	}
	file, err := openBolt(path)
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(path))
	}
	if err := fillFile(file, owner, fill); err != nil {
		return nil, errors.Join(err, discard(file))
	}
	return file, nil
}

func discard(file *bbolt.DB) error {
	path := file.Path() // which Close forgets
	return errors.Join(file.Close(), os.RemoveAll(path))
}

func fillFile(file *bbolt.DB, owner string, fill func(putFunc) error) error {
	err := file.Update(func(tx *bbolt.Tx) error {
		if _, err := tx.CreateBucket(rowsBucket); err != nil {
			return err
		}
		meta, err := tx.CreateBucket(metaBucket)
		if err != nil {
			return err
		}
		return writeSealed(meta, digestKey, owner, 0)
	})
	if err != nil {
		return err
	}
	// Nobody opens a half-built file, so the pieces need no journal.
	batch, batchBytes := new(layer), 0
	write := func() error {
		err := inPieces(file, batch, func(float64) {}, func(tx *bbolt.Tx, rest *layerCursor) (int, error) {
			return writePiece(tx, owner, rest)
		})
		batch, batchBytes = new(layer), 0
		return err
	}
	err = fill(func(key string, value []byte) error {
		batch.Load(key, value)
		batchBytes += changeBytes(key, value)
		if batchBytes < pieceBytes {
			return nil
		}
		return write()
	})
	if err != nil {
		return err
	}
	return write()
}

// Peek reads one row of an owner's file that nobody has open, and writes nothing.
func Peek(path, owner, key string) (value []byte, err error) {
	if err := boltfile.Check(path); err != nil {
		return nil, err
	}
	options := boltfile.Options(0)
	options.ReadOnly = true
	file, err := bbolt.Open(path, 0o600, options)
	if err != nil {
		return nil, err
	}
	err = file.View(func(tx *bbolt.Tx) error {
		table, meta := tx.Bucket(rowsBucket), tx.Bucket(metaBucket)
		if table == nil || meta == nil {
			return ErrDamaged
		}
		if _, err := readSealed(meta, digestKeyOf(meta), owner); err != nil {
			return err
		}
		value, err = unsealRow([]byte(key), bytes.Clone(table.Get([]byte(key))))
		return err
	})
	return value, errors.Join(err, file.Close())
}
