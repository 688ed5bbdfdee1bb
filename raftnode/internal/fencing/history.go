package fencing

import (
	"crypto/rand"

	"github.com/incrd/incrd/raftnode/internal/peer"
)

const (
	// maxEarlierNonces is how many of a member's incarnations a Fencer may miss, and still check the next one's
	// descent.
	maxEarlierNonces = 32
	// nonceLength is in base32 characters, so a nonce has 80 random bits.
	nonceLength = 16
)

// An IncarnationHistory lists the latest starts of a data folder. The zero value means that there has been none.
type IncarnationHistory struct {
	Latest peer.Incarnation `json:"run"`
	// EarlierNonces identify the incarnations before Latest, oldest first.
	EarlierNonces []string `json:"earlier,omitempty"`
	// Fenced is why a member has refused the folder, or empty.
	Fenced string `json:"disowned,omitempty"`
}

// next returns the history with a new incarnation added.
func (h IncarnationHistory) next() IncarnationHistory {
	if h.Latest.Count > 0 {
		h.EarlierNonces = append(h.EarlierNonces, h.Latest.Nonce)
		h.EarlierNonces = h.EarlierNonces[max(len(h.EarlierNonces)-maxEarlierNonces, 0):]
	}
	h.Latest = peer.Incarnation{Count: h.Latest.Count + 1, Nonce: rand.Text()[:nonceLength]}
	return h
}

// mayDescend reports whether p could be a later start of the folder on which from ran. If from is too old to be in p's
// history, p gets the benefit of the doubt.
func mayDescend(p peer.Process, from peer.Incarnation) bool {
	if p.Incarnation.Count <= from.Count {
		return false
	}
	back := p.Incarnation.Count - from.Count
	return back > uint64(len(p.EarlierNonces)) || p.EarlierNonces[len(p.EarlierNonces)-int(back)] == from.Nonce
}
