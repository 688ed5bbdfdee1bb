package server

import (
	"fmt"
	"log/slog"
	"math"
	"syscall"
)

// A budget divides the process's file descriptors, so that a flood on one port cannot starve another port or the data
// folder. A failed open in the data folder would end the node.
type budget struct {
	limit int
	// files is for the data folder, the listeners, DNS and the Go runtime.
	files int
	// The peer port accepts handshakes unauthenticated connections and peersIn connections of members. peersOut is
	// reserved for dialling.
	handshakes, peersIn, peersOut int
	// Each client port has its own cap, plus refusals connections that are being told that the port is full.
	data, sentinel, http, refusals int
}

// openFileLimit returns the soft limit, which the Go runtime has already raised as far as the hard limit allows.
func openFileLimit() int {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxInt32
	}
	return int(min(limit.Cur, math.MaxInt32))
}

// fit lowers --max-clients, port by port, until everything fits within a limit.
func (f *Flags) fit(limit int) budget {
	part := func(divisor, least, most int) int { return min(max(limit/divisor, least), most) }
	b := budget{limit: limit, files: part(16, 32, 256), refusals: part(64, 4, 64)}
	if len(f.Join) > 0 {
		b.handshakes, b.peersIn, b.peersOut = part(32, 8, 128), part(16, 32, 512), part(16, 32, 512)
	}
	var others []*int
	if f.Sentinel != "" {
		others = append(others, &b.sentinel)
	}
	if f.HTTP != "" {
		others = append(others, &b.http)
	}
	left := limit - b.files - b.handshakes - b.peersIn - b.peersOut - (1+len(others))*b.refusals
	// Clients keep pools on the data port, and a connection or two on the others.
	const dataShares = 4
	b.data = min(f.MaxClients, left/(dataShares+len(others))*dataShares)
	for _, port := range others {
		*port = min(f.MaxClients, (left-b.data)/len(others))
	}
	return b
}

// ampleLimit returns a limit on open files under which every port gets the full --max-clients.
func (f *Flags) ampleLimit() int {
	limit := 1024
	for limit <= math.MaxInt32/2 && f.fit(limit) != f.fit(limit).withClients(f.MaxClients) {
		limit *= 2
	}
	return limit
}

// withClients returns the budget with a cap of n on every enabled port.
func (b budget) withClients(n int) budget {
	for _, port := range []*int{&b.data, &b.sentinel, &b.http} {
		if *port > 0 {
			*port = n
		}
	}
	return b
}

func (f *Flags) limitRemedy() string {
	return fmt.Sprintf("raise it to %d with ulimit -n or systemd's LimitNOFILE", f.ampleLimit())
}

// planDescriptors refuses a limit on open files under which the node could serve nobody.
func (f *Flags) planDescriptors(limit int) (budget, error) {
	b := f.fit(limit)
	if b.data < 1 {
		return b, fmt.Errorf("the limit of %d open files leaves none for clients; %s", limit, f.limitRemedy())
	}
	return b, nil
}

// explain logs the caps if any is below --max-clients.
func (f *Flags) explain(b budget, log *slog.Logger) {
	if b == b.withClients(f.MaxClients) {
		return
	}
	report := log.Info
	if b.data < f.MaxClients {
		report = log.Warn
	}
	report("the limit on open files allows fewer clients than --max-clients; "+f.limitRemedy(),
		"limit", b.limit, "max_clients", b.data, "max_sentinel_clients", b.sentinel, "max_http_clients", b.http)
}
