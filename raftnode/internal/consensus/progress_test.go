package consensus

import (
	"bytes"
	"context"
	"io"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/sleep"
)

// A trickle is a link with a buffer that takes a whole call at once, and passes on one byte each second.
type trickle struct {
	net.Conn
	ctx context.Context
	// lostAfter is how many bytes arrive before the link goes dead.
	lostAfter int
}

func (c trickle) Write(p []byte) (int, error) {
	go func() {
		for _, b := range p[:min(len(p), c.lostAfter)] {
			select {
			case <-time.After(time.Second):
				_, _ = c.Conn.Write([]byte{b})
			case <-c.ctx.Done():
			}
		}
	}()
	return len(p), nil
}

func (trickle) SetWriteDeadline(time.Time) error { return nil }

func TestACallLastsAsLongAsItMakesProgress(t *testing.T) {
	const size = 100
	cfg := &Config{CallTimeout: 2 * time.Second, CommitTimeout: 5 * time.Second}
	reply := []byte{0xa0, tick, tick}
	for name, c := range map[string]struct {
		arrives  int
		work     time.Duration
		reads    dataformat.Version
		succeeds bool
		ends     time.Duration // at the latest
	}{
		"a narrow link":                 {size, 0, dataformat.V3, true, size * time.Second},
		"a slow disk":                   {size, 4 * time.Second, dataformat.V3, true, (size + 4) * time.Second},
		"a link that is dead":           {0, 0, dataformat.V3, false, cfg.CallTimeout},
		"a link that dies":              {size / 2, 0, dataformat.V3, false, size/2*time.Second + cfg.CallTimeout},
		"a hung disk":                   {size, time.Hour, dataformat.V3, false, size*time.Second + cfg.CommitTimeout + cfg.CallTimeout},
		"a dialler that knows no ticks": {size, 0, dataformat.V2, false, cfg.CallTimeout},
	} {
		synctest.Test(t, func(t *testing.T) {
			near, far := net.Pipe()
			s := &streams{cfg: cfg, inbound: make(chan net.Conn), ctx: t.Context()}
			s.dial = func(ctx context.Context, _ string) (net.Conn, error) { return trickle{near, ctx, c.arrives}, nil }
			go s.serve(t.Context(), far, c.reads)
			in, _ := s.Accept()
			go func() {
				if _, err := io.ReadFull(in, make([]byte, size)); err == nil && sleep.For(t.Context(), c.work) {
					for _, b := range reply { // only a reply's first byte cannot be a tick
						_, _ = in.Write([]byte{b})
					}
				}
			}()
			out, _ := s.Dial("", 0)
			began, got := time.Now(), make([]byte, len(reply))
			_, _ = out.Write(make([]byte, size))
			_, err := io.ReadFull(out, got)
			if took := time.Since(began); bytes.Equal(got, reply) != c.succeeds || took > c.ends {
				t.Errorf("%s: got %x and %v after %v", name, got, err, took)
			}
		})
	}
}
