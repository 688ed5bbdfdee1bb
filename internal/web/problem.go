package web

import (
	"cmp"
	"errors"
	"net/http"
	"strings"

	"github.com/incrd/incrd/fsm/op"
)

// A problem is an error of the JSON API. Programs go by the status and the code, and the detail is for people.
type problem struct {
	status       int
	code, detail string
}

func (p problem) Error() string { return p.detail }

var errNoRoute = problem{http.StatusNotFound, "unknown_route", "there is no such route; see /v1/openapi.json, and write a key's slashes as %2F"}

func loading(detail string) problem { return problem{http.StatusServiceUnavailable, "loading", detail} }

// refusalStatus has the status of each cause that is not a 409. Every other cause means that the state of the key or of
// its rule does not allow the request.
var refusalStatus = [op.Causes]int{
	op.Invalid:      http.StatusBadRequest,
	op.NotCreated:   http.StatusNotFound,
	op.OverLimit:    http.StatusUnprocessableEntity,
	op.OtherRequest: http.StatusUnprocessableEntity,
	op.NeedsUpgrade: http.StatusNotImplemented,
	op.Full:         http.StatusInsufficientStorage,
}

func refusalProblem(r op.Refusal) problem {
	return problem{cmp.Or(refusalStatus[r.Cause], http.StatusConflict), r.Cause.String(), r.Reason}
}

// problemOf translates an op.Refusal by its cause, and an op.Error by its code.
func problemOf(err error) problem {
	if refusal, ok := errors.AsType[op.Refusal](err); ok {
		return refusalProblem(refusal)
	}
	line, _ := errors.AsType[op.Error](err)
	switch _, detail, _ := strings.Cut(string(line), " "); line.Code() {
	case "NOPERM":
		return problem{http.StatusForbidden, "denied", detail}
	case "LOADING":
		return loading(detail)
	case "UNKNOWN":
		return problem{http.StatusGatewayTimeout, "outcome_unknown", detail}
	case "REFUSED", "ERR": // a leader of a later release may know more causes, and one of data format 2 gives none
		return problem{http.StatusConflict, "refused", detail}
	default:
		return problem{http.StatusInternalServerError, "internal", err.Error()}
	}
}

// write answers as RFC 9457 says. The type is about:blank, since incrd has no address under which to describe types.
func (p problem) write(w http.ResponseWriter) {
	switch p.status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="incrd"`)
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	beginReply(w, problemType)
	w.WriteHeader(p.status)
	_ = textEncoder(w).Encode(struct { // fails only if the client has gone
		Type   string `json:"type"`
		Title  string `json:"title"`
		Status int    `json:"status"`
		Code   string `json:"code"`
		Detail string `json:"detail"`
	}{"about:blank", http.StatusText(p.status), p.status, p.code, p.detail})
}

// refuse answers a request that has reached no route: as a problem in the JSON API, and elsewhere in plain text.
func refuse(w http.ResponseWriter, r *http.Request, p problem) {
	if isV1(r) {
		p.write(w)
	} else {
		http.Error(w, p.detail, p.status)
	}
}
