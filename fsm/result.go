package fsm

import (
	"encoding/hex"
	"errors"
	"strings"

	"github.com/incrd/incrd/internal/codec"
)

// A Code says how an operation ended. The numbers are part of the store's format.
type Code uint8

// The codes.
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

// A Result is the outcome of an Op, in its wire form. Read it through the view
// that the Op's Kind names.
type Result struct {
	Code    Code
	N, M, K int64
	Text    string
}

// failed returns a failed result that is no refusal. The text starts with a Redis error code.
func failed(text string) Result { return Result{Code: Failed, Text: text} }

func refusal(cause Cause, reason string) Result { return Failure(Refuse(cause, reason)) }

// Failure is the failed result of an Error or a Refusal.
func Failure(err error) Result {
	refusal, _ := errors.AsType[Refusal](err)
	return failed(err.Error()).causedBy(refusal.Cause)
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

func flag(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

// Quote writes a key as redis-cli would read it back, so that a command shown
// in an error can be pasted.
func Quote(key []byte) string {
	special := func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\'' || r == '\\' }
	if len(key) > 0 && !strings.ContainsFunc(string(key), special) {
		return string(key)
	}
	out := []byte{'"'}
	for _, c := range key {
		if c != ' ' && special(rune(c)) {
			out = hex.AppendEncode(append(out, `\x`...), []byte{c})
		} else {
			out = append(out, c)
		}
	}
	return string(append(out, '"'))
}

// sameText, in a result's first byte, stands for the latest text that was written
// out. One error can be the result of a whole block, and must not be stored for each part.
const sameText = 0x40

// allZero is the whole of a result that is Pending, which most of a logged pipeline's are.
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
		case res.K == 0 && res.Text == "":
			b = append(b, byte(res.Code))
		case res.K == 0 && res.Text == latest:
			b = append(b, byte(res.Code)|sameText)
		default:
			b = codec.AppendText(codec.AppendInt(append(b, byte(res.Code)|longForm), res.K), res.Text)
			latest = res.Text
		}
		b = codec.AppendInt(codec.AppendInt(b, results[i].N), results[i].M)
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
		head := r.Byte()
		res := &results[i]
		if head == allZero {
			*res = Result{}
			continue
		}
		*res = Result{Code: Code(head &^ (longForm | sameText))}
		if head&longForm != 0 {
			res.K, latest = r.Int(), r.Text()
		}
		if head&(longForm|sameText) != 0 {
			res.Text = latest
		}
		res.N, res.M = r.Int(), r.Int()
		if res.Code > Rejected {
			r.Fail()
		} else if res.Code == Rejected && res.Text == deferredText {
			*res = res.causedBy(deferred)
		}
	}
}

// DecodeStrings reads the Text of a result that is a list.
func DecodeStrings(text string) []string { return codec.NewReader([]byte(text)).Strings() }

func stringsResult(list []string) Result {
	return Result{Code: OK, Text: string(codec.AppendStrings(nil, list))}
}
