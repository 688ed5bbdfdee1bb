package web

import (
	"github.com/incrd/incrd/fsm/op"
)

// takeNumbers runs an operation that issues from an existing counter, for a caller that gets plain numbers.
func (b *backend) takeNumbers(token op.TokenHash, o op.Op) (op.Result, error) {
	if len(o.Key) > op.MaxKeyBytes {
		return op.Result{}, errLongKey
	}
	return b.Issuer.One(token, o.With(op.IfPresent|op.Undisguised))
}
