package witness

import (
	"crypto/rand"

	"github.com/incrd/incrd/raftnode/internal/peer"
)

const (
	// maxEarlier is how many runs a witness may miss, and still check the descent of the next.
	maxEarlier = 32
	// nonceLength has 80 random bits.
	nonceLength = 16
)

// A Lineage is a folder's latest runs. The zero value is that of a folder without any.
type Lineage struct {
	Run peer.Run `json:"run"`
	// Earlier has the nonces of those before Run, oldest first.
	Earlier []string `json:"earlier,omitempty"`
	// Disowned is the cause for which the folder has been refused, if it has.
	Disowned string `json:"disowned,omitempty"`
}

// next returns the lineage with one more run.
func (l Lineage) next() Lineage {
	if l.Run.Count > 0 {
		l.Earlier = append(l.Earlier, l.Run.Nonce)
		l.Earlier = l.Earlier[max(len(l.Earlier)-maxEarlier, 0):]
	}
	l.Run = peer.Run{Count: l.Run.Count + 1, Nonce: rand.Text()[:nonceLength]}
	return l
}

// mayDescend reports whether a process is a later run than some other, and
// nothing shows that it comes from another folder.
func mayDescend(s peer.Standing, from peer.Run) bool {
	if s.Run.Count <= from.Count {
		return false
	}
	back := s.Run.Count - from.Count
	return back > uint64(len(s.Earlier)) || s.Earlier[len(s.Earlier)-int(back)] == from.Nonce
}
