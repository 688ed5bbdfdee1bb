package web

import (
	"net/http"

	"github.com/incrd/incrd/fsm/op"
)

// takeNumbers runs an operation for Leaf or Tinyid. As in those systems, the counter must exist. Their clients get
// plain numbers, so op.Undisguised has the store refuse a key whose FORMAT has a {code}.
func (b *backend) takeNumbers(token op.TokenHash, o op.Op) (op.Result, error) {
	if len(o.Key) > op.MaxKeyBytes {
		return op.Result{}, errLongKey
	}
	return b.Issuer.One(token, o.With(op.IfPresent|op.Undisguised))
}

// routeAsSpring adds a route of Leaf or Tinyid, with and without a trailing slash. Leaf's callers add the slash after a
// key with dots, since Spring would otherwise take the key's end for a file extension.
func (b *backend) routeAsSpring(path string, methods []string, handle http.HandlerFunc) {
	handle = onlyIfSeen(methods, handle)
	b.routes.Handle(path, handle)
	b.routes.Handle(path+"/{$}", handle)
}
