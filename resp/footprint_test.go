package resp

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/resp/internal/wire"
)

// each sends a command for each number from 1 to n, and requires success.
func each(t *testing.T, c *resptest.Conn, n int, format string) {
	t.Helper()
	c.Send(numbered(1, n, format))
	for range n {
		if r := c.Reply().String(); r[0] == '-' {
			t.Fatalf("%.50s: %s", format, r)
		}
	}
}

func numbered(first, n int, format string) string {
	var text strings.Builder
	for i := range n {
		fmt.Fprintf(&text, format+"\r\n", first+i)
	}
	return text.String()
}

// fillLedger gives the key k a ledger of 1,000 entries, each of over 2,000 bytes.
func fillLedger(t *testing.T, c *resptest.Conn) {
	t.Helper()
	long := strings.Repeat("x", 1000)
	c.Expect("SEQ.RULE SET k MODE gapless LEDGER yes", "+OK")
	each(t, c, 1000, "SEQ.NEXT k ONCE %d"+long)
	each(t, c, 1000, "SEQ.VOID k %d "+long)
}

// lookUps reads fillLedger's entries in turn. n is a multiple of 1,000.
func lookUps(n int) string { return strings.Repeat(numbered(1, 1000, "SEQ.LOOKUP k %d"), n/1000) }

// queue begins a block of n commands, and reads their replies.
func queue(c *resptest.Conn, n int, commands string) {
	c.Send("MULTI\r\n" + commands)
	for range 1 + n {
		c.Reply()
	}
}

func awaitCharges(t *testing.T, s *Server, least, most int64) {
	t.Helper()
	testcluster.Eventually(t, "the clients' charges", func() error {
		if used := s.budget.Used(); used < least || used > most {
			return fmt.Errorf("they are %d bytes, and not from %d to %d", used, least, most)
		}
		return nil
	})
}

func TestAClientIsChargedForTheResultsThatItHasNotRead(t *testing.T) {
	t.Parallel()
	s, dial := servePipes(t, Serve, nodeConfig(t))
	c := dial()
	fillLedger(t, c)
	// The backlog is nearly full, so the connection stops with most of the block's 6 MB of results unwritten.
	c.Send(strings.Repeat(resptest.Encode("ECHO", strings.Repeat("x", 64_000)), wire.MaxBacklogBytes/64_000-2))
	c.Send("MULTI\r\n" + lookUps(3000) + "EXEC\r\n")
	testcluster.Eventually(t, "the backlog to fill", func() error {
		if unsent := s.allConns()[0].Unsent(); unsent <= wire.MaxBacklogBytes {
			return fmt.Errorf("it has %d bytes", unsent)
		}
		return nil
	})
	awaitCharges(t, s, wire.MaxBacklogBytes+6e6, wire.MaxBacklogBytes+9e6)
	_ = c.Close()
	awaitCharges(t, s, 0, 0)
}

func TestTheReadsOfALoggedBlockAreBounded(t *testing.T) {
	for format, wantRefusals := range map[dataformat.Version]bool{dataformat.V2: false, dataformat.V3: true} {
		t.Run(fmt.Sprint("format ", format), func(t *testing.T) {
			_, dial := serveNode(t, format)
			c := dial()
			fillLedger(t, c)
			// The planner would have read the second block, were it not for the length of its results.
			for n, write := range map[int]string{3000: "INCR other", 6000: "PING"} {
				queue(c, n+1, lookUps(n)+write+"\r\n")
				replies := c.Do("EXEC").Items
				refused := resptest.Matches("-REFUSED the transaction's reads exceed the limit of 4 MiB…", replies[n-1].String())
				if refused != wantRefusals || len(replies[1999].Items) == 0 || replies[n].String()[0] == '-' {
					t.Fatalf("the block of %d ended with %.100s and %s", n, replies[n-1], replies[n])
				}
			}
		})
	}
}

