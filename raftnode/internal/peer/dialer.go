package peer

import (
	"cmp"
	"context"
	"net"
	"slices"
	"time"
)

// headStart is how long one of a host's IPs is dialled before the next joins in.
const headStart = 50 * time.Millisecond

// A Dialer connects to peer addresses, and waits for DNS only for a host never yet resolved.
type Dialer struct {
	DNS *DNSCache
	// Connect is given an IP and a port.
	Connect func(ctx context.Context, addr string) (net.Conn, error)
}

type dialled struct {
	conn net.Conn
	err  error
}

// Dial tries the host's last known IPs while the host is looked up again. New IPs join the attempt as they arrive. If
// all the old IPs fail first, so does Dial, and the next Dial has the new ones.
func (d Dialer) Dial(ctx context.Context, addr string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(addr)
	if err != nil || d.DNS == nil || isIP(host) {
		return d.Connect(ctx, addr)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	name := d.DNS.refresh(host)
	results := make(chan dialled)
	var tried []string
	var failure error
	for pending := 0; ; {
		known := name.answer.Load()
		var nextTurn <-chan time.Time
		switch i := slices.IndexFunc(known.ips, func(ip string) bool { return !slices.Contains(tried, ip) }); {
		case i >= 0:
			tried, pending, nextTurn = append(tried, known.ips[i]), pending+1, time.After(headStart)
			go d.attempt(ctx, net.JoinHostPort(known.ips[i], port), results)
		case pending == 0 && (failure != nil || known.err != nil):
			return nil, cmp.Or(failure, known.err)
		}
		select {
		case result := <-results:
			if result.err == nil {
				return result.conn, nil
			}
			pending, failure = pending-1, cmp.Or(failure, result.err)
		case <-nextTurn:
		case <-known.replaced:
		case <-ctx.Done():
			if len(tried) == 0 {
				return nil, &net.DNSError{Name: host, Err: "DNS does not answer in time", IsTimeout: true}
			}
			return nil, cmp.Or(failure, errSilent)
		}
	}
}

func (d Dialer) attempt(ctx context.Context, addr string, results chan<- dialled) {
	conn, err := d.Connect(ctx, addr)
	select {
	case results <- dialled{conn, err}:
	case <-ctx.Done():
		if err == nil {
			_ = conn.Close() // another attempt has won
		}
	}
}
