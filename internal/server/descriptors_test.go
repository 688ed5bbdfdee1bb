package server

import (
	"log/slog"
	"math"
	"strings"
	"testing"
)

func TestEveryBudgetFitsItsLimit(t *testing.T) {
	for _, f := range []Flags{{}, {HTTP: "on"}, {Join: []string{"peer"}, Sentinel: "on", HTTP: "on"}} {
		for _, f.MaxClients = range []int{1, 100, 10000, math.MaxInt} {
			for limit := 1; limit < 100_000; limit += 1 + limit/50 {
				b, err := f.planDescriptors(limit)
				if err != nil {
					if limit >= 128 || !strings.Contains(err.Error(), "ulimit -n") {
						t.Fatalf("%+v: %v", f, err)
					}
					continue
				}
				var log strings.Builder
				f.explain(b, slog.New(slog.NewTextHandler(&log, nil)))
				total, lowered := b.files+b.handshakes+b.peersIn+b.peersOut, false
				for clients, open := range map[*int]bool{&b.data: true, &b.sentinel: f.Sentinel != "", &b.http: f.HTTP != ""} {
					if open {
						total, lowered = total+*clients+b.refusals, lowered || *clients < f.MaxClients
					}
					if open != (*clients > 0) || *clients > f.MaxClients {
						t.Fatalf("limit %d, %+v: a port's cap is wrong in %+v", limit, f, b)
					}
				}
				if total > limit || lowered != strings.Contains(log.String(), "ulimit -n") || lowered && limit >= f.ampleLimit() {
					t.Fatalf("limit %d, %+v: %+v takes %d, and the log has %q", limit, f, b, total, &log)
				}
			}
		}
	}
}