func TestTheLongestBlockOfOrdinaryLookUpsIsAnswered(t *testing.T) {
	_, dial := serveNode(t, dataformat.Newest())
	c := dial()
	c.Expect("SEQ.RULE SET k MODE gapless LEDGER yes", "+OK")
	each(t, c, 1000, "SEQ.NEXT k ONCE %064d")
	queue(c, 33_000, lookUps(33_000))
	reply := c.Do("EXEC")
	if len(reply.Items) != 33_000 {
		t.Fatalf("EXEC got %.200s", reply)
	}
	if last := reply.Items[32_999]; len(last.Items) == 0 {
		t.Fatalf("the last look-up got %s", last)
	}
}

func TestPipelinesGoOnWhileTheBudgetIsShort(t *testing.T) {
	t.Parallel()
	s, dial := servePipes(t, Serve, nodeConfig(t))
	fillLedger(t, dial())
	// This charge stands for other clients. The pages' estimates together exceed the rest of the budget.
	var others wire.Conn
	others.Attach(repeater{}, nil, s.budget)
	others.Charge(wire.MaxBufferedBytes * 5 / 8)
	clients := make([]*resptest.Conn, 50)
	for i := range clients {
		clients[i] = dial()
		clients[i].Send(numbered(1, 200, fmt.Sprint("INCR a", i, ":%d")) + "SEQ.LEDGER k FROM 1000 COUNT 1000\r\n" + strings.Repeat("EVAL \"return 7\" 0\r\n", 3))
	}
	for _, c := range clients {
		for range 200 {
			c.ExpectReply(":1")
		}
		c.ExpectReply(`*[*["position" :1000 …`)
		for range 3 {
			c.ExpectReply(":7")
		}
	}
	others.Charge(-wire.MaxBufferedBytes * 5 / 8)
	awaitCharges(t, s, 0, 0)
}

func TestAClientThatWaitsForASlotCanBeKilled(t *testing.T) {
	t.Parallel()
	s, dial := servePipes(t, Serve, nodeConfig(t))
	holders := make([]wire.Conn, 2)
	for i := range holders {
		holders[i].Attach(repeater{}, nil, s.budget)
		holders[i].TakeSlot()
		defer holders[i].ReleaseSlot()
	}
	waiter, operator := dial(), dial()
	queue(waiter, 2000, numbered(1, 2000, "INCR %d"))
	waiter.Send("EXEC\r\n")
	operator.Expect("CLIENT KILL TYPE normal", ":1")
	awaitCharges(t, s, 0, 0)
	operator.Expect("DBSIZE", ":0")
}

func TestOnlyALongReplyWaitsForRoomAndNotForEver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, dial := servePipes(t, Serve, bareConfig())
		others := make([]wire.Conn, 2)
		for i := range others {
			others[i].Attach(repeater{}, nil, s.budget)
			others[i].Reserve(wire.MaxBufferedBytes)
		}
		c := dial()
		c.Expect("CLIENT LIST", `"id=1 …`)
		for range 20 {
			dial().Expect("PING", "+PONG")
		}
		c.Expect("CLIENT LIST", "-REFUSED too many long replies…")
		c.Expect("SEQ.LEDGER k", "-LOADING too many long replies…")
		c.Send("CLIENT LIST\r\n")
		synctest.Wait()
		others[0].Unreserve()
		c.ExpectReply(`"id=1 …`)
		if !others[0].TryReserve(32 << 20) {
			t.Fatal("the client has kept its reservation")
		}
	})
}

func TestAnIdleClientKeepsNoReservation(t *testing.T) {
	t.Parallel()
	s, dial := servePipes(t, Serve, nodeConfig(t))
	c := dial()
	c.Expect("SEQ.RULE SET k MODE gapless LEDGER yes", "+OK")
	c.Expect("SEQ.LEDGER k", "*[]")
	c.Expect("EVAL \"return 1\" 0", ":1")
	var other wire.Conn
	other.Attach(repeater{}, nil, s.budget)
	if !other.TryReserve(64 << 20) {
		t.Fatal("the idle client has a reservation")
	}
}
