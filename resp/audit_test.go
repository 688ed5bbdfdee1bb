package resp

import (
	"encoding/json"
	"log/slog"
	"strings"
	"testing"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/credentials"
	"github.com/incrd/incrd/internal/issuer"
)

// logLines keeps each record of a change, which is written before the command's reply.
type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	if !strings.Contains(string(line), "a command was refused") {
		l <- string(line)
	}
	return len(line), nil
}

func (l logLines) expect(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for len(l) > 0 {
		var record map[string]string
		if err := json.Unmarshal([]byte(<-l), &record); err != nil || record["client"] == "" {
			t.Fatalf("the record %v lacks its client: %v", record, err)
		}
		got = append(got, strings.Join([]string{record["command"], record["outcome"], record["auth"], record["client_name"]}, ","))
	}
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		t.Fatalf("logged %q, want %q", got, want)
	}
}

func TestChangesAreLoggedWithWhoMadeThemAndNoSecret(t *testing.T) {
	t.Parallel()
	cfg, log := nodeConfig(t), make(logLines, 100)
	cfg.Log, cfg.Passwords = slog.New(slog.NewJSONHandler(log, nil)), credentials.NewPasswords("new", "old")
	_, dial := servePipes(t, Serve, cfg)
	c, id := dial(), op.HashToken([]byte("s3cret")).ID()
	c.Expect("HELLO 2 AUTH default old SETNAME deploy", "*[…]")
	c.Expect("seq.token add s3cret a:* NAME app", "+OK")
	c.Expect("SEQ.TOKEN DEL s3cret", ":1")
	log.expect(t, "SEQ.TOKEN ADD id:"+id+" a:* NAME app,done,old password,deploy", "SEQ.TOKEN DEL id:"+id+",done,old password,deploy")

	c = dial()
	c.Expect("AUTH new", "+OK")
	for _, nothing := range []string{"SEQ.TOKEN REVOKE s3cret", "SEQ.RULE DEL k", "SEQ.FLOOR", "SEQ.DROP k", "SEQ.RAISE k 0"} {
		c.Expect(nothing, ":0")
	}
	c.Expect("FLUSHALL", "-REFUSED refusing …")
	c.Expect("RAFT.REMOVE nobody", "-REFUSED …")
	c.Expect("WATCH k", "+OK")
	c.Expect("INCR k", ":1")
	c.Expect("MULTI", "+OK")
	c.Expect("SEQ.FLOOR 5", "+QUEUED")
	c.Expect("EXEC", "…")
	log.expect(t)

	c.Expect("MULTI", "+OK")
	c.Expect(`SEQ.RULE SET "a\nb" MAX 5`, "+QUEUED")
	c.Expect("SEQ.DROP k", "+QUEUED")
	c.Expect("EXEC", "*[+OK :1]")
	c.Expect("FLUSHALL", "+OK")
	c.Expect("RAFT.TRANSFER alone", "+OK")
	log.expect(t, `SEQ.RULE SET "a\x0ab" MAX 5,done,password,`, "SEQ.DROP k,done,password,", "FLUSHALL,done,password,", "RAFT.TRANSFER alone,done,password,")
}

func TestOnlyALostWriteIsUncertain(t *testing.T) {
	floor := op.Floor(1)
	if !isUncertain(&floor, &op.Result{Code: op.Rejected, Text: string(issuer.ErrUnknown)}) ||
		isUncertain(&floor, &op.Result{Code: op.Rejected, Text: string(issuer.ErrLoading)}) {
		t.Fatal("UNKNOWN must be uncertain, and LOADING must not")
	}
}
