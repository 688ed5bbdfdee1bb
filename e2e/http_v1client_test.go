package e2e

import (
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// A v1Client calls a node's JSON API, and checks every reply against the description that the node serves.
type v1Client struct {
	t           *testing.T
	node        *testcluster.Node
	description *openapi3.T
	// headers go with every request.
	headers []string
}

// loadingDescriptions guards the library's loader, which keeps global state.
var loadingDescriptions sync.Mutex

func newV1Client(t *testing.T, node *testcluster.Node) v1Client {
	t.Helper()
	text := awaitWeb(t, node, "GET /v1/openapi.json", http.StatusOK)
	loadingDescriptions.Lock()
	defer loadingDescriptions.Unlock()
	description, err := openapi3.NewLoader().LoadFromData([]byte(text))
	succeeds(t, err)
	succeeds(t, description.Validate(t.Context()))
	// The description lets later releases add members, but this release must describe all of its own.
	for _, schema := range description.Components.Schemas {
		schema.Value.WithoutAdditionalProperties()
	}
	return v1Client{t: t, node: node, description: description}
}

func (c v1Client) with(headers ...string) v1Client {
	c.headers = append(headers, c.headers...)
	return c
}

// call sends a line such as `POST /v1/counters/k/void {"id":"1"}`, with the path exactly as written.
func (c v1Client) call(line string, status int) webReply {
	c.t.Helper()
	words := append(strings.SplitN(line, " ", 3), "")
	path, query, _ := strings.Cut(words[1], "?")
	req, err := http.NewRequest(words[0], "http://"+c.node.HTTPAddr, strings.NewReader(words[2]))
	succeeds(c.t, err)
	req.URL.Opaque, req.URL.RawQuery = path, query
	if strings.HasPrefix(path, "//") { // net/http would take the path's start for a host
		req.URL.Opaque = "//" + c.node.HTTPAddr + path
	}
	for _, header := range c.headers {
		name, value, _ := strings.Cut(header, ": ")
		req.Header.Add(name, value)
	}
	if words[2] != "" && req.Header.Get("Content-Type") == "" {
		req.Header.Set("Content-Type", "application/json")
	}
	req.Host = req.Header.Get("Host")
	sent, err := webClient.Transport.RoundTrip(req) // follows no redirect
	succeeds(c.t, err)
	defer func() { _ = sent.Body.Close() }()
	body, err := io.ReadAll(sent.Body)
	reply := webReply{sent.StatusCode, string(body), sent.Header}
	if err != nil || reply.status != status || reply.header.Get("Cache-Control") != "no-store" {
		c.t.Fatalf("%.200s %.200v: got %d %v %.500s, %v; want an uncached %d", line, c.headers, reply.status, reply.header, reply.body, err, status)
	}
	if req.Method != http.MethodHead {
		c.validate(line, path, reply)
	}
	return reply
}

func (c v1Client) validate(line, path string, reply webReply) {
	c.t.Helper()
	route := c.routeOf(path)
	if route == nil {
		if route = c.routeOf("/v1/counters/k"); reply.status != http.StatusNotFound {
			c.t.Fatalf("%.200s is not described, but got %d", line, reply.status)
		}
	}
	err := openapi3filter.ValidateResponse(c.t.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: &http.Request{Method: route.Method}, Route: route},
		Status:                 reply.status, Header: reply.header, Body: io.NopCloser(strings.NewReader(reply.body)),
		Options: &openapi3filter.Options{IncludeResponseStatus: true},
	})
	if err != nil {
		c.t.Fatalf("%.200s: the reply %.500s is not as described: %v", line, reply.body, err)
	}
}

var pathParameter = regexp.MustCompile(`\{\w+\}`)

// routeOf returns the one operation that is described for a path, or nil.
func (c v1Client) routeOf(path string) *routers.Route {
	for template, item := range c.description.Paths.Map() {
		if regexp.MustCompile("^" + pathParameter.ReplaceAllString(template, "[^/]+") + "$").MatchString(path) {
			for method, operation := range item.Operations() {
				return &routers.Route{Spec: c.description, Path: template, PathItem: item, Method: method, Operation: operation}
			}
		}
	}
	return nil
}

// v1Reply has the members of all replies that tests read.
type v1Reply struct {
	IDs          []string
	Value, Next  string
	Entries      []struct{ ID, State, Request, By, Reason string }
	Changed      bool
	Status       int
	Code, Detail string
}

func (c v1Client) read(line string, status int) (reply v1Reply) {
	c.t.Helper()
	succeeds(c.t, json.Unmarshal([]byte(c.call(line, status).body), &reply))
	return reply
}

func (c v1Client) ok(line string) v1Reply {
	c.t.Helper()
	return c.read(line, http.StatusOK)
}

// takes requires IDs that, joined by spaces, match a regular expression.
func (c v1Client) takes(path, pattern string) []string {
	c.t.Helper()
	ids := c.ok("POST " + path).IDs
	if !regexp.MustCompile("^(?:" + pattern + ")$").MatchString(strings.Join(ids, " ")) {
		c.t.Fatalf("%s %v: got %.20q, want %s", path, c.headers, ids, pattern)
	}
	return ids
}

// fails requires a problem, and returns its detail.
func (c v1Client) fails(line string, status int, code string) string {
	c.t.Helper()
	problem := c.read(line, status)
	if problem.Status != status || problem.Code != code {
		c.t.Fatalf("%.200s %.200v: got %+v, want the code %s", line, c.headers, problem, code)
	}
	return problem.Detail
}

func counterPath(key string) string { return "/v1/counters/" + url.PathEscape(key) }
