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
	// pageSize gives a page room for several blocks. bbolt writes each page with a system call of its own.
	pageSize = 16 << 10
	// newSuffix names a file while it is built.
	newSuffix = ".new"
)

var (
	blocksBucket = []byte("blocks")
	metaBucket   = []byte("meta")
	// digestKey has the sum of all blocks' weights, sealed with the owner. A block's own checksum reveals a damaged
	// block, and the digest reveals a missing or stale block. In the middle of a flush, there is only the seal.
	digestKey = []byte("digest")
	// The releases of data formats 1 and 2 kept each row as a value of its own in rowsBucket, sealed as a block is.
	// In the middle of a flush, the latter had its digest under midwayDigestKey.
	rowsBucket, midwayDigestKey = []byte("rows"), []byte("midway digest")
)

var (
	// ErrDamaged marks a file whose content cannot be trusted.
	ErrDamaged = errors.New("damaged")
	// ErrObsolete marks a file that has no fault, and yet must be built anew.
	ErrObsolete = errors.New("obsolete")

	errUnfinished = fmt.Errorf("%w: the last process ended in the middle of writing it", ErrObsolete)
	errOldLayout  = fmt.Errorf("%w: it has the layout of an earlier release", ErrObsolete)
)

// readDigest fails with ErrObsolete only for a file that is sure to be the owner's.
func readDigest(tx *bbolt.Tx, owner string) (uint64, error) {
	meta := tx.Bucket(metaBucket)
	if meta == nil || tx.Bucket(blocksBucket) == nil && tx.Bucket(rowsBucket) == nil {
		return 0, fmt.Errorf("%w: a bucket is missing", ErrDamaged)
	}
	sealed := meta.Get(digestKey)
	if sealed == nil {
		sealed = meta.Get(midwayDigestKey)
	}
	switch data, err := codec.Unseal(codec.Sum(0, []byte(owner)), sealed); {
	case err != nil:
		return 0, fmt.Errorf("%w, or another node's file", ErrDamaged)
	case tx.Bucket(blocksBucket) == nil:
		return 0, errOldLayout
	case len(data) != 8:
		return 0, errUnfinished
	default:
		return binary.LittleEndian.Uint64(data), nil
	}
}

func writeDigest(tx *bbolt.Tx, owner string, digest uint64) error {
	return tx.Bucket(metaBucket).Put(digestKey, codec.Seal(codec.Sum(0, []byte(owner)), binary.LittleEndian.AppendUint64(nil, digest)))
}

func markUnfinished(tx *bbolt.Tx, owner string) error {
	return tx.Bucket(metaBucket).Put(digestKey, codec.Seal(codec.Sum(0, []byte(owner)), nil))
}

func openBolt(path string) (*bbolt.DB, error) {
	options := boltfile.Options(mmapBytes)
	options.PageSize = pageSize
	file, err := bbolt.Open(path, 0o600, options)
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
		return eachBlock(tx, owner, func([]byte) error { return nil })
	})
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// A putFunc takes rows one by one, and keeps neither slice.
type putFunc = func(key, value []byte) error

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
		for _, name := range [][]byte{blocksBucket, metaBucket} {
			if _, err := tx.CreateBucket(name); err != nil {
				return err
			}
		}
		return writeDigest(tx, owner, 0)
	})
	if err != nil {
		return err
	}
	batch := new(layer)
	write := func() error {
		defer func() { batch = new(layer) }()
		return writeChanges(file, owner, batch, func(float64) {})
	}
	err = fill(func(key, value []byte) error {
		if batch.set(key, value, hint{}); batch.bytes() < pieceBytes {
			return nil
		}
		return write()
	})
	if err != nil {
		return err
	}
	return write()
}

// Peek reads one row of an owner's file that nobody has open, and writes nothing. It reads an obsolete file too, whose
// row is as some update left it. A missing row is nil.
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
		switch _, err := readDigest(tx, owner); {
		case errors.Is(err, errOldLayout):
			value, err = unsealBlock([]byte(key), bytes.Clone(tx.Bucket(rowsBucket).Get([]byte(key))))
			return err
		case errors.Is(err, ErrDamaged):
			return err
		}
		c := fileCursor{blocks: tx.Bucket(blocksBucket).Cursor()}
		err := c.seek([]byte(key))
		if string(c.key) == key {
			value = bytes.Clone(c.value)
		}
		return err
	})
	return value, errors.Join(err, file.Close())
}
