package resp

import (
	"net"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/incrd/incrd/resp/internal/wire"
)

// bareSentinel has no node, so the test does the publishing.
func bareSentinel(listener net.Listener, cfg Config) *Server {
	s := newServer(listener, cfg, newTable(connectionCommands(), subscriptionCommands()))
	s.sentinel = true
	return s.start()
}

// In redcon's PubSub, one stalled subscriber blocks all.
func TestDeafSubscriberHoldsNobodyUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, dial := servePipes(t, bareSentinel, bareConfig())
		deaf, keen := dial(), dial()
		deaf.Expect("SUBSCRIBE news", `*["subscribe" "news" :1]`)
		keen.Expect("SUBSCRIBE news", `*["subscribe" "news" :1]`)
		for range 4 {
			s.publish("news", strings.Repeat("x", wire.ChunkBytes/2))
			keen.ExpectReply(`*["message" "news" "xxx…"]`)
		}
		deaf.ExpectClosed()
	})
}

func TestMessageNeverOvertakesReplies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, dial := servePipes(t, func(l net.Listener, cfg Config) *Server {
			s := bareSentinel(l, cfg)
			// This stands for a change of leader while a pipeline is half handled.
			s.commands["SWITCH"] = &command{name: "SWITCH", arity: 1, flags: whileSubscribed, run: func(c *conn, _ [][]byte) {
				s.publish("news", "switched")
				c.OK()
			}}
			return s
		}, bareConfig())
		c := dial()
		c.Send("PING\r\nSUBSCRIBE news\r\nSWITCH\r\n")
		c.ExpectReply("+PONG")
		c.ExpectReply(`*["subscribe" "news" :1]`)
		c.ExpectReply("+OK")
		c.ExpectReply(`*["message" "news" "switched"]`)
		// After its last UNSUBSCRIBE, a RESP2 client would take a message for a reply.
		c.Send("SWITCH\r\nUNSUBSCRIBE\r\n")
		c.ExpectReply("+OK")
		c.ExpectReply(`*["unsubscribe" "news" :0]`)
		c.Expect("PING", "+PONG")
	})
}
