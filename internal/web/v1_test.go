package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer"
)

func TestDescriptionAndRouterHaveTheSameRoutes(t *testing.T) {
	description, err := openapi3.NewLoader().LoadFromData(openAPI)
	if err != nil {
		t.Fatal(err)
	}
	show := func(r route) string {
		return fmt.Sprintf("%s %s %v public=%t body=%t", r.method, r.path, slices.Sorted(slices.Values(r.params)), r.public, r.hasBody)
	}
	var routed, described []string
	for _, r := range v1Routes {
		routed = append(routed, show(r))
	}
	for path, item := range description.Paths.Map() {
		for method, operation := range item.Operations() {
			r := route{method: method, path: path, public: operation.Security != nil, hasBody: operation.RequestBody != nil}
			for _, parameter := range operation.Parameters {
				if parameter.Value.In == openapi3.ParameterInQuery {
					r.params = append(r.params, parameter.Value.Name)
				}
			}
			described = append(described, show(r))
		}
	}
	slices.Sort(routed)
	slices.Sort(described)
	if !slices.Equal(routed, described) {
		t.Errorf("the router has\n%s\nbut openapi.json has\n%s", strings.Join(routed, "\n"), strings.Join(described, "\n"))
	}
}

func TestStatusGoesByTheCauseAndNotTheText(t *testing.T) {
	const misleading = "LOADING NOPERM no such counter"
	for _, tc := range []struct {
		err    error
		status int
		code   string
	}{
		{op.Refuse(op.Invalid, misleading), 400, "invalid"},
		{op.Refuse(op.NotCreated, misleading), 404, "unknown_key"},
		{op.Refuse(op.Held, misleading), 409, "held"},
		{op.Refuse(op.OverLimit, misleading), 422, "limit"},
		{op.Refuse(op.NeedsUpgrade, misleading), 501, "upgrade"},
		{op.Refuse(op.Full, misleading), 507, "full"},
		{op.Error("REFUSED " + misleading), 409, "refused"},
		{op.Error("ERR " + misleading), 409, "refused"},
		{issuer.ErrDenied, 403, "denied"},
		{issuer.ErrLoading, 503, "loading"},
		{issuer.ErrUnknown, 504, "outcome_unknown"},
		{errors.New(misleading), 500, "internal"},
	} {
		if got := problemOf(tc.err); got.status != tc.status || got.code != tc.code {
			t.Errorf("%#v: got %d %s, want %d %s", tc.err, got.status, got.code, tc.status, tc.code)
		}
	}
}

func TestV1AnswersWithProblemsBeforeItsRoutes(t *testing.T) {
	for _, tc := range []struct{ from, code, retryAfter string }{{"127.0.0.1:1", "loading", "1"}, {"192.0.2.1:1", "loopback_only", ""}} {
		reply := ask(Config{}, tc.from, "/v1/counters/k")
		var got struct {
			Status int
			Code   string
		}
		if err := json.Unmarshal(reply.Body.Bytes(), &got); err != nil || got.Code != tc.code || got.Status != reply.Code ||
			reply.Header().Get("Retry-After") != tc.retryAfter {
			t.Errorf("from %s: got %d %v %s", tc.from, reply.Code, reply.Header(), reply.Body)
		}
	}
}

func TestLedgerPagesHaveALimit(t *testing.T) {
	c := call{backend: &backend{ledgerReads: make(limit, 1)}}
	c.ledgerReads.enter()
	if err := c.listLedger(); !errors.Is(err, errManyLedgerReads) {
		t.Fatalf("got %v", err)
	}
}

func FuzzEveryIDSurvivesJSON(f *testing.F) {
	for _, id := range []string{"7", `a"b\c`, "<é>\n\x00\u2028", "bad\xff", `"plain"`, `"bad\xff"`, strconv.Quote(`"bad\xff"`), ""} {
		f.Add(id)
	}
	f.Fuzz(func(t *testing.T, id string) {
		reply := httptest.NewRecorder()
		c := call{w: reply}
		writeIDs(&c, slices.Values([]string{id, id}))
		var got struct{ IDs []string }
		if err := json.Unmarshal(reply.Body.Bytes(), &got); err != nil || len(got.IDs) != 2 || readJSONText(got.IDs[1]) != id {
			t.Fatalf("%q became %s: %v", id, reply.Body, err)
		}
		if plain := strings.ToValidUTF8(id, "") == id && !strings.Contains(id, `\`); plain && got.IDs[0] != id {
			t.Fatalf("%q was changed to %q", id, got.IDs[0])
		}
	})
}

// A goneClient fails every write.
type goneClient struct{ http.ResponseWriter }

func (goneClient) Write([]byte) (int, error) { return 0, errors.New("gone") }

func TestLongListStopsWithItsClient(t *testing.T) {
	c, made := call{w: goneClient{httptest.NewRecorder()}}, 0
	writeIDs(&c, appended(issuer.MaxCount, func(out []byte, _ int64) []byte { made++; return append(out, '7') }))
	if made > spillBytes {
		t.Fatalf("%d IDs were gathered for a client that had gone", made)
	}
}
