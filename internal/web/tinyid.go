package web

import (
	"bufio"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer"
)

// defaultSegment is the number of IDs in a segment of a key without a STEP.
const defaultSegment = 10_000

// tinyMethods are the HTTP methods whose callers read the reply's body.
var tinyMethods = []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete}

// Tinyid's result codes. The HTTP status is 200 with every code.
const (
	tinyOK       = 200
	tinyBadToken = 5
	tinyFailed   = 6
)

type envelope struct {
	Data    *segment `json:"data"`
	Code    int      `json:"code"`
	Message string   `json:"message"`
}

// A segment is the IDs in (Current, Max] with id % Delta == Remainder. Tinyid's client fetches the next segment on
// reaching Loading.
type segment struct {
	Max       int64 `json:"maxId"`
	Loading   int64 `json:"loadingId"`
	Current   int64 `json:"currentId"`
	Delta     int64 `json:"delta"`
	Remainder int64 `json:"remainder"`
}

// A batch is count IDs, step apart, up to and including last.
type batch struct{ last, count, step int64 }

func (b *backend) routeTinyid() {
	for name, handle := range map[string]http.HandlerFunc{
		"nextId":              tinyRoute(b.takeBatch, writeBatchJSON, writeTinyError),
		"nextIdSimple":        tinyRoute(b.takeBatch, writeBatchText, writeNothing),
		"nextSegmentId":       tinyRoute(b.takeSegment, writeSegmentJSON, writeTinyError),
		"nextSegmentIdSimple": tinyRoute(b.takeSegment, writeSegmentText, writeNothing),
	} {
		b.routeAsSpring("/tinyid/id/"+name, tinyMethods, handle)
	}
}

// tinyRoute returns the handler of one of Tinyid's routes. As in Tinyid, every request needs a token, even if the node
// has no password. The leader checks the token.
func tinyRoute[T any](
	take func(*http.Request, op.TokenHash, []byte) (T, error),
	succeed func(http.ResponseWriter, T), fail func(http.ResponseWriter, error),
) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := r.ParseForm(); errors.As(err, new(*http.MaxBytesError)) {
			http.Error(w, longBodyReason, http.StatusRequestEntityTooLarge)
			return
		}
		token, key := r.FormValue("token"), r.FormValue("bizType")
		if token == "" || key == "" {
			fail(w, issuer.ErrDenied)
		} else if ids, err := take(r, op.HashToken([]byte(token)), []byte(key)); err != nil {
			fail(w, err)
		} else {
			succeed(w, ids)
		}
	}
}

func (b *backend) takeBatch(r *http.Request, token op.TokenHash, key []byte) (batch, error) {
	count := int64(1)
	if text := r.FormValue("batchSize"); text != "" {
		// ParseInt returns 0 for a text that is no number, and the nearest int64 for a number that is too large.
		count, _ = strconv.ParseInt(text, 10, 64)
		if count < 1 {
			return batch{}, errors.New("batchSize must be an integer of 1 or more")
		}
	}
	count = min(count, issuer.MaxCount)
	res, err := b.takeNumbers(token, op.Incr(key, count))
	issue := res.Issue()
	return batch{last: issue.Last, count: count, step: issue.Step}, err
}

// Java's remainder of a negative number is negative, so Tinyid's client would pick the wrong IDs from a segment below
// 0.
var errNegativeSegment = errors.New("a counter with an INCREMENT must be raised to 0 before it serves segments")

func (b *backend) takeSegment(_ *http.Request, token op.TokenHash, key []byte) (segment, error) {
	// This early check avoids spending IDs on a segment that would be refused. The check after the loan is the binding
	// one.
	if res, err := b.takeNumbers(token, op.Op{Kind: op.KindInfo, Key: key}); errors.Is(err, issuer.ErrDenied) {
		return segment{}, err
	} else if res.Code == op.OK {
		counter := b.Issuer.Describe(key, &res)
		if first, _ := counter.Rule.Following(counter.Value); first < 0 && counter.Rule.Increment > 1 {
			return segment{}, errNegativeSegment
		}
	}
	res, err := b.takeNumbers(token, op.Range(key, defaultSegment, 1).With(op.RuleSized))
	if err != nil {
		return segment{}, err
	}
	loan := res.Loan()
	first, last, delta := loan.First, loan.Last, loan.Step
	if first < 0 && delta > 1 {
		return segment{}, errNegativeSegment
	}
	current := first - 1
	return segment{
		Current: current, Loading: current + int64(uint64(last-current)/5), Max: last, Delta: delta, Remainder: first % delta,
	}, nil
}

// write streams the IDs, so a slow client ties up only a small buffer.
func (ids batch) write(w http.ResponseWriter, before, after string) {
	out := bufio.NewWriterSize(w, int(min(64+21*ids.count, 16<<10)))
	_, err := out.WriteString(before)
	var digits [21]byte
	for back := ids.count - 1; back >= 0 && err == nil; back-- {
		text := strconv.AppendInt(digits[:0], ids.last-back*ids.step, 10)
		if back > 0 {
			text = append(text, ',')
		}
		_, err = out.Write(text)
	}
	_, _ = out.WriteString(after)
	_ = out.Flush() // if the client has gone, the IDs are skipped
}

func writeBatchJSON(w http.ResponseWriter, ids batch) {
	beginReply(w, jsonType)
	ids.write(w, `{"data":[`, `],"code":200,"message":""}`)
}

func writeBatchText(w http.ResponseWriter, ids batch) {
	beginReply(w, plainType)
	ids.write(w, "", "")
}

func writeSegmentJSON(w http.ResponseWriter, s segment) {
	writeJSON(w, envelope{Data: &s, Code: tinyOK})
}

func writeSegmentText(w http.ResponseWriter, s segment) {
	writeText(w, http.StatusOK, fmt.Sprintf("%d,%d,%d,%d,%d", s.Current, s.Loading, s.Max, s.Delta, s.Remainder))
}

func writeTinyError(w http.ResponseWriter, err error) {
	reply := envelope{Code: tinyFailed, Message: err.Error()}
	if errors.Is(err, issuer.ErrDenied) {
		reply.Code, reply.Message = tinyBadToken, "token is error"
	}
	writeJSON(w, reply)
}

func writeNothing(w http.ResponseWriter, _ error) { writeText(w, http.StatusOK, "") }
