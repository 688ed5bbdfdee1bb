package peer

import (
	"context"
	"log/slog"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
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

// A DNSCache looks host names up in the background, and keeps each host's last good IPs through any failure of DNS. An
// old IP is safe to dial, since the handshake checks who answers.
type DNSCache struct {
	ctx    context.Context // ends every look-up
	lookUp func(ctx context.Context, host string) ([]string, error)
	log    *slog.Logger

	mu    sync.Mutex // guards hosts, and their fields
	hosts *simplelru.LRU[string, *hostName]
}

type hostName struct {
	answer  atomic.Pointer[answer] // replaced under mu
	running int
	// began is when the latest look-up began, and answered when the latest successful one began.
	began, answered time.Time
}

// An answer has the last good IPs, and the error of any later look-up. An answer is immutable.
type answer struct {
	ips      []string
	err      error
	replaced chan struct{}
}

// NewDNSCache returns nil if lookUp is nil.
func NewDNSCache(ctx context.Context, lookUp func(ctx context.Context, host string) ([]string, error), log *slog.Logger) *DNSCache {
	if lookUp == nil {
		return nil
	}
	hosts, _ := simplelru.NewLRU[string, *hostName](maxNames, nil) // the size is positive
	return &DNSCache{ctx: ctx, lookUp: lookUp, log: log, hosts: hosts}
}

func isIP(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}

// refresh begins a look-up of a host, unless one has begun very recently.
func (c *DNSCache) refresh(host string) *hostName {
	c.mu.Lock()
	defer c.mu.Unlock()
	name, ok := c.hosts.Get(host)
	if !ok {
		name = new(hostName)
		name.answer.Store(&answer{replaced: make(chan struct{})})
		c.hosts.Add(host, name)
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
		name.replace(nil, nil) // clear the old error, so that a dial waits for this look-up
	}
	go c.run(host, name, name.began)
	return name
}

func (c *DNSCache) run(host string, name *hostName, began time.Time) {
	ctx, cancel := context.WithTimeout(c.ctx, lookUpTimeout)
	defer cancel()
	ips, err := c.lookUp(ctx, host)
	c.mu.Lock()
	defer c.mu.Unlock()
	name.running--
	if began.Before(name.answered) || c.ctx.Err() != nil {
		return
	}
	last := name.answer.Load()
	if err != nil {
		ips = last.ips
		if last.err == nil && len(ips) > 0 {
			c.log.Warn("cannot look a peer up, so its last address is used; check DNS", "host", host, "ips", ips, "cause", err)
		}
	} else {
		name.answered = began
	}
	name.replace(ips, err)
}

func (h *hostName) replace(ips []string, err error) {
	close(h.answer.Swap(&answer{ips, err, make(chan struct{})}).replaced)
}
