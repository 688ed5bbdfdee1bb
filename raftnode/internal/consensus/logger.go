package consensus

import (
	"context"
	"log/slog"
	"strings"

	"github.com/hashicorp/go-hclog"
)

// raftLogger shows raft's messages at debug level only. It reports every failed
// heartbeat as an error, whereas the node reports a peer's absence once.
func raftLogger(log *slog.Logger) hclog.Logger {
	if !log.Enabled(context.Background(), slog.LevelDebug) {
		return hclog.NewNullLogger()
	}
	return hclog.New(&hclog.LoggerOptions{Output: debugWriter{log}, Level: hclog.Debug, DisableTime: true})
}

type debugWriter struct{ log *slog.Logger }

func (w debugWriter) Write(line []byte) (int, error) {
	w.log.Debug("raft", "message", strings.TrimSpace(string(line)))
	return len(line), nil
}
