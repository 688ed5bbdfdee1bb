package web

import (
	"fmt"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/issuer"
	"github.com/incrd/incrd/internal/serial"
)

// A counterCheck returns why a route cannot serve a counter, or nil.
type counterCheck func(key []byte, counter *issuer.Description) error

// checkUncoded refuses a key with a {code}. Leaf's and Tinyid's callers parse
// numbers, and such a key's number is what its codes hide.
func checkUncoded(key []byte, counter *issuer.Description) error {
	if fields, _ := serial.FieldsOf(counter.Rule.Format); fields.Coded() { // the store has checked the syntax
		return fmt.Errorf("%[1]s has a {code} FORMAT, whose numbers this route would reveal; take its IDs with SEQ.NEXT %[1]s", fsm.Quote(key))
	}
	return nil
}

// takeNumbers runs an operation that issues from an existing counter, if that passes a check.
//
// This node's rules may lag, so the leader describes the counter, and does so twice. The
// first time is before the operation, so that a refusal spends nothing. The second is
// atomic with it, so that a change in between shows nothing.
func (b *backend) takeNumbers(token fsm.TokenHash, op fsm.Op, check counterCheck) (fsm.Result, error) {
	if len(op.Key) > fsm.MaxKeyBytes {
		return fsm.Result{}, errLongKey
	}
	op = op.With(fsm.IfPresent)
	describe := fsm.Op{Kind: fsm.OpInfo, Key: op.Key}
	verdict := func(described *fsm.Result) error {
		if described.Code != fsm.OK {
			return described.Err() // if the key is missing, the operation says what to do
		}
		return check(op.Key, new(issuer.Describe(described)))
	}
	if own, current := b.describeLocal(&describe); current && op.Kind == fsm.OpIncr && verdict(&own) == nil {
		return b.Issuer.One(token, op)
	}
	results := make([]fsm.Result, 2)
	b.Issuer.Do(token, []fsm.Op{describe}, results[:1])
	if err := verdict(&results[0]); err != nil {
		return fsm.Result{}, err
	}
	clear(results)
	b.Issuer.Do(token, []fsm.Op{describe, op.With(fsm.Joined)}, results)
	if err := verdict(&results[0]); err != nil {
		return fsm.Result{}, err
	}
	return results[1], results[1].Err()
}

// describeLocal answers for a local key from this node's store, since such a key is served without
// a leader. A change of its FORMAT raises the epoch, so the answer is current unless the store is behind that.
func (b *backend) describeLocal(describe *fsm.Op) (res fsm.Result, current bool) {
	if b.Store.Rule(describe.Key).Mode != fsm.Local {
		return res, false
	}
	if res, ok := b.Store.Read(describe, 0); ok && res.Code == fsm.OK {
		info := fsm.DecodeInfo(res.Text)
		return res, info.Rule.Mode == fsm.Local && info.Epoch >= b.Cluster.Epoch()
	}
	return res, false
}
