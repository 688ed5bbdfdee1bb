package rows

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"go.etcd.io/bbolt"

	"github.com/incrd/incrd/internal/boltfile"
	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/internal/durable"
)

const (
	mmapBytes = 1 << 30
	// buildRows is how many rows of a new file share a transaction.
	buildRows = 1 << 16
)

var (
	rowsBucket = []byte("rows")
	metaBucket = []byte("meta")
	// digestKey holds the sum of all rows' checksums, sealed with the owner.
	// A row's checksum shows that it changed; the digest shows that it is gone.
	digestKey = []byte("digest")
)

func unsealRow(key, sealed []byte) ([]byte, error) {
	value, err := codec.Unseal(codec.Sum(0, key), sealed)
	if err != nil {
		return nil, fmt.Errorf("%w: a row fails its checksum", ErrDamaged)
	}
	return value, nil
}

// weight is a row's share of the digest: its checksum, plus one in a count.
func weight(sealed []byte) uint64 {
	return 1<<40 + uint64(binary.LittleEndian.Uint32(sealed[len(sealed)-codec.SealSize:]))
}

func readDigest(meta *bbolt.Bucket, owner string) (uint64, error) {
	data, err := codec.Unseal(codec.Sum(0, []byte(owner)), meta.Get(digestKey))
	if err != nil || len(data) != 8 {
		return 0, fmt.Errorf("%w, or another node's file", ErrDamaged)
	}
	return binary.LittleEndian.Uint64(data), nil
}

func writeDigest(meta *bbolt.Bucket, owner string, digest uint64) error {
	return meta.Put(digestKey, codec.Seal(codec.Sum(0, []byte(owner)), binary.LittleEndian.AppendUint64(nil, digest)))
}

func openFile(path, owner string) (*bbolt.DB, error) {
	if err := boltfile.Check(path); errors.Is(err, fs.ErrNotExist) {
		return buildFile(path, owner, func(func(string, []byte) error) error { return nil })
	} else if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	file, err := bbolt.Open(path, 0o600, boltfile.Options(mmapBytes))
	if err != nil {
		return nil, err
	}
	if err := file.View(func(tx *bbolt.Tx) error { return verify(tx, owner) }); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func verify(tx *bbolt.Tx, owner string) error {
	table, meta := tx.Bucket(rowsBucket), tx.Bucket(metaBucket)
	if table == nil || meta == nil {
		return fmt.Errorf("%w: a bucket is missing", ErrDamaged)
	}
	digest, err := readDigest(meta, owner)
	if err != nil {
		return err
	}
	err = table.ForEach(func(key, sealed []byte) error {
		if _, err := unsealRow(key, sealed); err != nil {
			return err
		}
		digest -= weight(sealed)
		return nil
	})
	if err == nil && digest != 0 {
		return fmt.Errorf("%w: rows are missing or stale", ErrDamaged)
	}
	return err
}

// writeRows commits changes in key order, since bbolt takes quadratic time
// over unsorted inserts.
func writeRows(file *bbolt.DB, owner string, changes *layer) error {
	return file.Update(func(tx *bbolt.Tx) error {
		table, meta := tx.Bucket(rowsBucket), tx.Bucket(metaBucket)
		table.FillPercent = 0.8
		digest, err := readDigest(meta, owner)
		if err != nil {
			return err
		}
		cursor := table.Cursor()
		found, old := cursor.First()
		changes.Scan(func(name string, value []byte) bool {
			key := []byte(name)
			// No row lies between the previous change and the one that was found for it.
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
			return err == nil
		})
		if err != nil {
			return err
		}
		return writeDigest(meta, owner, digest)
	})
}

// buildFile writes a new file beside path and moves it into place, so that a
// crash never leaves half of one.
func buildFile(path, owner string, fill func(put func(string, []byte) error) error) (*bbolt.DB, error) {
	temp := path + ".new"
	if err := os.RemoveAll(temp); err != nil {
		return nil, err
	}
	file, err := bbolt.Open(temp, 0o600, boltfile.Options(mmapBytes))
	if err != nil {
		return nil, err
	}
	if err = fillFile(file, owner, fill); err == nil {
		err = durable.Rename(temp, path)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close(), os.RemoveAll(temp))
	}
	return file, nil
}

func fillFile(file *bbolt.DB, owner string, fill func(put func(string, []byte) error) error) error {
	err := file.Update(func(tx *bbolt.Tx) error {
		if _, err := tx.CreateBucket(rowsBucket); err != nil {
			return err
		}
		meta, err := tx.CreateBucket(metaBucket)
		if err != nil {
			return err
		}
		return writeDigest(meta, owner, 0)
	})
	if err != nil {
		return err
	}
	batch := new(layer)
	err = fill(func(key string, value []byte) error {
		if batch.Load(key, value); batch.Len() < buildRows {
			return nil
		}
		defer batch.Clear()
		return writeRows(file, owner, batch)
	})
	if err != nil {
		return err
	}
	return writeRows(file, owner, batch)
}
