package peer

import "sync"

// An AddressBook has what members have said of themselves since this node
// started. It overrides the log, so members may move without a quorum. The zero
// value is an empty book.
type AddressBook struct {
	mu        sync.Mutex // guards announced
	announced map[string]Member
}

// Learn takes note of a member's present name and address.
func (b *AddressBook) Learn(m Member) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.announced == nil {
		b.announced = map[string]Member{}
	}
	b.announced[m.ID] = m
}

// LookUp returns what the member with an ID has last said of itself.
func (b *AddressBook) LookUp(id string) (Member, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	m, ok := b.announced[id]
	return m, ok
}
