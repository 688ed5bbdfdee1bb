package datadir

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/codec"
)

// A LogStore is the durable part of Raft.
type LogStore interface {
	raft.LogStore
	raft.StableStore
}

// A commandVisitor is shown log entries that are meant for the store, with their headers.
type commandVisitor func(*raft.Log, op.Header)

// ifCommand skips raft's own entries.
func (visit commandVisitor) ifCommand(entry *raft.Log) error {
	if entry.Type != raft.LogCommand {
		return nil
	}
	header, err := op.DecodeHeader(entry.Data)
	if err == nil {
		visit(entry, header)
	}
	return err
}

// A checkedLog adds the checksums that raft-boltdb lacks, and keeps the high-water mark. The first storage error ends
// the process, where raft would carry on.
type checkedLog struct {
	LogStore
	highWater *highWaterMarkWriter
	stored    commandVisitor // called once a command is durable
	fail      failFunc

	// voteTerm is kept between SetUint64 and Set. Only raft's main goroutine votes.
	voteTerm uint64
}

func entrySum(entry *raft.Log) []byte {
	head := binary.LittleEndian.AppendUint64(make([]byte, 0, 17), entry.Index)
	head = append(binary.LittleEndian.AppendUint64(head, entry.Term), byte(entry.Type))
	return binary.LittleEndian.AppendUint32(nil, codec.Sum(codec.Sum(0, head), entry.Data))
}

func readEntry(log raft.LogStore, index uint64, entry *raft.Log) error {
	if err := log.GetLog(index, entry); err != nil {
		return err
	}
	if entry.Index != index || !bytes.Equal(entry.Extensions, entrySum(entry)) {
		return codec.ErrChecksum
	}
	entry.Extensions = nil
	return nil
}

func (l *checkedLog) GetLog(index uint64, entry *raft.Log) error {
	err := readEntry(l.LogStore, index, entry)
	if err != nil && !errors.Is(err, raft.ErrLogNotFound) {
		l.fail(fmt.Errorf("entry %d: %w", index, err))
	}
	return err
}

func (l *checkedLog) StoreLog(entry *raft.Log) error { return l.StoreLogs([]*raft.Log{entry}) }

func (l *checkedLog) StoreLogs(entries []*raft.Log) error {
	sealed := make([]*raft.Log, len(entries))
	for i, entry := range entries {
		sealed[i] = new(*entry)
		sealed[i].Extensions = entrySum(entry)
	}
	if err := l.fail.on(l.LogStore.StoreLogs(sealed)); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := l.fail.on(l.stored.ifCommand(entry)); err != nil {
			return err
		}
	}
	return l.fail.on(l.highWater.update(func(m *highWaterMark) { m.LastIndex = entries[len(entries)-1].Index }))
}

func (l *checkedLog) DeleteRange(first, last uint64) error {
	end, err := l.LastIndex()
	if l.fail.on(err) != nil {
		return err
	}
	// The high-water mark moves back before the entries go.
	if last >= end {
		err = l.highWater.update(func(m *highWaterMark) { m.LastIndex = min(m.LastIndex, max(first, 1)-1) })
	}
	if err == nil {
		err = l.LogStore.DeleteRange(first, last)
	}
	return l.fail.on(err)
}

// The keys of the stable store. The first three are raft's, and keyVote stores the second and third as one value.
const (
	keyTerm          = "CurrentTerm"
	keyVoteTerm      = "LastVoteTerm"
	keyVoteCandidate = "LastVoteCand"
	keyVote          = "Vote"
	keyOwner         = "Owner"
	keyWALSalt       = "Tail"
)

// stableKeys are the keys that the file can have.
var stableKeys = []string{keyOwner, keyWALSalt, keyTerm, keyVote}

// readValue returns a stable value, or nil if it was never set.
func readValue(log raft.StableStore, key string) ([]byte, error) {
	sealed, err := log.Get([]byte(key))
	if errors.Is(err, raftboltdb.ErrKeyNotFound) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return codec.Unseal(codec.Sum(0, []byte(key)), sealed)
}

func writeValue(log raft.StableStore, key string, value []byte) error {
	return log.Set([]byte(key), codec.Seal(codec.Sum(0, []byte(key)), value))
}

// readNumbered returns a stable value that consists of a number and some text.
func readNumbered(log raft.StableStore, key string) (uint64, []byte, error) {
	value, err := readValue(log, key)
	r := codec.NewReader(value)
	return r.Uint(), r.Bytes(), err
}

func (l *checkedLog) writeNumbered(key string, n uint64, text []byte, note func(*highWaterMark)) error {
	if err := l.fail.on(writeValue(l.LogStore, key, codec.AppendText(codec.AppendUint(nil, n), text))); err != nil {
		return err
	}
	return l.fail.on(l.highWater.update(note))
}

// SetUint64 keeps a vote's term in memory until Set brings the candidate, so that a vote is one write. raft writes the
// two separately. After a crash between them, the previous candidate would have this term's vote, whatever its log.
func (l *checkedLog) SetUint64(key []byte, n uint64) error {
	switch string(key) {
	case keyVoteTerm:
		l.voteTerm = n
		return nil
	case keyTerm:
		return l.writeNumbered(keyTerm, n, nil, func(m *highWaterMark) { m.Term = n })
	}
	return fmt.Errorf("unexpected stable key %q", key)
}

func (l *checkedLog) Set(key, candidate []byte) error {
	if string(key) != keyVoteCandidate {
		return fmt.Errorf("unexpected stable key %q", key)
	}
	return l.writeNumbered(keyVote, l.voteTerm, candidate, func(m *highWaterMark) { m.VoteTerm = l.voteTerm })
}

func (l *checkedLog) GetUint64(key []byte) (uint64, error) {
	if string(key) == keyVoteTerm {
		term, _, err := readNumbered(l.LogStore, keyVote)
		return term, l.fail.on(err)
	}
	term, _, err := readNumbered(l.LogStore, keyTerm)
	// A bootstrap writes term 1 and then the first entry. If a crash came between the two, it must be able to run
	// again.
	if last, _ := l.LastIndex(); term == 1 && last == 0 {
		term = 0
	}
	return term, l.fail.on(err)
}

func (l *checkedLog) Get([]byte) ([]byte, error) {
	_, candidate, err := readNumbered(l.LogStore, keyVote)
	return candidate, l.fail.on(err)
}
