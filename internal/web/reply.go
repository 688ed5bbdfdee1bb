package web

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/incrd/incrd/fsm/op"
)

const (
	plainType = "text/plain; charset=utf-8"
	jsonType  = "application/json"
)

var errLongKey = op.Refuse(op.OverLimit, fmt.Sprintf("the key is longer than the limit of %d bytes", op.MaxKeyBytes))

// beginReply restarts the write timeout. With a long election timeout, the wait for a leader may have used up the first
// one.
func beginReply(w http.ResponseWriter, contentType string) {
	_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(writeTimeout)) // fails only if the client has gone
	w.Header().Set("Content-Type", contentType)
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
