package peer

import (
	"context"
	"log/slog"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// lookUpPause is the least time between two look-ups of a name.
	lookUpPause = 100 * time.Millisecond
	// A resolver waits 5 s for a lost packet, so after lookUpPatience a second look-up begins.
	lookUpPatience = time.Second
	maxLookUps     = 2
	// lookUpTimeout outlasts several silent name servers.
	lookUpTimeout = 30 * time.Second
	maxNames      = 256
)

// DNSCache looks host names up in the background, and keeps each one's last good IPs
// through any failure. An old IP is safe to dial, since the handshake checks who is there.
type DNSCache struct {
	ctx    context.Context // ends every look-up
	lookUp func(ctx context.Context, host string) ([]string, error)
	log    *slog.Logger

	mu    sync.Mutex // guards hosts, and their fields
	hosts map[string]*hostName
}

type hostName struct {
	answer  atomic.Pointer[answer] // replaced under mu
	running int
	// began is when the latest look-up did, and answered when the one behind answer did.
	began, answered time.Time
}

// An answer has the last good IPs, and the error of a later look-up. It never changes.
type answer struct {
	ips      []string
	err      error
	replaced chan struct{}
}

// NewDNSCache returns nil if lookUp is.
func NewDNSCache(ctx context.Context, lookUp func(ctx context.Context, host string) ([]string, error), log *slog.Logger) *DNSCache {
	if lookUp == nil {
		return nil
	}
	return &DNSCache{ctx: ctx, lookUp: lookUp, log: log, hosts: map[string]*hostName{}}
}

func isIP(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}

// refresh begins a look-up unless one has just begun.
func (n *DNSCache) refresh(host string) *hostName {
	n.mu.Lock()
	defer n.mu.Unlock()
	name := n.hosts[host]
	if name == nil {
		n.makeRoom()
		name = new(hostName)
		name.answer.Store(&answer{replaced: make(chan struct{})})
		n.hosts[host] = name
	}
	pause := lookUpPause
	if name.running > 0 {
		pause = lookUpPatience
	}
	if name.running >= maxLookUps || time.Since(name.began) < pause {
		return name
	}
	name.running++
	name.began = time.Now()
	if last := name.answer.Load(); len(last.ips) == 0 {
		name.replace(nil, nil) // a dial has nothing better to do than to wait for this one
	}
	go n.run(host, name, name.began)
	return name
}

// makeRoom forgets the name that was dialled longest ago, if there are too many.
func (n *DNSCache) makeRoom() {
	if len(n.hosts) < maxNames {
		return
	}
	var oldest string
	for host, name := range n.hosts {
		if oldest == "" || name.began.Before(n.hosts[oldest].began) {
			oldest = host
		}
	}
	delete(n.hosts, oldest)
}

func (n *DNSCache) run(host string, name *hostName, began time.Time) {
	ctx, cancel := context.WithTimeout(n.ctx, lookUpTimeout)
	defer cancel()
	ips, err := n.lookUp(ctx, host)
	n.mu.Lock()
	defer n.mu.Unlock()
	name.running--
	if began.Before(name.answered) || n.ctx.Err() != nil {
		return
	}
	last := name.answer.Load()
	if err != nil {
		ips = last.ips
		if last.err == nil && len(ips) > 0 {
			n.log.Warn("cannot look a peer up, so its last address is used; check DNS", "host", host, "ips", ips, "cause", err)
		}
	} else {
		name.answered = began
	}
	name.replace(ips, err)
}

func (h *hostName) replace(ips []string, err error) {
	close(h.answer.Swap(&answer{ips, err, make(chan struct{})}).replaced)
}
