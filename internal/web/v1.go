package web

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
)

// A route is one operation of the JSON API. A test compares the table of routes with openapi.json.
//
// The API does not use http.ServeMux. The mux redirects to a cleaned path, and misreads an encoded slash beside a
// character that the client left unencoded. Either would name another key.
type route struct {
	method string
	// path has at most one segment in braces, which is the key of the call.
	path string
	// params are the query parameters that the route takes.
	params []string
	// public routes need no credential. Only routes with hasBody read a body.
	public, hasBody bool
	// serve writes the reply, or else returns an error and writes nothing.
	serve func(*call) error
}

var v1Routes = []route{
	{method: http.MethodPost, path: "/v1/counters/{key}/next", params: []string{"count", "at"}, serve: serveNext},
	{method: http.MethodPost, path: "/v1/snowflakes/{name}/next", params: []string{"count", "shard"}, serve: serveSnowflakes},
	{method: http.MethodPost, path: "/v1/uuids", params: []string{"form", "prefix", "count"}, serve: serveUUIDs},
	{method: http.MethodGet, path: "/v1/counters/{key}", serve: serveInfo},
	{method: http.MethodGet, path: "/v1/counters/{key}/ledger", params: []string{"id", "request", "from", "count"}, serve: serveLedger},
	{method: http.MethodPost, path: "/v1/counters/{key}/void", hasBody: true, serve: serveVoid},
	{method: http.MethodGet, path: "/v1/openapi.json", public: true, serve: serveOpenAPI},
}

// A call is one request of the JSON API. Calls are pooled to reuse out.
type call struct {
	*backend
	w http.ResponseWriter
	r *http.Request
	// token is empty for full access.
	token op.TokenHash
	key   []byte
	query url.Values
	// out gathers a list of IDs.
	out []byte
}

var calls = sync.Pool{New: func() any { return new(call) }}

// sentPath returns the path of a request, and whether the path is still percent-encoded. A path is decoded only if no
// slash of it was encoded.
func sentPath(r *http.Request) (sent string, encoded bool) {
	if r.URL.RawPath != "" {
		return r.URL.RawPath, true
	}
	return r.URL.Path, false
}

// isV1 reports whether a request is for the JSON API. That includes a path such as //v1/uuids, which the mux would
// redirect there.
func isV1(r *http.Request) bool {
	sent, _ := sentPath(r)
	return strings.HasPrefix(sent, "/v1/") || strings.HasPrefix(path.Clean(sent)+"/", "/v1/")
}

func (b *backend) serveV1(w http.ResponseWriter, r *http.Request) {
	c := calls.Get().(*call)
	c.backend, c.w, c.r = b, w, r
	if err := c.dispatch(); err != nil {
		c.fail(err)
	}
	*c = call{out: c.out}
	calls.Put(c)
}

// fail answers with a problem. An error that is not yet a problem has not been counted yet either.
func (c *call) fail(err error) {
	p, counted := errors.AsType[problem](err)
	if !counted {
		p = problemOf(err)
		c.Issuer.NoteError(c.token, err)
		if refusal, ok := errors.AsType[op.Refusal](err); ok {
			c.Issuer.Stats().Refusals.Note(refusal, c.cfg.Log, func() string { return c.r.RemoteAddr })
		}
	}
	p.write(c.w)
}

func (c *call) dispatch() error {
	sent, encoded := sentPath(c.r)
	route, key := findRoute(sent)
	if route == nil {
		return errNoRoute
	} else if methods := route.methods(); !slices.Contains(methods, c.r.Method) {
		c.w.Header().Set("Allow", strings.Join(methods, ", "))
		return problem{http.StatusMethodNotAllowed, "wrong_method", "this route takes only " + route.method}
	}
	if !route.public {
		if err := c.admit(); err != nil {
			return err
		}
	}
	if encoded {
		key, _ = url.PathUnescape(key) // net/http has refused a malformed path
	}
	if len(key) > op.MaxKeyBytes {
		return errLongKey
	}
	c.key = []byte(key)
	if err := c.readQuery(route.params); err != nil {
		return err
	}
	if !route.hasBody && c.r.ContentLength != 0 {
		if _, err := c.readBody(); err != nil {
			return err
		}
	}
	return route.serve(c)
}

// findRoute returns the route of a path, or nil, and the segment that stands for the key. An empty key matches no
// route, since it usually comes from an unset variable.
func findRoute(sent string) (found *route, key string) {
	for i := range v1Routes {
		r := &v1Routes[i]
		before, rest, keyed := strings.Cut(r.path, "{")
		_, after, _ := strings.Cut(rest, "}")
		key, begins := strings.CutPrefix(sent, before)
		key, ends := strings.CutSuffix(key, after)
		if begins && ends && keyed == (key != "") && !strings.Contains(key, "/") {
			return r, key
		}
	}
	return nil, ""
}

func (r *route) methods() []string {
	if r.method == http.MethodGet {
		return []string{http.MethodGet, http.MethodHead}
	}
	return []string{http.MethodPost}
}

// run runs an operation with the caller's token, once the cluster's data format has the operation.
func (c *call) run(o op.Op) (op.Result, error) {
	if needs, _ := fsm.Needs(&o); needs > dataformat.OldestServed { // the leader refuses an operation that no format has
		if err := c.Issuer.RequireFormat(needs); err != nil {
			return op.Result{}, err
		}
	}
	res, err := c.Issuer.One(c.token, o)
	if err != nil {
		return res, problemOf(err) // One has counted the error
	}
	return res, nil
}

func invalid(reason string) error { return op.Refuse(op.Invalid, reason) }

func overLimit(what string, bytes int) error {
	return op.Refuse(op.OverLimit, fmt.Sprintf("%s is longer than the limit of %d bytes", what, bytes))
}
