package peer

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"
)

// A town has one name, and hosts that accept, refuse or drop connections as their IPs say.
type town struct {
	Dialer
	t *testing.T

	mu      sync.Mutex
	ips     []string
	delay   time.Duration
	lookUps int
}

const liveIP, otherIP, refusingIP, droppingIP = "127.0.0.1", "127.0.0.2", "127.0.0.3", "127.0.0.4"

type connTo struct {
	net.Conn
	ip string
}

func (connTo) Close() error { return nil }

func newTown(t *testing.T) *town {
	w := &town{t: t}
	w.DNS = NewDNSCache(t.Context(), w.lookUp, slog.New(slog.DiscardHandler))
	w.Connect = func(ctx context.Context, addr string) (net.Conn, error) {
		switch ip, _, _ := net.SplitHostPort(addr); ip {
		case refusingIP:
			return nil, syscall.ECONNREFUSED
		case droppingIP:
			<-ctx.Done()
			return nil, ctx.Err()
		default:
			return connTo{ip: ip}, nil
		}
	}
	return w
}

func (w *town) lookUp(ctx context.Context, _ string) ([]string, error) {
	w.mu.Lock()
	ips, delay := w.ips, w.delay
	w.lookUps++
	w.mu.Unlock()
	select {
	case <-time.After(delay):
		if ips != nil {
			return ips, nil
		}
	case <-ctx.Done():
	}
	return nil, errors.New("no such host")
}

// answer changes what DNS says, and how soon.
func (w *town) answer(delay time.Duration, ips ...string) {
	time.Sleep(lookUpPause)
	synctest.Wait()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.ips, w.delay = ips, delay
}

// expect requires a dial to reach an IP, or to fail if that is "", after a time.
func (w *town) expect(ip string, after time.Duration) {
	w.t.Helper()
	began := time.Now()
	ctx, cancel := context.WithTimeout(w.t.Context(), time.Second)
	defer cancel()
	conn, err := w.Dial(ctx, "peer.test:7379")
	if got, _ := conn.(connTo); got.ip != ip || time.Since(began) != after {
		w.t.Fatalf("reached %q after %v (error: %v), want %q after %v", got.ip, time.Since(began), err, ip, after)
	}
}

func TestADialWaitsForDNSOnlyUntilItsFirstAnswer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newTown(t)
		w.answer(time.Millisecond)
		w.expect("", time.Millisecond)
		w.answer(5*time.Second, liveIP)
		w.expect("", time.Second)
		time.Sleep(5 * time.Second)
		w.expect(liveIP, 0)
		for _, delay := range []time.Duration{time.Millisecond, time.Hour} {
			w.answer(delay)
			for range 1000 {
				w.expect(liveIP, 0)
				time.Sleep(lookUpPause / 2)
			}
		}
		w.answer(0)
		if w.lookUps > 510 {
			t.Errorf("%d look-ups", w.lookUps)
		}
	})
}

func TestAPeerThatMovesIsFound(t *testing.T) {
	const dns = 10 * time.Millisecond
	synctest.Test(t, func(t *testing.T) {
		w := newTown(t)
		w.answer(dns, droppingIP)
		w.expect("", time.Second)
		w.answer(dns, liveIP)
		w.expect(liveIP, dns)

		w.answer(dns, refusingIP)
		w.expect(liveIP, 0)
		w.answer(dns, refusingIP, droppingIP, otherIP)
		w.expect("", 0)
		time.Sleep(2 * dns)
		w.expect(otherIP, headStart)

		// One look-up is slow, and its answer is outdated when it comes.
		w.answer(5*time.Second, refusingIP)
		w.expect(otherIP, headStart)
		w.answer(dns, liveIP)
		time.Sleep(lookUpPatience)
		w.expect(liveIP, dns)
		time.Sleep(5 * time.Second)
		w.expect(liveIP, 0)
	})
}

func TestAConnectionToAnotherAddressesNodeIsNotKeptForLong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for _, own := range []bool{true, false} {
			c := new(contact)
			c.keep(connTo{}, own)
			time.Sleep(aliasLife)
			c.keep(c.takeIdle(), own)
			if kept := c.takeIdle() != nil; kept != own {
				t.Errorf("at its own address: %v; kept: %v", own, kept)
			}
		}
	})
}
