package issuer

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/incrd/incrd/fsm/op"
)

func TestARefusalThatRepeatsARequestIDIsLoggedWithoutIt(t *testing.T) {
	for cause, shown := range map[op.Cause]bool{op.OtherRequest: false, op.Voided: false, op.Paused: true} {
		var out strings.Builder
		new(Refusals).Note(op.Refuse(cause, "its-reason"), slog.New(slog.NewTextHandler(&out, nil)), func() string { return "client" })
		if got := out.String(); !strings.Contains(got, cause.String()) || strings.Contains(got, "its-reason") != shown {
			t.Errorf("the log has %q", got)
		}
	}
}
