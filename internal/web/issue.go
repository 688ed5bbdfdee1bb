package web

import "github.com/incrd/incrd/fsm"

// takeNumbers runs an operation that issues from an existing counter, for a caller that gets plain numbers.
func (b *backend) takeNumbers(token fsm.TokenHash, op fsm.Op) (fsm.Result, error) {
	if len(op.Key) > fsm.MaxKeyBytes {
		return fsm.Result{}, errLongKey
	}
	return b.Issuer.One(token, op.With(fsm.IfPresent|fsm.Undisguised))
}
