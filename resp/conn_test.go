package resp

import (
	"net"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/incrd/incrd/internal/credentials"
	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/resp/internal/wire"
)

func TestPipelineIsAnsweredInOneWrite(t *testing.T) {
	_, dial := servePipes(t, Serve, nodeConfig(t))
	c := dial()
	c.Send("INCR a\r\nPING\r\nINCR a\r\nNOPE\r\nMULTI\r\nINCR a\r\nEXEC\r\nWATCH a\r\nGET a\r\n")
	const want = ":1\r\n+PONG\r\n:2\r\n-ERR unknown command 'NOPE', with args beginning with: \r\n" +
		"+OK\r\n+QUEUED\r\n*1\r\n:3\r\n+OK\r\n$1\r\n3\r\n"
	got := make([]byte, 1024)
	if n, err := c.Read(got); string(got[:n]) != want {
		t.Fatalf("the first write was %q (%v), want %q", got[:n], err, want)
	}
}

// A command that is like the one before it is not parsed again.
func TestRepeatedCommandsAreToldFromSimilarOnes(t *testing.T) {
	_, dial := servePipes(t, Serve, nodeConfig(t))
	c := dial()
	a, ab, b := resptest.Encode("INCR", "a"), resptest.Encode("INCR", "ab"), resptest.Encode("INCR", "b")
	c.Send(a + a + b + a + ab + ab + "INCR a\nINCR a\nINCR ab\n\n\n*0\r\n*0\r\n" + a + a[:len(a)-3])
	for _, want := range []string{":1", ":2", ":1", ":3", ":1", ":2", ":4", ":5", ":3", ":6"} {
		c.ExpectReply(want)
	}
	c.Send("b\r\n" + b + a)
	for _, want := range []string{":2", ":3", ":7"} {
		c.ExpectReply(want)
	}
}

func TestSilentNewcomerIsClosedButIdleClientIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := bareConfig()
		cfg.Passwords = credentials.NewPasswords("secret", "")
		s, dial := servePipes(t, Serve, cfg)
		silent, chatty, reset, idle := dial(), dial(), dial(), dial()
		idle.Expect("AUTH secret", "+OK")
		reset.Expect("AUTH secret", "+OK")
		reset.Expect("RESET", "+RESET")
		time.Sleep(authTimeout - time.Second)
		chatty.Expect("PING", "-NOAUTH …")
		if s.Clients() != 4 {
			t.Fatalf("%d of 4 clients are left before the timeout", s.Clients())
		}
		time.Sleep(2 * time.Second)
		synctest.Wait()
		if s.Clients() != 1 {
			t.Fatalf("%d clients are left after the timeout, want 1", s.Clients())
		}
		silent.ExpectClosed()
		time.Sleep(24 * time.Hour)
		idle.Expect("PING", "+PONG")
	})
}

func TestDeafClientIsClosedButSlowReaderIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, dial := servePipes(t, Serve, bareConfig())
		deaf, slow := dial(), dial()
		echoes := strings.Repeat(resptest.Encode("ECHO", strings.Repeat("x", wire.MaxArgBytes)), 6)
		deaf.Send(echoes)
		slow.Send(echoes)
		for range 6 {
			time.Sleep(wire.StallTimeout / 3)
			slow.ExpectReply(`"xxx…"`)
		}
		deaf.ExpectClosed()
		synctest.Wait()
		if s.Clients() != 1 || s.budget.Used() != 0 {
			t.Errorf("%d clients hold %d bytes, want 1 and 0", s.Clients(), s.budget.Used())
		}
	})
}

func TestNoCommandRunsWhileTooManyRepliesWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, dial := servePipes(t, Serve, bareConfig())
		c := dial()
		const echoes = wire.MaxBacklogBytes/wire.MaxArgBytes + 8
		go func() {
			// If this fails, so does the reading below.
			_ = c.Offer(strings.Repeat(resptest.Encode("ECHO", strings.Repeat("x", wire.MaxArgBytes)), echoes) + "CLIENT SETNAME last\r\n")
		}()
		synctest.Wait()
		served := s.allConns()[0]
		if unsent := served.Unsent(); unsent <= wire.MaxBacklogBytes || unsent > wire.MaxBacklogBytes+2*wire.ChunkBytes || served.label.name != "" {
			t.Fatalf("%d bytes wait, and the last command has set the name %q", unsent, served.label.name)
		}
		for range echoes {
			if r := c.Reply(); len(r.Text) != wire.MaxArgBytes {
				t.Fatalf("got %.100s", r)
			}
		}
		c.ExpectReply("+OK")
	})
}

// An exhaustedListener fails as if the process had no file descriptors left.
type exhaustedListener struct {
	net.Listener
	until    time.Time
	attempts *atomic.Int64
}

func (l exhaustedListener) Accept() (net.Conn, error) {
	// The bound on attempts ends a loop that spins, under which synctest's clock would stand still.
	if time.Now().Before(l.until) && l.attempts.Add(1) < 10_000 {
		return nil, syscall.EMFILE
	}
	return l.Listener.Accept()
}

// redcon's own accept loop spins.
func TestAcceptPausesWithoutFileDescriptors(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var attempts atomic.Int64
		_, dial := servePipes(t, func(l net.Listener, cfg Config) *Server {
			return Serve(exhaustedListener{l, time.Now().Add(10 * time.Second), &attempts}, cfg)
		}, bareConfig())
		dial().Expect("PING", "+PONG")
		if attempts.Load() > 100 {
			t.Errorf("%d attempts to accept in 10 s", attempts.Load())
		}
	})
}
