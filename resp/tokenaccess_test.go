package resp

import (
	"testing"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/testing/resptest"
)

func signIn(c *resptest.Conn, secret string) *resptest.Conn {
	c.Expect("AUTH "+secret, "+OK")
	return c
}

func TestAReadTokenTakesNothing(t *testing.T) {
	t.Parallel()
	_, dial := serveAlone(t)
	inOneWrite(dial(), "SEQ.RULE SET s:inv MODE gapless LEDGER yes", "+OK", "SEQ.RULE SET s:local MODE local", "+OK",
		"SNOWFLAKE.CREATE s:pool LAYOUT twitter WORKER 0 POOL 1 4", "+OK", "SEQ.TOKEN ADD secret s:* NAME s", "+OK", "INCR bank", ":1")
	admin, c := dial(), signIn(dial(), "secret")
	takes := []string{"INCR s:a", "SEQ.NEXT s:inv", "INCR s:local", "SEQ.RANGE s:a 5", "SNOWFLAKE s:pool", "SNOWFLAKE.LEASE s:pool me", "SEQ.VOID s:inv 1 typo", "UUID"}
	for _, command := range takes {
		if reply := c.Do(resptest.Words(command)...).String(); reply[0] == '-' {
			t.Fatalf("ACCESS issue got %s for %s", reply, command)
		}
	}
	admin.Expect("SEQ.TOKEN SET s ACCESS read", "+OK")
	for _, command := range append(takes, "SNOWFLAKE.RELEASE s:pool me", "SET s:a 99", `EVAL_RO "return 1" 0`, "GET bank", "RAFT.STATUS") {
		c.Expect(command, "-NOPERM …")
	}
	inOneWrite(c, "GET s:inv", `"1"`, "SEQ.LEDGER s:inv", `…"void"…`, "SEQ.INFO s:a", "*[…", "SNOWFLAKE.DECODE 1 s:pool", "*[…", "PING", "+PONG",
		"MULTI", "+OK", "GET s:inv", "+QUEUED", "EXEC", `*["1"]`, "MULTI", "+OK", "INCR s:a", "-NOPERM …", "EXEC", "-EXECABORT …")
	inOneWrite(admin, "SEQ.TOKEN ADDPATTERN s *", ":1", "SEQ.TOKEN LIST", `…"access" "read"…`)
	inOneWrite(c, "RAFT.STATUS", `"{…`, "RAFT.BACKUP START", "-NOPERM …", "SEQ.TOKEN LIST", "-NOPERM …")
	admin.Expect("SEQ.TOKEN SET s ACCESS write", "+OK")
	c.Expect("RAFT.STATUS", "-NOPERM …")
}

func TestATokenListsOnlyItsOwnKeysAndRules(t *testing.T) {
	t.Parallel()
	_, dial := serveAlone(t)
	inOneWrite(dial(), "SEQ.RULE SET bank:* STEP 5", "+OK", "SEQ.RULE SET s* STEP 6", "+OK",
		"SEQ.RULE SET shop:code FORMAT {code:8} SECRET 5ec2e75ec2e75ec2e75ec2e75ec2e700", "+OK",
		"SEQ.TOKEN ADD secret shop:*", "+OK", "SEQ.TOKEN ADD secret cart:*:n", "+OK",
		"INCR bank:a", ":1", "INCR shop:a", ":1", "INCR cart:1:n", ":1", "INCR cart:1:bank", ":1")
	c := signIn(dial(), "secret")
	inOneWrite(c, "KEYS *", `*["cart:1:n" "shop:a"]`, "KEYS b*", "*[]", "KEYS *a", `*["shop:a"]`,
		"SCAN 0", `*["0" *["shop:a" "cart:1:n"]]`, "SCAN 0 COUNT 5000", `*["0" *["shop:a" "cart:1:n"]]`, "SCAN 0 COUNT 1", `*["…" *[]]`)
	rules := c.Do("SEQ.RULE", "LIST")
	if len(rules.Items) != 2 || !resptest.Matches(`…"s*"…"shop:code"…`, rules.String()) || resptest.Matches("…5ec2e7…", rules.String()) {
		t.Errorf("the token sees the rules %s", rules)
	}
}

func TestAnIssueTokenVoidsOnlyTheNumbersThatItTook(t *testing.T) {
	t.Parallel()
	_, dial := serveAlone(t)
	admin := dial()
	inOneWrite(admin, "SEQ.RULE SET inv MODE gapless LEDGER yes", "+OK", "SEQ.TOKEN ADD first inv", "+OK", "SEQ.TOKEN ADD other inv NAME till", "+OK", "INCR inv", ":1")
	first := signIn(dial(), "first")
	signIn(dial(), "other").Expect("INCR inv", ":2")
	inOneWrite(first, "INCRBY inv 3", ":5", "SEQ.VOID inv 1 typo", "-NOPERM this token did not take 1…", "SEQ.VOID inv 2 typo", "-NOPERM …",
		"SEQ.VOID inv 3 typo", ":1", "SEQ.VOID inv 3 again", ":0")

	// The first token gets the other's name and a new secret. Its old secret and its id go to a new token.
	inOneWrite(admin, "SEQ.TOKEN REVOKE till", ":1", "SEQ.TOKEN SET "+idOf("first")+" NAME till", "+OK", "SEQ.TOKEN ROTATE till second", "+OK",
		"SEQ.TOKEN DEL first", ":1", "SEQ.TOKEN ADD first inv", "+OK")
	first.Expect("SEQ.VOID inv 4 typo", "-NOPERM …")
	second := signIn(dial(), "second")
	inOneWrite(second, "SEQ.VOID inv 2 typo", "-NOPERM …", "MULTI", "+OK", "SEQ.VOID inv 4 typo", "+QUEUED", "SEQ.VOID inv 1 typo", "+QUEUED", "EXEC", "*[:1 -NOPERM …",
		"SEQ.LOOKUP inv 4", `…"by" "`+idOf("first")+`"…"voided_by" "till"]`)
	admin.Expect("SEQ.TOKEN SET till ACCESS write", "+OK")
	second.Expect("SEQ.VOID inv 2 typo", ":1")
}

func TestInFormat2ATokenListsButDoesNothingElseThatIsNew(t *testing.T) {
	t.Parallel()
	_, dial := servePipes(t, Serve, nodeConfigUpTo(t, dataformat.V2))
	admin := dial()
	inOneWrite(admin, "SEQ.RULE SET inv MODE gapless LEDGER yes", "+OK", "SEQ.TOKEN ADD secret inv NAME till", "+OK", "INCR bank", ":1")
	for _, command := range []string{"ADD reader * ACCESS read", "ROTATE till new", "SET till ACCESS write", "ADDPATTERN till k", "DELPATTERN till k"} {
		admin.Expect("SEQ.TOKEN "+command, "-REFUSED …format…")
	}
	inOneWrite(signIn(dial(), "secret"), "INCR inv", ":1", "SEQ.VOID inv 1 typo", "-REFUSED …format…", "SEQ.LOOKUP inv 1", `…"issued"…"by" "till"…`, "KEYS *", `*["inv"]`)
}
