package fsm

import (
	"crypto/rand"
	"crypto/sha256"
)

// A Seed is random, and a cluster's for life: every backup has it, and a restore keeps it.
type Seed [32]byte

// NewSeed is for whoever proposes an activation. The store itself draws no random number.
func NewSeed() (seed Seed) {
	rand.Read(seed[:])
	return seed
}

// activate raises the store's format, and converts what the new one reads differently.
func (t *txn) activate(format Version, seed Seed) {
	if t.state.Format < Format3 && format >= Format3 {
		t.rows.Put(seedRow, seed[:])
		t.dropSurvey() // it has asked format 2's questions; its sender begins it anew
		t.nameOptions()
	}
	t.state.Format = max(t.state.Format, format)
	t.format = t.state.Format
}

// defaultSecret is the SECRET of a {code} whose rules name none. It depends on nothing but the seed,
// so a rule that a restore has lost gives the same codes when it is set again, under any pattern.
// Keys still differ in their codes, since the cipher also takes the key's name.
func (t *txn) defaultSecret() string {
	secret := sha256.Sum256(append([]byte("the secret of codes "), t.rows.Get(seedRow)...))
	return string(secret[:])
}
