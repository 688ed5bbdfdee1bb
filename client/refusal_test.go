package client_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/client"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

const (
	denied = "DENIED incrd has no password"
	full   = "ERR max number of clients reached"
)

func failsWithReply(t *testing.T, opts client.Options, want string) {
	t.Helper()
	_, err := connect(t, opts).NewCounter("k").Next(t.Context())
	if reply, ok := errors.AsType[redis.Error](err); !ok || reply.Error() != want || !strings.Contains(err.Error(), want) {
		t.Errorf("with %+v: got %v, want %s", opts, err, want)
	}
}

func TestDenialByEveryNodeIsReturnedAtOnce(t *testing.T) {
	t.Parallel()
	addrs := []string{testcluster.Refuse(t, "127.0.0.1:0", denied), testcluster.Refuse(t, "127.0.0.1:0", denied)}
	for _, opts := range []client.Options{{}, {Password: "secret"}, {MasterName: "incrd"}} {
		opts.Addrs, opts.Timeout = addrs, time.Hour
		failsWithReply(t, opts, denied)
	}
}

func TestAFullNodeIsReportedBesideOneThatIsDown(t *testing.T) {
	t.Parallel()
	busy, down := testcluster.Refuse(t, "127.0.0.1:0", full), testcluster.FreeAddr(t)
	for name, opts := range map[string]client.Options{
		"first":    {Addrs: []string{busy, down}},
		"last":     {Addrs: []string{down, busy}, Password: "secret"},
		"Sentinel": {Addrs: []string{busy, down}, MasterName: "incrd"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			opts.Timeout = time.Second
			failsWithReply(t, opts, full)
		})
	}
}

func TestNodesThatTurnTheClientAwayAreLeft(t *testing.T) {
	t.Parallel()
	addrs := []string{testcluster.Refuse(t, "127.0.0.1:0", denied), testcluster.Refuse(t, "127.0.0.1:0", full), shared.Addr}
	if id := next(t, connect(t, client.Options{Addrs: addrs}).NewCounter(keyOf(t))); id != 1 {
		t.Fatalf("got %d", id)
	}
}
