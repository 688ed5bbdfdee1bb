package datadir

import (
	"errors"
	"fmt"

	"github.com/hashicorp/raft"
	raftboltdb "github.com/hashicorp/raft-boltdb/v2"

	"github.com/incrd/incrd/internal/codec"
)

// The keys that raft uses in its stable store, and ours.
const (
	keyTerm          = "CurrentTerm"
	keyVoteTerm      = "LastVoteTerm"
	keyVoteCandidate = "LastVoteCand"
	keyVote          = "Vote"
	keyOwner         = "Owner"
	keyWALSalt       = "Tail"
)

// stableKeys are those that reach the file.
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

// readNumbered returns a stable value that is a number and then some text.
func readNumbered(log raft.StableStore, key string) (uint64, []byte, error) {
	value, err := readValue(log, key)
	r := codec.NewReader(value)
	return r.Uint(), r.Bytes(), err
}

func (l *checkedLog) writeNumbered(key string, n uint64, text []byte, note func(*highWaterMark)) error {
	if err := l.must(writeValue(l.LogStore, key, codec.AppendText(codec.AppendUint(nil, n), text))); err != nil {
		return err
	}
	return l.must(l.highWater.update(note))
}

// SetUint64 holds a vote's term back until Set brings its candidate. raft
// writes the two apart, and a crash between them would turn the previous
// candidate's vote into one for this term, whatever that candidate's log.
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
		return term, l.must(err)
	}
	term, _, err := readNumbered(l.LogStore, keyTerm)
	// A bootstrap writes term 1 and then its entry. One cut short must be able to run again.
	if last, _ := l.LastIndex(); term == 1 && last == 0 {
		term = 0
	}
	return term, l.must(err)
}

func (l *checkedLog) Get([]byte) ([]byte, error) {
	_, candidate, err := readNumbered(l.LogStore, keyVote)
	return candidate, l.must(err)
}
