package client

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/turnaway"
)

// newNode returns the connections behind one of the addresses.
func newNode(addr string, opts Options, timeout time.Duration) *redis.Client {
	settings := func() *redis.Options {
		// go-redis retries nothing itself, so that a failure moves to the next node at once.
		return &redis.Options{
			Addr: addr, TLSConfig: opts.TLS, Protocol: 2, DisableIdentity: true, MaxRetries: -1, DialerRetries: 1,
			ContextTimeoutEnabled: true, DialTimeout: timeout, ReadTimeout: timeout, WriteTimeout: timeout,
		}
	}
	data := settings()
	data.Password = opts.Password
	dial := redis.NewDialer(settings())
	if opts.MasterName != "" {
		dial = throughSentinel(dial, settings, opts.MasterName)
	}
	data.Dialer = withoutBreaker(dial)
	node := redis.NewClient(data)
	node.AddHook(turnaway.Hook{})
	return node
}

// throughSentinel dials the leader that a Sentinel names. Each Sentinel gets its own pool, rather than all sharing
// go-redis's failover client, so that a silent one is left as a silent node is. Nothing needs to watch for a new
// leader: a connection to a former one is forwarded.
func throughSentinel(dial dialer, settings func() *redis.Options, masterName string) dialer {
	return func(ctx context.Context, network, _ string) (net.Conn, error) {
		leader, err := askSentinel(ctx, settings(), masterName)
		if err != nil {
			return nil, err
		}
		return dial(ctx, network, leader)
	}
}

func askSentinel(ctx context.Context, settings *redis.Options, masterName string) (string, error) {
	settings.Dialer = withoutBreaker(redis.NewDialer(settings)) // or go-redis logs each failure
	sentinel := redis.NewSentinelClient(settings)
	sentinel.AddHook(turnaway.Hook{})
	defer func() { _ = sentinel.Close() }()
	addr, err := sentinel.GetMasterAddrByName(ctx, masterName).Result()
	switch {
	case err == nil && len(addr) == 2:
		return net.JoinHostPort(addr[0], addr[1]), nil
	case err == nil || errors.Is(err, redis.Nil):
		return "", fmt.Errorf("the Sentinel at %s names no leader of %q; check MasterName", settings.Addr, masterName)
	default:
		return "", err
	}
}
