package op

import (
	"errors"
	"strings"

	"github.com/incrd/incrd/internal/codec"
)

// A Code says how an operation ended. The numbers are part of the store's format.
type Code uint8

// The codes. The order matters: up to OKLocal is a success, and from Failed on is an error.
const (
	// Pending is an operation that has not run yet.
	Pending Code = iota
	// OK is success.
	OK
	// OKLocal is an ID issued from a key in local mode.
	OKLocal
	// Missing means that there is no such key.
	Missing
	// Aborted means that a watched key changed.
	Aborted
	// Failed comes with a Redis error line in Text.
	Failed
	// Rejected is Failed for a whole block of joined operations.
	Rejected
)

// A Result is the outcome of an Op. Read it through the view that kinds.go names for the operation's kind.
type Result struct {
	Code    Code
	n, m, k int64
	Text    string
}

// Failure makes the failed result for an Error or a Refusal.
func Failure(err error) Result {
	refusal, _ := errors.AsType[Refusal](err)
	if errors.Is(err, ErrOverflow) {
		refusal.Cause = overflowed
	}
	return Result{Code: Failed, Text: err.Error()}.causedBy(refusal.Cause)
}

// Err returns the Error or the Refusal of an operation that failed, or nil.
func (r *Result) Err() error {
	switch cause := r.Cause(); {
	case r.Code < Failed:
		return nil
	case cause >= Invalid:
		return Refuse(cause, strings.TrimPrefix(r.Text, refusedCode))
	default:
		return Error(r.Text)
	}
}

// sameText is a bit in a result's first byte, which repeats the latest encoded text. One error can be the result of
// every operation in a block, and must not be stored for each.
const sameText = 0x40

// allZero is the one byte that encodes a Pending result. Most results of a logged pipeline are Pending.
const allZero = 0x20

// AppendResults encodes results.
func AppendResults(b []byte, results []Result) []byte {
	b = codec.AppendUint(b, uint64(len(results)))
	latest := ""
	for i := range results {
		switch res := &results[i]; {
		case res.Code == Pending && *res == Result{}:
			b = append(b, allZero)
			continue
		case res.k == 0 && res.Text == "":
			b = append(b, byte(res.Code))
		case res.k == 0 && res.Text == latest:
			b = append(b, byte(res.Code)|sameText)
		default:
			b = codec.AppendText(codec.AppendInt(append(b, byte(res.Code)|longForm), res.k), res.Text)
			latest = res.Text
		}
		b = codec.AppendInt(codec.AppendInt(b, results[i].n), results[i].m)
	}
	return b
}

// ReadResults decodes exactly len(results) results.
func ReadResults(r *codec.Reader, results []Result) {
	if r.Len() != len(results) {
		r.Fail()
	}
	latest := ""
	for i := range results {
		results[i].read(r, &latest)
	}
}

func (r *Result) read(from *codec.Reader, latestText *string) {
	head := from.Byte()
	if head == allZero {
		*r = Result{}
		return
	}
	*r = Result{Code: Code(head &^ (longForm | sameText))}
	if head&longForm != 0 {
		r.k, *latestText = from.Int(), from.Text()
	}
	if head&(longForm|sameText) != 0 {
		r.Text = *latestText
	}
	r.n, r.m = from.Int(), from.Int()
	if r.Code > Rejected {
		from.Fail()
	} else if r.Code == Rejected && r.Text == deferredText {
		*r = r.causedBy(deferred)
	}
}

// EstimateResults returns about how large results are when encoded. All errors count alike, since replicas of two
// releases may word one differently, and must still decide alike.
func EstimateResults(results []Result) (bytes int) {
	const numbersBytes, errorBytes = 6, 128
	for i := range results {
		if res := &results[i]; res.Code >= Failed {
			bytes += errorBytes
		} else {
			bytes += numbersBytes + len(res.Text)
		}
	}
	return bytes
}

// DecodeStrings reads the Text of a result that is a list.
func DecodeStrings(text string) []string { return codec.NewReader([]byte(text)).Strings() }

// Cause says why an operation failed, or returns the zero Cause.
func (r *Result) Cause() Cause {
	if r.Code < Failed || uint64(r.m) >= uint64(Causes) { // a later release may know more
		return noCause
	}
	return Cause(r.m)
}

func (r Result) causedBy(cause Cause) Result {
	r.m = int64(cause)
	return r
}
