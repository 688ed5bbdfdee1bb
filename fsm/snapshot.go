package fsm

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/incrd/incrd/fsm/internal/storage"
	"github.com/incrd/incrd/internal/codec"
)

// A snapshot or a backup is a magic line followed by blocks: the State, the rows in key order, and an empty block. Each
// block has a length, and a checksum that also covers all earlier blocks.
const (
	snapshotMagic = "incrd snapshot\n"
	blockBytes    = 256 << 10
	maxBlockBytes = 256 << 20
)

// A Snapshot is the store as it was at one entry.
type Snapshot struct {
	state State
	rows  *storage.Tx
}

// Snapshot freezes the store. Entries go on applying while the snapshot is written.
func (s *Store) Snapshot() *Snapshot {
	s.mu.Lock()
	defer s.mu.Unlock()
	// Bare renewals advance the applied index only in memory. With the index stored, a restart can skip this snapshot.
	s.rows.Do(func(tx *storage.Tx) { tx.Put(stateRow, s.state.encode()) })
	return &Snapshot{s.state, s.rows.Freeze()}
}

// Release ends the snapshot. It may be called more than once.
func (snap *Snapshot) Release() { snap.rows.Release() }

// Encode writes the snapshot out.
func (snap *Snapshot) Encode(w io.Writer) error {
	_, err := io.WriteString(w, snapshotMagic)
	var chain uint32
	emit := func(block []byte) {
		if len(block) > maxBlockBytes {
			err = errors.New("a row is too large for a snapshot")
		}
		if err == nil {
			size := binary.BigEndian.AppendUint32(nil, uint32(len(block)))
			sealed := codec.Seal(chain, slices.Concat(size, block))
			chain = binary.LittleEndian.Uint32(sealed[len(sealed)-codec.SealSize:])
			_, err = w.Write(sealed)
		}
	}
	emit(snap.state.encode())
	var block []byte
	snap.rows.Scan("", "", func(key, value []byte) bool {
		if len(block) >= blockBytes {
			emit(block)
			block = block[:0]
		}
		block = codec.AppendText(codec.AppendText(block, key), value)
		return err == nil
	})
	emit(block)
	emit(nil)
	return err
}

type snapshotReader struct {
	in    *bufio.Reader
	chain uint32
}

func openSnapshot(in io.Reader) (*snapshotReader, State, error) {
	r := &snapshotReader{in: bufio.NewReader(in)}
	magic := make([]byte, len(snapshotMagic))
	if _, err := io.ReadFull(r.in, magic); err != nil || string(magic) != snapshotMagic {
		return nil, State{}, errors.New("it does not start as an incrd backup or snapshot does")
	}
	block, err := r.block()
	if err != nil {
		return nil, State{}, err
	}
	state, err := decodeState(block)
	return r, state, err
}

func (r *snapshotReader) block() ([]byte, error) {
	head, err := r.in.Peek(4)
	if err != nil {
		return nil, cutShort(err)
	}
	size := int64(binary.BigEndian.Uint32(head))
	if size > maxBlockBytes {
		return nil, fmt.Errorf("it is damaged: %w", codec.ErrMalformed)
	}
	// Grow the buffer while reading, so that a damaged length allocates no more than the file's size.
	want := 4 + size + codec.SealSize
	sealed, err := io.ReadAll(io.LimitReader(r.in, want))
	if err != nil || int64(len(sealed)) < want {
		return nil, cutShort(err)
	}
	block, err := codec.Unseal(r.chain, sealed)
	if err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	r.chain = binary.LittleEndian.Uint32(sealed[len(block):])
	return block[4:], nil
}

func cutShort(err error) error {
	if err == nil || errors.Is(err, io.EOF) {
		return errors.New("it is cut short")
	}
	return err
}

func (r *snapshotReader) eachRow(put func(key, value []byte) error) error {
	for {
		block, err := r.block()
		if err != nil {
			return err
		}
		if len(block) == 0 {
			if _, err := r.in.Peek(1); err == nil {
				return errors.New("it is damaged: there is more after its end")
			}
			return nil
		}
		table := codec.NewReader(block)
		for table.More() {
			key, value := table.Bytes(), table.Bytes()
			if len(key) == 0 || value == nil {
				return fmt.Errorf("it is damaged: %w", codec.ErrMalformed)
			}
			if err := put(key, value); err != nil {
				return err
			}
		}
		if err := table.Err(); err != nil {
			return fmt.Errorf("it is damaged: %w", err)
		}
	}
}

// VerifySnapshot reads a whole snapshot or backup, and returns its state.
func VerifySnapshot(in io.Reader) (State, error) {
	r, state, err := openSnapshot(in)
	if err != nil {
		return state, err
	}
	return state, r.eachRow(func(_, _ []byte) error { return nil })
}

// Restore brings the store up to a snapshot, and returns the snapshot's state. A store that is already that far, as
// after most restarts, stays unchanged.
func (s *Store) Restore(in io.Reader) (State, error) {
	r, state, err := openSnapshot(in)
	if err != nil {
		return state, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if state.Applied <= s.state.Applied {
		return state, nil
	}
	s.term.Store(0)
	if err := s.rows.Replace(r.eachRow); err != nil {
		return state, err
	}
	return state, s.load()
}
