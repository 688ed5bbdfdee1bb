package rule

import (
	"github.com/incrd/incrd/fsm/op"
)

// IssueFor returns the answer of an op.Next whose last number is n, under a rule that is not dated. Several IDs are left
// for the receiver of the result to render, so the result is as small for any count.
func (r *Rule) IssueFor(o *op.Op, n int64) op.Issue {
	if o.IDs() == 1 {
		return r.Issue(o.Key, n)
	}
	return op.Issue{Last: n, Step: r.Increment, Spec: new(r.Spec()).Encode()}
}
