package datadir

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/codec"
)

// A LogStore is the durable part of Raft.
type LogStore interface {
	raft.LogStore
	raft.StableStore
}

// A commandVisitor takes an entry that is for the store, with its header.
type commandVisitor func(*raft.Log, op.Header)

// ifCommand visits an entry unless it is one of raft's own.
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

// A checkedLog adds to raft-boltdb the checksums that it lacks, and stops the
// process at the first storage error: raft would carry on after one.
type checkedLog struct {
	LogStore
	highWater *highWaterMarkWriter
	stored    commandVisitor // is told of each command once it is durable
	fail      func(error)

	// appendingSince is set while an append is on its way to the disk.
	appendingSince atomic.Pointer[time.Time]
	// voteTerm waits here for its candidate. Only raft's main goroutine votes.
	voteTerm uint64
}

func (l *checkedLog) must(err error) error {
	if err != nil {
		l.fail(err)
	}
	return err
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
	l.appendingSince.Store(new(time.Now()))
	defer l.appendingSince.Store(nil)
	sealed := make([]*raft.Log, len(entries))
	for i, entry := range entries {
		sealed[i] = new(*entry)
		sealed[i].Extensions = entrySum(entry)
	}
	if err := l.must(l.LogStore.StoreLogs(sealed)); err != nil {
		return err
	}
	for _, entry := range entries {
		if err := l.must(l.stored.ifCommand(entry)); err != nil {
			return err
		}
	}
	return l.must(l.highWater.update(func(m *highWaterMark) { m.LastIndex = entries[len(entries)-1].Index }))
}

func (l *checkedLog) DeleteRange(first, last uint64) error {
	end, err := l.LastIndex()
	if l.must(err) != nil {
		return err
	}
	if last >= end {
		err = l.highWater.update(func(m *highWaterMark) { m.LastIndex = min(m.LastIndex, max(first, 1)-1) })
	}
	if err == nil {
		err = l.LogStore.DeleteRange(first, last)
	}
	return l.must(err)
}
