package op

import (
	"fmt"
	"iter"

	"github.com/incrd/incrd/fsm/rule/serial"
)

// MaxNextCount is the most IDs that one Next takes.
const MaxNextCount = 100_000

// NextOptions say what a Next asks for.
type NextOptions struct {
	// Count is the number of IDs, from 1 to MaxNextCount.
	Count int64
	// Date is the date that the IDs bear, or 0 for the store's time.
	Date Date
	// RequestID is nil without ONCE. A repeat with the same Count and Date gets the same IDs, and any other is refused.
	RequestID []byte
}

// Check refuses options that no key accepts.
func (n NextOptions) Check() error {
	switch {
	case n.Count < 1 || n.Count > MaxNextCount:
		return Refuse(Invalid, fmt.Sprintf("COUNT must be from 1 to %d", MaxNextCount))
	case n.Date != 0 && !n.Date.Valid():
		return ErrDate
	case n.RequestID != nil && len(n.RequestID) == 0:
		// An empty ID usually comes from an unset variable, and would give every order the same number.
		return Refuse(Invalid, "ONCE needs a request ID that is not empty")
	case len(n.RequestID) > MaxKeyBytes:
		return Refuse(OverLimit, fmt.Sprintf("a request ID may have at most %d KiB; use a shorter one, or its hash", MaxKeyBytes>>10))
	}
	return nil
}

// Next takes IDs in the key's FORMAT, all or none. One ID without a date makes a KindNext, which every data format has.
// Any other options make a KindNextWith. Texts reads the result of both.
func Next(key []byte, options NextOptions) (Op, error) {
	o := Op{Kind: KindNext, Key: key}
	if options.RequestID != nil {
		o = NextOnce(key, options.RequestID)
	}
	if options.Count != 1 || options.Date != 0 {
		o.Kind, o.n, o.m = KindNextWith, options.Count, int64(options.Date)
	}
	return o, options.Check()
}

// NextOptions returns the options of a Next.
func (o *Op) NextOptions() NextOptions {
	options := NextOptions{Count: 1}
	if o.Kind == KindNextWith {
		options.Count, options.Date = o.n, o.Date()
	}
	if o.Has(Once) {
		options.RequestID = o.Arg
	}
	return options
}

// FitsRange reports whether an operation only takes the next IDs of a counter, so that a range in memory can serve it.
func (o *Op) FitsRange() bool {
	if o.Kind == KindNextWith {
		return o.n > 0 && o.n <= MaxNextCount && o.Date() == 0 && !o.Has(Once)
	}
	return (o.Kind == KindIncr || o.Kind == KindNext) && o.IDs() > 0 && !o.Has(Once)
}

// Texts yields the IDs that a successful Next has taken, in order and in the key's FORMAT. There are o.IDs() of them.
// Each is rendered as it is yielded, so a caller that writes them out needs no memory for the list.
func Texts(o *Op, res *Result) iter.Seq[string] {
	issue := res.Issue()
	return func(yield func(string) bool) {
		if issue.Spec == "" {
			yield(issue.Text)
			return
		}
		template, _ := serial.Compile(serial.DecodeSpec(issue.Spec)) // a stored rule always compiles
		for back := o.IDs() - 1; back >= 0; back-- {
			if !yield(template.Render(o.Key, issue.Stamp, issue.Last-back*issue.Step)) {
				return
			}
		}
	}
}
