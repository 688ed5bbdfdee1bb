package credentials

import (
	"crypto/sha256"
	"crypto/subtle"
	"sync/atomic"
)

// LoopbackOnlyReason tells a client on another host why it is refused.
const LoopbackOnlyReason = "incrd has no password, so it serves only clients on its own host. " +
	"Start it with --password or --password-file, or with --allow-anonymous if the network is trusted"

// Passwords are the present and the old password, which both give full access. They may be replaced while in use.
type Passwords struct {
	// Comparing hashes hides a password's length too.
	hashes atomic.Pointer[[2][sha256.Size]byte]
}

// NewPasswords returns nil if password is empty. old may be empty.
func NewPasswords(password, old string) *Passwords {
	if password == "" {
		return nil
	}
	if old == "" {
		old = password
	}
	p := new(Passwords)
	p.hashes.Store(&[2][sha256.Size]byte{sha256.Sum256([]byte(password)), sha256.Sum256([]byte(old))})
	return p
}

// Replace accepts the passwords of next from now on, and no others.
func (p *Passwords) Replace(next *Passwords) { p.hashes.Store(next.hashes.Load()) }

// Access says who has full access to a node's client ports.
type Access struct {
	// Passwords is nil for none.
	Passwords *Passwords
	// AllowAnonymous serves other hosts although there is no password.
	AllowAnonymous bool
}

// Open reports whether clients need not authenticate. A reload never changes the answer.
func (a Access) Open() bool { return a.Passwords == nil }

// LoopbackOnly reports whether clients on other hosts must be refused.
func (a Access) LoopbackOnly() bool { return a.Open() && !a.AllowAnonymous }

// IsPassword reports in constant time whether a secret is the present or the old password. Without a password it is
// false, even for an empty secret.
func (a Access) IsPassword(secret []byte) bool {
	given := sha256.Sum256(secret)
	return a.IsPasswordHash(given[:])
}

// IsPasswordHash is IsPassword for a secret's SHA-256.
func (a Access) IsPasswordHash(given []byte) bool {
	if a.Open() {
		return false
	}
	wanted := a.Passwords.hashes.Load()
	return subtle.ConstantTimeCompare(given, wanted[0][:])|subtle.ConstantTimeCompare(given, wanted[1][:]) == 1
}

// IsOldPassword reports whether a secret is the old password, and not also the present one.
func (a Access) IsOldPassword(secret []byte) bool {
	if a.Open() {
		return false
	}
	given, wanted := sha256.Sum256(secret), a.Passwords.hashes.Load()
	return subtle.ConstantTimeCompare(given[:], wanted[1][:])&^subtle.ConstantTimeCompare(given[:], wanted[0][:]) == 1
}
