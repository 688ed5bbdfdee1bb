package recording

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/internal/testing/rawop"
)

// A Hash is the start of a SHA-256. Recordings hold these, so what is hashed must never change.
type Hash uint32

func hashOf(b []byte) Hash {
	sum := sha256.Sum256(b)
	return Hash(binary.BigEndian.Uint32(sum[:]))
}

// HashOutcome hashes what an entry has answered.
func HashOutcome(outcome *fsm.Outcome) Hash {
	b := codec.AppendBool(nil, outcome.WrongTerm)
	for _, results := range outcome.Results {
		b = appendResults(b, results)
	}
	return hashOf(b)
}

// appendResults leaves out how an error is worded and explained, which is no part of a format.
func appendResults(b []byte, results []op.Result) []byte {
	b = codec.AppendUint(b, uint64(len(results)))
	for _, res := range results {
		numbers := rawop.Of(res)
		b = codec.AppendInt(append(b, byte(res.Code)), numbers.N)
		if res.Code < op.Failed {
			b = codec.AppendText(codec.AppendInt(codec.AppendInt(b, numbers.M), numbers.K), res.Text)
		}
	}
	return b
}

// A Table sums up the rows whose keys begin with the same byte. fsm/tables.go says what each holds.
type Table struct {
	Name string
	Rows int
	Hash Hash
}

// sessionTable has encoded results, and so errors' texts.
const sessionTable = "s"

// Snapshot writes a store out.
func Snapshot(store *fsm.Store) ([]byte, error) {
	var b bytes.Buffer
	snapshot := store.Snapshot()
	defer snapshot.Release()
	err := snapshot.Encode(&b)
	return b.Bytes(), err
}

// HashRows hashes each table of a snapshot.
func HashRows(snapshot []byte) ([]Table, error) {
	rows, err := rowsOf(snapshot)
	if err != nil {
		return nil, err
	}
	var tables []Table
	for rows.More() {
		key, value := rows.Text(), rows.Bytes()
		name := key[:min(len(key), 1)]
		if name == sessionTable {
			if value, err = withoutWording(value); err != nil {
				return nil, fmt.Errorf("the session %q: %w", key, err)
			}
		}
		if len(tables) == 0 || tables[len(tables)-1].Name != name {
			tables = append(tables, Table{Name: name})
		}
		table := &tables[len(tables)-1]
		table.Rows++
		table.Hash = hashOf(codec.AppendText(codec.AppendText(codec.AppendUint(nil, uint64(table.Hash)), key), value))
	}
	return tables, rows.Err()
}

// rowsOf joins the blocks of a snapshot. It leaves out the first, which is a copy of the state's row.
func rowsOf(snapshot []byte) (*codec.Reader, error) {
	if _, err := fsm.VerifySnapshot(bytes.NewReader(snapshot)); err != nil {
		return nil, err
	}
	const lengthBytes = 4
	_, blocks, _ := bytes.Cut(snapshot, []byte("\n"))
	var rows []byte
	for first := true; len(blocks) > 0; first = false {
		end := lengthBytes + int(binary.BigEndian.Uint32(blocks))
		if !first {
			rows = append(rows, blocks[lengthBytes:end]...)
		}
		blocks = blocks[end+codec.SealSize:]
	}
	return codec.NewReader(rows), nil
}

// withoutWording rewrites a session's row: its generation, its request's number, what the leader has served, and the results.
func withoutWording(row []byte) ([]byte, error) {
	r := codec.NewReader(row)
	b := codec.AppendUint(codec.AppendInt(nil, r.Int()), r.Uint())
	if !r.More() { // the results had no room
		return b, r.Err()
	}
	b = codec.AppendText(b, r.Bytes())
	ahead := *r
	results := make([]op.Result, ahead.Len())
	op.ReadResults(r, results)
	if r.More() {
		return nil, errors.New("there is more after its results")
	}
	return appendResults(b, results), r.Err()
}
