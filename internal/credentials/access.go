package credentials

import (
	"crypto/sha256"
	"crypto/subtle"
)

// LoopbackOnlyReason tells a client on another host why it is refused.
const LoopbackOnlyReason = "incrd has no password, so it serves only clients on its own host. " +
	"Start it with --password or --password-file, or with --allow-anonymous if the network is trusted"

// Access says who has full access to a node's client ports.
type Access struct {
	// Password is empty for none.
	Password string
	// AllowAnonymous serves other hosts although there is no password.
	AllowAnonymous bool
}

// Open reports whether clients need not authenticate.
func (a Access) Open() bool { return a.Password == "" }

// LoopbackOnly reports whether clients on other hosts must be refused.
func (a Access) LoopbackOnly() bool { return a.Open() && !a.AllowAnonymous }

// IsPassword reports in constant time whether a secret is the password. If
// there is none, then no secret is, not even the empty one.
func (a Access) IsPassword(secret []byte) bool {
	// Comparing hashes hides the password's length too.
	given, wanted := sha256.Sum256(secret), sha256.Sum256([]byte(a.Password))
	return subtle.ConstantTimeCompare(given[:], wanted[:]) == 1 && !a.Open()
}
