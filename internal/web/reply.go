package web

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/incrd/incrd/fsm/op"
)

// All replies share these values of headers, which spares each reply their allocation.
var (
	plainType   = []string{"text/plain; charset=utf-8"}
	jsonType    = []string{"application/json"}
	problemType = []string{"application/problem+json"}
	noStore     = []string{"no-store"}
	noSniff     = []string{"nosniff"}
)

var (
	errLongKey     = overLimit("the key", op.MaxKeyBytes)
	longBodyReason = fmt.Sprintf("the body is longer than the limit of %d KiB", maxRequestBytes>>10)
)

// beginReply restarts the write timeout. With a long election timeout, the wait for a leader may have used up the first
// one.
func beginReply(w http.ResponseWriter, contentType []string) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout)) // fails only if the client has gone
	w.Header()["Content-Type"] = contentType
}

// writeText adds no newline: callers of Leaf and Tinyid parse the whole body.
func writeText(w http.ResponseWriter, status int, text string) {
	beginReply(w, plainType)
	w.WriteHeader(status)
	_, _ = io.WriteString(w, text)
}

func writeJSON(w http.ResponseWriter, value any) {
	body, err := json.Marshal(value)
	if err != nil {
		writeText(w, http.StatusInternalServerError, err.Error())
		return
	}
	beginReply(w, jsonType)
	_, _ = w.Write(body)
}
