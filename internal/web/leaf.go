package web

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer"
)

const leafChallenge = "give the password or a token by basic authentication or as a bearer token, or start incrd with --open-leaf"

// A leafHandler gets the caller's token, or the empty one for full access.
type leafHandler func(http.ResponseWriter, *http.Request, op.TokenHash)

func (b *backend) routeLeaf() {
	for path, handle := range map[string]leafHandler{
		"/api/segment/get/{key}":   b.leafSegment,
		"/api/snowflake/get/{key}": b.leafSnowflake,
		"/decodeSnowflakeId":       b.leafDecode,
	} {
		b.routeAsSpring(path, []string{http.MethodGet, http.MethodPost}, b.forLeaf(handle))
	}
}

func (b *backend) forLeaf(handle leafHandler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch token := cmp.Or(secretOf(r), r.URL.Query().Get("token")); {
		case b.cfg.OpenLeaf && b.trustsHost(r) || b.hasFullAccess(r):
			handle(w, r, "")
		case token != "":
			hash := op.HashToken([]byte(token))
			b.Issuer.NoteUse(hash)
			handle(w, r, hash)
		case b.cfg.OpenLeaf || b.cfg.Access.Open():
			refuseHost(w, r)
		default:
			challenge(w, leafChallenge)
		}
	}
}

func (b *backend) leafFailure(w http.ResponseWriter, token op.TokenHash, err error) {
	switch {
	case !errors.Is(err, issuer.ErrDenied):
		writeText(w, http.StatusInternalServerError, err.Error())
	case b.Issuer.Permits(token, nil):
		writeText(w, http.StatusForbidden, err.Error())
	default:
		challenge(w, leafChallenge)
	}
}

func (b *backend) leafSegment(w http.ResponseWriter, r *http.Request, token op.TokenHash) {
	res, err := b.takeNumbers(token, op.Incr([]byte(r.PathValue("key")), 1))
	if err != nil {
		b.leafFailure(w, token, err)
		return
	}
	writeText(w, http.StatusOK, strconv.FormatInt(res.Value(), 10))
}

// leafSnowflake serves every key from the default generator, since Leaf has only one. The key only decides which tokens
// may ask.
func (b *backend) leafSnowflake(w http.ResponseWriter, r *http.Request, token op.TokenHash) {
	if token != "" && !b.Issuer.Permits(token, new(op.Snowflake([]byte(r.PathValue("key")), 1))) {
		b.Issuer.NoteError(token, issuer.ErrDenied)
		b.leafFailure(w, token, issuer.ErrDenied)
		return
	}
	res, err := b.Issuer.One("", op.Snowflake([]byte(op.DefaultGenerator), 1))
	if err != nil {
		b.Issuer.NoteError(token, err)
		b.leafFailure(w, token, err)
		return
	}
	b.Issuer.NoteIDs(token, 1)
	flakes := res.Flakes()
	writeText(w, http.StatusOK, strconv.FormatInt(op.DecodeSettings(flakes.Settings).ID(flakes.Last), 10))
}

func (b *backend) leafDecode(w http.ResponseWriter, r *http.Request, token op.TokenHash) {
	if token != "" && !b.Issuer.Permits(token, nil) {
		challenge(w, leafChallenge)
		return
	}
	parts, _, err := b.decode(r.FormValue("snowflakeId"), op.DefaultGenerator)
	if err != nil {
		writeJSON(w, map[string]string{"errorMsg": err.Error()})
		return
	}
	writeJSON(w, struct {
		Timestamp string `json:"timestamp"`
		Sequence  int64  `json:"sequenceId,string"`
		Worker    int64  `json:"workerId,string"`
	}{
		fmt.Sprintf("%d(%s)", parts.TimestampMs, time.UnixMilli(parts.TimestampMs).Format("2006-01-02 15:04:05.000")),
		parts.Sequence, parts.Worker,
	})
}
