package storage

import (
	"bytes"
	"errors"

	"go.etcd.io/bbolt"

	"github.com/incrd/incrd/internal/boltfile"
)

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
