package fencing

import (
	"crypto/rand"

	"github.com/incrd/incrd/raftnode/internal/peer"
)

const (
	// maxEarlierNonces is how many runs a witness may miss, and still check the descent of the next.
	maxEarlierNonces = 32
	// nonceLength has 80 random bits.
	nonceLength = 16
)

// A IncarnationHistory is a folder's latest runs. The zero value is that of a folder without any.
type IncarnationHistory struct {
	Latest peer.Incarnation `json:"run"`
	// EarlierNonces has the nonces of those before Run, oldest first.
	EarlierNonces []string `json:"earlier,omitempty"`
	// Fenced is the cause for which the folder has been refused, if it has.
	Fenced string `json:"disowned,omitempty"`
}

// next returns the lineage with one more run.
func (h IncarnationHistory) next() IncarnationHistory {
	if h.Latest.Count > 0 {
		h.EarlierNonces = append(h.EarlierNonces, h.Latest.Nonce)
		h.EarlierNonces = h.EarlierNonces[max(len(h.EarlierNonces)-maxEarlierNonces, 0):]
	}
	h.Latest = peer.Incarnation{Count: h.Latest.Count + 1, Nonce: rand.Text()[:nonceLength]}
	return h
}

// mayDescend reports whether a process is a later run than some other, and
// nothing shows that it comes from another folder.
func mayDescend(p peer.Process, from peer.Incarnation) bool {
	if p.Incarnation.Count <= from.Count {
		return false
	}
	back := p.Incarnation.Count - from.Count
	return back > uint64(len(p.EarlierNonces)) || p.EarlierNonces[len(p.EarlierNonces)-int(back)] == from.Nonce
}
