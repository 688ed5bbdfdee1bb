// Package client takes IDs from an incrd cluster at in-process speed.
//
// A [Counter] leases ranges of a key and hands them out from memory. Its IDs are unique across all processes and rise
// within the Counter, but they are not ordered across processes, and those left when a process ends are skipped. For
// IDs that are ordered everywhere, send INCR with any Redis client, or use [Client.Snowflakes].
//
// A [Generator] leases a worker number and makes Snowflakes with it. They are
// unique across all processes, and rise within the Generator.
//
// Never clone a process that has a Counter or a Generator, as a VM snapshot does. Both copies would hold the same range
// or window, and hand out the same IDs.
//
// When a node is down or has no leader, a request moves to the next address and is tried again; a lost reply only skips
// IDs. A refusal, such as for a wrong password or a MAX, is returned at once. An error that the server sent satisfies
// go-redis's redis.Error, through [errors.As].
package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/holder"
)

const (
	defaultTimeout  = 5 * time.Second
	defaultMaxRange = 1 << 30
	defaultWindow   = 30 * time.Second
)

// ErrClosed is the error of every call after [Client.Close] or [Generator.Close].
var ErrClosed = errors.New("incrd: the client is closed")

// Options configure a [Client]. Only Addrs is required.
type Options struct {
	// Addrs lists nodes as host:port. Any node serves, so the client moves to the
	// next when one fails. With MasterName, they are the nodes' Sentinel addresses.
	Addrs []string
	// MasterName turns on Sentinel discovery. It is the server's --master-name, which is "incrd" by default.
	MasterName string
	// Password is the server's password, or a token from SEQ.TOKEN ADD.
	Password string
	// TLS is nil for plain TCP.
	TLS *tls.Config
	// Timeout bounds one attempt on one node; 0 means 5 s. A request is given up
	// once twice this time has passed and every address has been tried. Raise it with the server's
	// --election-timeout, and for large batches of a slow Snowflake layout.
	Timeout time.Duration
	// MaxRange bounds the number of IDs in one range; 0 means 2^30. A Counter that
	// is abandoned skips at most twice as many.
	MaxRange int64
	// Window is the length of a Generator's worker leases, from 1 s to 5 minutes; 0 means 30 s. A Generator outlasts an
	// outage of about half that. One that is abandoned keeps its worker for less than twice that.
	Window time.Duration
}

// A Client is a pool of connections to one cluster. It is safe for concurrent use.
type Client struct {
	nodes []*redis.Client
	// current is the index of the node that is asked first.
	current  atomic.Int64
	timeout  time.Duration
	maxRange int64
	window   time.Duration

	closed atomic.Bool
	life   context.Context // ends with Close
	end    context.CancelFunc
}

// New returns a client. It connects when it is first used.
func New(opts Options) (*Client, error) {
	if len(opts.Addrs) == 0 {
		return nil, errors.New("incrd: Options.Addrs is empty; give the host:port of each node")
	}
	for _, addr := range opts.Addrs {
		if _, port, err := net.SplitHostPort(addr); err != nil || port == "" {
			// The address is not shown, since a URL given by mistake may hold a password.
			return nil, errors.New("incrd: each of Options.Addrs must be one host:port, such as 127.0.0.1:6379")
		}
	}
	if opts.Timeout < 0 || opts.MaxRange < 0 {
		return nil, errors.New("incrd: Options.Timeout and Options.MaxRange cannot be negative")
	}
	window := cmp.Or(opts.Window, defaultWindow)
	if window < time.Second || window > holder.MaxLength {
		return nil, errors.New("incrd: Options.Window must be from 1 s to 5 minutes, such as 30 * time.Second")
	}
	c := &Client{timeout: cmp.Or(opts.Timeout, defaultTimeout), maxRange: cmp.Or(opts.MaxRange, defaultMaxRange), window: window}
	c.life, c.end = context.WithCancel(context.Background())
	for _, addr := range opts.Addrs {
		c.nodes = append(c.nodes, newNode(addr, opts, c.timeout))
	}
	return c, nil
}

// Close ends the calls that are waiting, and closes the connections. The IDs that its Counters still hold are never
// issued, and its Generators end. Closing twice does nothing.
func (c *Client) Close() (err error) {
	if c.closed.Swap(true) {
		return nil
	}
	c.end()
	for _, node := range c.nodes {
		err = errors.Join(err, node.Close())
	}
	return err
}

// Snowflakes returns n IDs of a generator, in one request. The empty name is the
// default generator, and n is from 1 to 100,000.
//
// The IDs rise, and exceed those of every call that finished before this one
// began, in any process. They show the time of the call, so none are prefetched.
func (c *Client) Snowflakes(ctx context.Context, generator string, n int) ([]int64, error) {
	return request(ctx, c, func(ctx context.Context, node *redis.Client) ([]int64, error) {
		return node.Do(ctx, "SNOWFLAKE", cmp.Or(generator, "default"), "COUNT", n).Int64Slice()
	})
}

// SnowflakesInShard is Snowflakes for a generator whose layout has a shard field. Each ID bears the shard in its
// lowest bits, and the order holds across shards.
func (c *Client) SnowflakesInShard(ctx context.Context, generator string, shard int64, n int) ([]int64, error) {
	return request(ctx, c, func(ctx context.Context, node *redis.Client) ([]int64, error) {
		return node.Do(ctx, "SNOWFLAKE", cmp.Or(generator, "default"), "COUNT", n, "SHARD", shard).Int64Slice()
	})
}

// UUIDs returns n version 7 UUIDs in their usual text form, in one request. They
// rise within the call, and need no leader. n is from 1 to 100,000.
func (c *Client) UUIDs(ctx context.Context, n int) ([]string, error) {
	return request(ctx, c, func(ctx context.Context, node *redis.Client) ([]string, error) {
		return node.Do(ctx, "UUID", "V7", "COUNT", n).StringSlice()
	})
}
