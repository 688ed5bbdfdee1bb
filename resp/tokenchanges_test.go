package resp

import (
	"log/slog"
	"net"
	"testing"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/credentials"
	"github.com/incrd/incrd/internal/issuer"
)

func idOf(secret string) string { return op.HashToken([]byte(secret)).ID() }

func TestARotationKeepsTheTokensKeysAndName(t *testing.T) {
	t.Parallel()
	_, dial := serveAlone(t)
	admin := dial()
	inOneWrite(admin, "SEQ.TOKEN ADD old s:* NAME shop MAXKEYS 2", "+OK", "SEQ.TOKEN ADD nameless x", "+OK", "SEQ.TOKEN ROTATE shop new", "+OK",
		"SEQ.TOKEN ROTATE shop new", "+OK", "SEQ.TOKEN ROTATE shop third", "-REFUSED …SEQ.TOKEN REVOKE "+idOf("old"),
		"SEQ.TOKEN ROTATE shop nameless", "-REFUSED that is already the secret…", "SEQ.TOKEN ROTATE "+idOf("nameless")+" next", "-REFUSED only a named…")
	old, fresh := signIn(dial(), "shop old"), signIn(dial(), "shop new")
	old.Expect("INCR s:a", ":1")
	inOneWrite(fresh, "INCR s:b", ":1", "INCR s:c", "-REFUSED …MAXKEYS…", "CLIENT INFO", "… user=shop … token-id="+idOf("new")+"…")
	inOneWrite(admin, "SEQ.TOKEN DEL nameless", ":1", "SEQ.TOKEN ADD new t:*", "+OK", "CLIENT LIST", "…token-id="+idOf("old")+"…",
		"SEQ.TOKEN LIST", `*[*["id" "`+idOf("old")+`" "patterns" *["s:*" "t:*"] … "keys" :2 "ids" *["`+idOf("old")+`" "`+idOf("new")+`"]]]`)
	old.Expect("GET t:a", "$-1")

	inOneWrite(admin, "SEQ.TOKEN REVOKE "+idOf("old"), ":1", "SEQ.TOKEN ROTATE shop shop", "-REFUSED that is the name…",
		"SEQ.TOKEN LIST", `*[*["id" "`+idOf("new")+`" … "keys" :2 "ids" *["`+idOf("new")+`"]]]`)
	old.Expect("INCR s:a", "-NOPERM …")
	inOneWrite(fresh, "INCR s:a", ":2", "INCR s:c", "-REFUSED …MAXKEYS…")
	inOneWrite(admin, "SEQ.TOKEN ROTATE shop third", "+OK", "SEQ.TOKEN REVOKE shop", ":1", "SEQ.TOKEN LIST", "*[]")
	fresh.Expect("INCR s:a", "-NOPERM …")
}

func TestATokenIsChangedWithoutItsSecretAndNoneIsLogged(t *testing.T) {
	t.Parallel()
	cfg, log := nodeConfig(t), make(logLines, 100)
	cfg.Log, cfg.Passwords = slog.New(slog.NewJSONHandler(log, nil)), credentials.NewPasswords("admin", "")
	_, dial := servePipes(t, Serve, cfg)
	admin, id := signIn(dial(), "admin"), idOf("s3cret")
	inOneWrite(admin, "SEQ.TOKEN ADD s3cret a NAME shop", "+OK", "SEQ.TOKEN ADDPATTERN "+id+" b:*:n", ":1", "SEQ.TOKEN DELPATTERN shop a", ":1",
		"SEQ.TOKEN SET shop NAME till MAXCOUNT 5", "+OK", "SEQ.TOKEN ROTATE till n3w", "+OK")
	log.expect(t, "SEQ.TOKEN ADD id:"+id+" a NAME shop,done,password,", "SEQ.TOKEN ADDPATTERN "+id+" b:*:n,done,password,",
		"SEQ.TOKEN DELPATTERN shop a,done,password,", "SEQ.TOKEN SET shop NAME till MAXCOUNT 5,done,password,",
		"SEQ.TOKEN ROTATE till id:"+idOf("n3w")+",done,password,")
	inOneWrite(signIn(dial(), "till s3cret"), "INCR a", "-NOPERM …", "INCR b:1:n", ":1", "INCRBY b:1:n 6", "-REFUSED …MAXCOUNT…", "SEQ.TOKEN SET till MAXCOUNT 9", "-NOPERM …")

	const unknown = "-REFUSED no token has that name or id; see SEQ.TOKEN LIST"
	inOneWrite(admin, "SEQ.TOKEN DELPATTERN till a", ":0", "SEQ.TOKEN ADDPATTERN till b:*:n", ":0", "SEQ.TOKEN DELPATTERN till b:*:n", "-REFUSED that is the token's last…",
		"SEQ.TOKEN ADDPATTERN till *:*", "-REFUSED …more than one *…", "SEQ.TOKEN SET shop ACCESS read", unknown, "SEQ.TOKEN ROTATE s3cret till", unknown,
		"SEQ.TOKEN ROTATE till admin", "-REFUSED a token must…", "SEQ.TOKEN SET till NAME admin", "-REFUSED a token's name…",
		"SEQ.TOKEN SET till NAME n3w", "-REFUSED a token's name…", "SEQ.TOKEN SET till ACCESS read MAXKEYS", "-ERR syntax error…")
	log.expect(t)
}

func TestALostChangeOfATokenIsLoggedWithoutItsArguments(t *testing.T) {
	cfg, log := bareConfig(), make(logLines, 1)
	cfg.Log = slog.New(slog.NewJSONHandler(log, nil))
	c := &conn{server: newServer(nil, cfg, dataCommands()), batch: new(batch)}
	c.Attach(addressed{}, nil, c.server.budget)
	args := [][]byte{[]byte("SEQ.TOKEN"), []byte("ROTATE"), []byte("s3cret"), []byte("shop")}
	cmd, _ := c.lookUp(args)
	if _, err := cmd.plan(c, args); err != nil {
		t.Fatal(err)
	}
	c.noteChange(cmd, args)
	c.results = make([]op.Result, 1)
	op.Reject(c.results, issuer.ErrUnknown)
	c.logChanges()
	log.expect(t, "SEQ.TOKEN ROTATE (hidden),unknown,anonymous,")
}

// An addressed is a socket that has only an address.
type addressed struct{ net.Conn }

func (addressed) RemoteAddr() net.Addr { return &net.TCPAddr{} }
