package resp

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/testing/resptest"
)

// serveAlone returns a server for a node that stands alone, and a function that connects to it.
func serveAlone(t *testing.T) (*Server, func() *resptest.Conn) {
	listener := loopback(t)
	return stopAtEnd(t, Serve(listener, nodeConfig(t))), func() *resptest.Conn { return resptest.Dial(t, listener.Addr().String()) }
}

// inOneWrite sends a pipeline of commands, and expects the reply that follows each.
func inOneWrite(c *resptest.Conn, steps ...string) {
	var request string
	for i := 0; i < len(steps); i += 2 {
		request += resptest.Encode(resptest.Words(steps[i])...)
	}
	c.Send(request)
	for i := 1; i < len(steps); i += 2 {
		c.ExpectReply(steps[i])
	}
}

func TestEveryDatabaseNamesTheSameCounters(t *testing.T) {
	t.Parallel()
	const refused = "-REFUSED every database names the same counters…"
	_, dial := serveAlone(t)
	c, other := dial(), dial()
	inOneWrite(c, "SEQ.RULE SET * REWIND allow", "+OK", "INCR a", ":1", "CLIENT INFO", "… db=0 …", "SELECT 15", "+OK", "INCR a", ":2",
		"FLUSHDB", refused, "SELECT 16", "-ERR DB index is out of range", "FLUSHDB ASYNC", refused, "CLIENT INFO", "… db=15 …")
	other.Expect("CLIENT LIST", "… db=15 … db=0 …")
	c.Expect(`EVAL "redis.call('SELECT', 0) return redis.call('FLUSHDB')" 0`, "-REFUSED …")

	// A block that does not run selects nothing.
	inOneWrite(c, "MULTI", "+OK", "SELECT 0", "+QUEUED", "DISCARD", "+OK", "FLUSHDB", refused, "WATCH a", "+OK")
	other.Expect("INCR a", ":3")
	inOneWrite(c, "MULTI", "+OK", "SELECT 0", "+QUEUED", "FLUSHDB", "+QUEUED", "EXEC", "*-1", "FLUSHDB", refused, "EXISTS a", ":1")

	inOneWrite(c, "RESET", "+RESET", "CLIENT INFO", "… db=0 …",
		"MULTI", "+OK", "SELECT 15", "+QUEUED", "FLUSHDB", "+QUEUED", "EXEC", "*[+OK "+refused+"]", "FLUSHDB", refused, "EXISTS a", ":1",
		"MULTI", "+OK", "SELECT 0", "+QUEUED", "FLUSHDB", "+QUEUED", "SELECT 2", "+QUEUED", "EXEC", "*[+OK +OK +OK]", "INCR a", ":1",
		"FLUSHALL", "+OK", "EXISTS a", ":0", "RESET", "+RESET", "FLUSHDB", "+OK")
}

func TestTokensSelectAndWaitButSeeNoOtherClient(t *testing.T) {
	t.Parallel()
	_, dial := serveAlone(t)
	inOneWrite(dial(), "SEQ.TOKEN ADD secret shop:*", "+OK", "AUTH secret", "+OK", "SELECT 1", "+OK", "INCR shop:a", ":1", "WAIT 1 0", ":0",
		"MEMORY USAGE bank", "-NOPERM …", "CLIENT KILL TYPE normal", "-NOPERM …", "SLOWLOG GET", "-NOPERM …", "SLOWLOG RESET", "-NOPERM …")
}

func TestSentinelPortKillsNoClient(t *testing.T) {
	t.Parallel()
	_, dial := servePipes(t, ServeSentinel, nodeConfig(t))
	inOneWrite(dial(), "SELECT 1", "+OK", "CLIENT KILL SKIPME no", "-REFUSED the Sentinel port has no password…", "PING", "+PONG")
}

func TestClientKillFilters(t *testing.T) {
	t.Parallel()
	_, dial := serveAlone(t)
	admin := dial()
	for _, tc := range [][2]string{{"$addr", "+OK"}, {"ADDR $addr", ":1"}, {"ID 999 id $id", ":1"}, {"TYPE normal", ":1"}, {"USER default LADDR $laddr", ":1"}} {
		victim := dial()
		fill := strings.NewReplacer("$addr", victim.LocalAddr().String(), "$laddr", victim.RemoteAddr().String(), "$id", victim.Do("CLIENT", "ID").Text).Replace
		for _, miss := range []string{"TYPE pubsub", "TYPE master", "ID $id ADDR $laddr", "LADDR $addr", "MAXAGE 3600"} {
			admin.Expect("CLIENT KILL "+fill(miss), ":0")
		}
		inOneWrite(admin, "CLIENT KILL "+fill(tc[0]), tc[1], "CLIENT KILL "+fill("$addr"), "-ERR No such client")
		victim.ExpectClosed()
	}
	subscriber := dial()
	subscriber.Expect("SUBSCRIBE news", "…:1]")
	inOneWrite(admin, "CLIENT LIST", "… flags=P …", "CLIENT KILL TYPE normal", ":0", "CLIENT KILL TYPE pubsub", ":1")
	subscriber.ExpectClosed()

	admin.Send("INCR a\r\nCLIENT KILL SKIPME no\r\nINCR a\r\n")
	admin.ExpectReply(":1")
	admin.ExpectReply(":1")
	admin.ExpectClosed()
	dial().Expect("INCR a", ":2")
}

