package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

// awaitNoBuffers requires that whatever clients held has been given back.
func awaitNoBuffers(t *testing.T, node *testcluster.Node) {
	t.Helper()
	node.AwaitInfo("client_buffer_bytes", "0")
}

// TestLimitsOnRequests tries each limit exactly, and then just beyond.
func TestLimitsOnRequests(t *testing.T) {
	t.Parallel()
	// A request is given up after six of these timeouts, and the largest take seconds on a busy machine.
	node := testcluster.Alone(t, testcluster.Options{Password: "secret", Flags: []string{"--election-timeout", "10s"}})
	x := func(n int) string { return strings.Repeat("x", n) }
	words := func(name, word string, n int) string {
		return resptest.Encode(append([]string{name}, slices.Repeat([]string{word}, n)...)...)
	}
	// sized makes an INFO of exactly this many bytes, which must be near 8 MiB.
	sized := func(bytes int) string {
		args := append([]string{"INFO", x(10_000)}, slices.Repeat([]string{x(64 << 10)}, 127)...)
		args[1] += x(bytes - len(resptest.Encode(args...)))
		return resptest.Encode(args...)
	}
	for name, tc := range map[string]struct {
		most, reply, beyond, refusal string
		newcomer, closes             bool
	}{
		"key": {most: words("INCR", x(1024), 1), reply: ":1", beyond: words("INCR", x(1025), 1), refusal: "-REFUSED …1 KiB…"},
		"pattern": {
			most: words("KEYS", x(1023)+"y", 1), reply: "*[]", beyond: words("KEYS", x(1025), 1), refusal: "-REFUSED …1 KiB…",
		},
		"request ID": {
			most: "SEQ.NEXT once ONCE " + x(1024) + "\r\n", reply: `"1"`, beyond: "SEQ.NEXT once ONCE " + x(1025) + "\r\n", refusal: "-REFUSED …1 KiB…",
		},
		"argument": {
			most: words("ECHO", x(64<<10), 1), reply: `"x…"`, beyond: "*2\r\n$4\r\nECHO\r\n$65537\r\n", refusal: "-ERR …64 KiB…", closes: true,
		},
		"inline line": {
			most: "ECHO " + x(64<<10-5) + "\r\n", reply: `"x…"`, beyond: "ECHO " + x(64<<10-4) + "\r\n", refusal: "-ERR …64 KiB…", closes: true,
		},
		"inline line that never ends": {
			most: "INFO" + strings.Repeat(" a", 32<<10-2) + "\r\n", reply: `""`, beyond: strings.Repeat("a ", 64<<10), refusal: "-ERR …64 KiB…", closes: true,
		},
		"command size": {most: sized(8 << 20), reply: `""`, beyond: sized(8<<20 + 1), refusal: "-ERR …8 MiB…", closes: true},
		"arguments": {
			most: words("EXISTS", "none", 99_999), reply: ":0", beyond: "*100001\r\n", refusal: "-ERR …100000 arguments…", closes: true,
		},
		"UUID count":      {most: "UUID COUNT 100000\r\n", reply: `*["…"]`, beyond: "UUID COUNT 100001\r\n", refusal: "-REFUSED COUNT …100000"},
		"Snowflake count": {most: "SNOWFLAKE COUNT 100000\r\n", reply: `*["…"]`, beyond: "SNOWFLAKE COUNT 100001\r\n", refusal: "-REFUSED COUNT …100000"},
		"client name": {
			most: "CLIENT SETNAME " + x(256) + "\r\n", reply: "+OK", beyond: "CLIENT SETNAME " + x(257) + "\r\n", refusal: "-REFUSED …256 bytes.",
		},
		"before AUTH": {
			most: "AUTH " + x(16<<10-7) + "\r\n", reply: "-WRONGPASS …", beyond: "AUTH " + x(16<<10-4), refusal: "-ERR …16 KiB…",
			newcomer: true, closes: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := resptest.Dial(t, node.Addr)
			if !tc.newcomer {
				c.Expect("AUTH secret", "+OK")
			}
			c.Send(tc.most)
			// Matching megabytes is slow, and the ends say enough.
			if got := c.Reply().String(); !resptest.Matches(tc.reply, got[:min(len(got), 100)]+got[max(len(got)-10, min(len(got), 100)):]) {
				t.Fatalf("at the limit: got %.200s, want %s", got, tc.reply)
			}
			_ = c.Offer(tc.beyond) // the server need not read it all
			if c.ExpectReply(tc.refusal); tc.closes {
				c.ExpectClosed()
			} else {
				c.Expect("PING", "+PONG")
			}
		})
	}

	for name, tc := range map[string]struct {
		command string
		fit     int
	}{
		"block size":      {words("INFO", x(64<<10-4), 1), 128},
		"block arguments": {words("EXISTS", "none", 999), 100},
	} {
		t.Run(name, func(t *testing.T) {
			c := resptest.Dial(t, node.Addr)
			c.Expect("AUTH secret", "+OK")
			fill := func() {
				c.Expect("MULTI", "+OK")
				c.Send(strings.Repeat(tc.command, tc.fit))
				for range tc.fit {
					c.ExpectReply("+QUEUED")
				}
			}
			fill()
			if r := c.Do("EXEC"); len(r.Items) != tc.fit {
				t.Fatalf("at the limit: got %.200s", r)
			}
			fill()
			c.Expect("PING", "-REFUSED the transaction exceeds the limit of 8 MiB or 100000 arguments…")
			c.Expect("EXEC", "-EXECABORT …")
		})
	}

	t.Run("watched keys", func(t *testing.T) {
		c := resptest.Dial(t, node.Addr)
		c.Expect("AUTH secret", "+OK")
		c.Expect("WATCH a b", "+OK")
		c.Send(words("WATCH", "c", 99_999))
		c.ExpectReply("-REFUSED the watched keys exceed the limit…")
		c.Expect("MULTI", "+OK")
		c.Expect("EXEC", "*-1")
	})

	t.Run("subscriptions", func(t *testing.T) {
		c := resptest.Dial(t, node.SentinelAddr)
		c.Expect("SUBSCRIBE "+x(40<<10), `*["subscribe" …]`)
		c.Expect("PSUBSCRIBE "+x(40<<10), "-REFUSED …64 KiB…")
	})
	awaitNoBuffers(t, node)
}

func TestLimitOnClients(t *testing.T) {
	t.Parallel()
	const limit = 3
	node := testcluster.Alone(t, testcluster.Options{Flags: []string{"--max-clients", fmt.Sprint(limit)}})
	// admitted tries again because the server notices a closed connection a moment later.
	admitted := func() (c *resptest.Conn) {
		testcluster.Eventually(t, "a free place", func() error {
			c = resptest.Dial(t, node.Addr)
			if r := c.Do("PING"); r.Text != "PONG" {
				return fmt.Errorf("got %s", r)
			}
			return nil
		})
		return c
	}
	var conns []*resptest.Conn
	for range limit {
		conns = append(conns, admitted())
	}
	extra := resptest.Dial(t, node.Addr)
	extra.Expect("INCR a", "-ERR max number of clients reached")
	extra.ExpectClosed()
	conns[0].Expect("INCR a", ":1")
	conns[0].Expect("QUIT", "+OK")
	admitted().Expect("INCR a", ":2")
}
