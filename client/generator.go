package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/holder"
)

// A Generator makes Snowflakes in process, with a worker number that it leases
// for one window of time after another. It is safe for concurrent use.
//
// Its IDs are unique among those of all Generators and of the cluster itself,
// whatever this machine's clock does. They show the cluster's time, or a later one. After the
// machine has been suspended, they show an earlier time until the Generator next asks for it.
//
// Once its windows are used up, it returns an error while the pool is full, if its monotonic clock stands still or races,
// or if the cluster's time has been reset to over 10 minutes before its IDs. In the last case, a new Generator works at once.
type Generator struct {
	holder *holder.Holder
	leases *workerLeases
}

// NewGenerator returns a Generator for a name that SNOWFLAKE.CREATE has given a POOL. The empty name is the default
// generator. It first contacts the server when it is used, and then has a worker until it is closed, so keep one for
// the life of the process.
func (c *Client) NewGenerator(name string) *Generator {
	leases, start := &workerLeases{client: c, generator: cmp.Or(name, "default"), holder: rand.Text()}, time.Now()
	return &Generator{holder.New(c.life, leases, func() time.Duration { return time.Since(start) }, c.window), leases}
}

// Next returns an ID that is above all that this Generator has returned. The next window is leased in the background,
// so Next waits only at first, if the window ends before the next arrives, or to keep to the rate of its layout.
func (g *Generator) Next(ctx context.Context) (int64, error) {
	id, err := g.holder.Next(ctx)
	if errors.Is(err, holder.ErrClosed) {
		err = closedGenerator{err}
	}
	return id, err
}

// Close ends the calls that are waiting, and lets others lease the worker. If that fails, or the Client was closed
// first, the worker is free when its window ends. Closing twice does nothing.
func (g *Generator) Close() error {
	g.holder.Close()
	return g.leases.release()
}

// closedGenerator is an ErrClosed that does not blame the Client.
type closedGenerator struct{ error }

func (closedGenerator) Is(target error) bool { return target == ErrClosed }

// workerLeases sends the commands of one holder.
type workerLeases struct {
	client            *Client
	generator, holder string
	// asked means that the holder may have a worker.
	asked atomic.Bool
}

func (l *workerLeases) TimeMs(ctx context.Context) (int64, error) {
	return request(ctx, l.client, func(ctx context.Context, node *redis.Client) (int64, error) {
		now, err := node.Time(ctx).Result()
		return now.UnixMilli(), err
	})
}

func (l *workerLeases) Lease(ctx context.Context, lengthMs int64) (holder.Window, error) {
	askedBefore := l.asked.Swap(true)
	reply, err := request(ctx, l.client, func(ctx context.Context, node *redis.Client) (map[string]string, error) {
		lease := redis.NewMapStringStringCmd(ctx, "SNOWFLAKE.LEASE", l.generator, l.holder, lengthMs)
		_ = node.Process(ctx, lease) // the result has the error
		return lease.Result()
	})
	if err != nil {
		// What refuses the first lease would only refuse a release too.
		l.asked.Store(askedBefore || !isFinal(err))
		return holder.Window{}, err
	}
	return holder.ReadWindow(reply)
}

func (l *workerLeases) release() error {
	if !l.asked.Swap(false) {
		return nil
	}
	_, err := request(context.Background(), l.client, func(ctx context.Context, node *redis.Client) (int64, error) {
		return node.Do(ctx, "SNOWFLAKE.RELEASE", l.generator, l.holder).Int64()
	})
	if errors.Is(err, ErrClosed) {
		return nil
	}
	return err
}