func TestClientKillByTokenName(t *testing.T) {
	t.Parallel()
	_, dial := serveAlone(t)
	admin, shop := dial(), dial()
	admin.Expect("SEQ.TOKEN ADD secret shop:* NAME shop", "+OK")
	inOneWrite(shop, "AUTH secret", "+OK", "RESET", "+RESET", "CLIENT INFO", "… user=default …", "AUTH secret", "+OK", "CLIENT INFO", "… user=shop …")
	inOneWrite(admin, "CLIENT KILL USER default", ":0", "CLIENT KILL USER shoq", "-ERR No such user 'shoq'", "SEQ.TOKEN REVOKE shop", ":1", "CLIENT KILL USER shop", ":1")
	shop.ExpectClosed()
}

func TestClientKillByAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, dial := servePipes(t, Serve, bareConfig())
		old := dial()
		old.Expect("PING", "+PONG")
		time.Sleep(5 * time.Second)
		young := dial()
		young.Expect("PING", "+PONG")
		dial().Expect("CLIENT KILL MAXAGE 5", ":1")
		old.ExpectClosed()
		young.Expect("PING", "+PONG")
	})
}

func TestClientKillCancelsLongWorkAndWhatFollowsIt(t *testing.T) {
	t.Parallel()
	s, dial := serveAlone(t)
	// Each key takes this glob a quarter of a million steps, so all would take many seconds.
	glob, ops := "*"+strings.Repeat("a", 500)+"b", make([]op.Op, 20_000)
	for i := range ops {
		ops[i] = op.Incr(fmt.Append(nil, strings.Repeat("a", 1000), i), 1)
	}
	s.cfg.Issuer.Do("", ops, make([]op.Result, len(ops)))
	victim := dial()
	victim.Expect("PING", "+PONG")
	killed, admin := s.allConns()[0], dial()
	victim.Send("CLIENT SETNAME busy\r\nKEYS " + glob + "\r\nINCR after\r\n")
	for !strings.Contains(admin.Do("CLIENT", "LIST").Text, "name=busy") {
	}
	admin.Expect("CLIENT KILL TYPE normal", ":1")
	if killed.work.Err() == nil {
		t.Error("the client's work goes on")
	}
	_ = admin.Close()
	s.Shutdown(t.Context())
	if res, _ := s.cfg.Issuer.One("", op.Op{Kind: op.KindGet, Key: []byte("after")}); res.Code == op.OK {
		t.Error("a command ran after its client was killed")
	}
}

func TestSlowLogKeepsOnlyNamesAndAKey(t *testing.T) {
	t.Parallel()
	s := newServer(nil, nodeConfig(t), dataCommands())
	for pipeline, want := range map[string]string{
		"PING; SET a 1":                           "SET a",
		"SEQ.TOKEN ADD secret *":                  "SEQ.TOKEN",
		"EVAL return 0 secret":                    "EVAL",
		"GET " + strings.Repeat("k", 130):         "GET " + strings.Repeat("k", 128) + "... (2 more bytes)",
		"INCR a; INCR b; PING; FLUSHALL; INCR c":  "INCR a ... (3 more commands: INCR, FLUSHALL)",
		"MULTI; INCR a; INCR b; EXEC; EXPIRE a 1": "EXEC a ... (1 more commands: EXPIRE)",
	} {
		c := &conn{server: s, batch: new(batch), authenticated: true}
		c.Attach(nil, nil, s.budget)
		for command := range strings.SplitSeq(pipeline, "; ") {
			var args [][]byte
			for _, word := range resptest.Words(command) {
				args = append(args, []byte(word))
			}
			c.dispatch(args)
		}
		if got := strings.Join(c.summary(), " "); got != want {
			t.Errorf("%s is logged as %s", pipeline, got)
		}
	}
}

func TestSlowLogKeepsTheLatest(t *testing.T) {
	t.Parallel()
	s, dial := servePipes(t, Serve, bareConfig())
	for i := range 200 {
		s.slow.add(slowEntry{at: time.Unix(7, 0), took: time.Second, words: []string{"INCR", strconv.Itoa(i)}, addr: "a:1", name: "shop"})
	}
	c := dial()
	for command, want := range map[string]int{"SLOWLOG GET": 10, "SLOWLOG GET 0": 0, "SLOWLOG GET -1": 128, "SLOWLOG GET 500": 128} {
		if got := len(c.Do(resptest.Words(command)...).Items); got != want {
			t.Errorf("%s has %d entries", command, got)
		}
	}
	inOneWrite(c, "SLOWLOG GET 1", `*[*[:199 :7 :1000000 *["INCR" "199"] "a:1" "shop"]]`, "SLOWLOG LEN", ":128", "SLOWLOG RESET", "+OK", "SLOWLOG GET", "*[]")
}
