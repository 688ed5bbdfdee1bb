package e2e

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

func awaitBuffersAbove(t *testing.T, c *resptest.Conn, bytes int64) {
	t.Helper()
	testcluster.Eventually(t, "buffers to fill", func() error {
		if held := c.Info("client_buffer_bytes"); held <= bytes {
			return fmt.Errorf("they hold %d bytes", held)
		}
		return nil
	})
}

func TestLimitsOnRudeClients(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	argument := strings.Repeat("x", 64<<10)

	t.Run("slow and silent", func(t *testing.T) {
		good, slow, silent, stuck := resptest.Dial(t, node.Addr), resptest.Dial(t, node.Addr), resptest.Dial(t, node.Addr), resptest.Dial(t, node.Addr)
		stuck.Expect("WATCH shared", "+OK")
		stuck.Expect("MULTI", "+OK")
		stuck.Send("*2\r\n$4\r\nINCR\r\n$6\r\nsha")
		request := resptest.Encode("INCR", "shared")
		for i := range len(request) {
			good.Expect("INCR shared", fmt.Sprint(":", i+1))
			slow.Send(request[i : i+1])
		}
		slow.ExpectReply(fmt.Sprint(":", len(request)+1))
		silent.Expect("PING", "+PONG")
	})

	t.Run("finished sending", func(t *testing.T) {
		c := resptest.Dial(t, node.Addr)
		c.Send(strings.Repeat(resptest.Encode("ECHO", argument), 100) + "INCR half\r\nINCR half")
		if err := c.Conn.(*net.TCPConn).CloseWrite(); err != nil {
			t.Fatal(err)
		}
		for range 100 {
			c.Reply()
		}
		c.ExpectReply(":1")
		c.ExpectClosed()
		resptest.Dial(t, node.Addr).Expect("GET half", `"1"`)
	})

	t.Run("deaf", func(t *testing.T) {
		// This is more than the limit and the kernel's buffers together.
		const echoes = 64 << 20 / (64 << 10)
		good, deaf := resptest.Dial(t, node.Addr), resptest.Dial(t, node.Addr)
		sent := make(chan error, 1)
		go func() {
			sent <- deaf.Offer(strings.Repeat(resptest.Encode("ECHO", argument), echoes) + "INCR heard\r\n")
		}()
		awaitBuffersAbove(t, good, 16<<20)
		for i := range 100 {
			good.Expect("INCR heard", fmt.Sprint(":", i+1))
		}
		if held := good.Info("client_buffer_bytes"); held > 17<<20 {
			t.Fatalf("the deaf client holds %d bytes", held)
		}
		for range echoes {
			if r := deaf.Reply(); r.Text != argument {
				t.Fatalf("got %.100s", r)
			}
		}
		if deaf.ExpectReply(":101"); <-sent != nil {
			t.Fatal("the deaf client could not send everything")
		}
	})

	t.Run("all together", func(t *testing.T) {
		// Each of these takes a buffer of 8 MiB, and the cap is 256 MiB.
		const hogs, room = 40, 32
		unfinished := resptest.Encode(slices.Repeat([]string{argument}, 66)...)
		good := resptest.Dial(t, node.Addr)
		good.Expect("MULTI", "+OK")
		good.Expect("INCR survivor", "+QUEUED")
		var senders sync.WaitGroup
		for range hogs {
			c := resptest.Dial(t, node.Addr)
			senders.Go(func() { _ = c.Offer(unfinished[:len(unfinished)-1]) }) // the server may close it
		}
		senders.Wait()
		node.AwaitLog("closed the clients with the largest buffers")
		good.Expect("EXEC", "*[:1]")
		testcluster.Eventually(t, "the largest to be closed, and no others", func() error {
			held, left := good.Info("client_buffer_bytes"), good.Info("connected_clients")-1
			if held > 256<<20 || left > room || left < room/2 {
				return fmt.Errorf("%d clients hold %d bytes", left, held)
			}
			return nil
		})
	})
	awaitNoBuffers(t, node)
}
