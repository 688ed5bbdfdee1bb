package client

import (
	"errors"
	"strings"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

func TestANodeIsDialledAgainHoweverOftenThatHasFailed(t *testing.T) {
	t.Parallel()
	for _, opts := range []Options{{}, {MasterName: "incrd"}} {
		addr := testcluster.FreeAddr(t)
		node := newNode(addr, opts, testcluster.Patience)
		t.Cleanup(func() { _ = node.Close() })
		for range 2 * node.Options().PoolSize {
			if err := node.Ping(t.Context()).Err(); !errors.Is(err, syscall.ECONNREFUSED) || !strings.Contains(err.Error(), addr) {
				t.Fatalf("with %+v and no server: %v", opts, err)
			}
		}
		testcluster.Refuse(t, addr, "ERR max number of clients reached")
		if err := node.Ping(t.Context()).Err(); !redis.IsMaxClientsError(err) {
			t.Errorf("with %+v, the first attempt after the server's start did not reach it: %v", opts, err)
		}
	}
}
