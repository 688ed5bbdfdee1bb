package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"

	"github.com/incrd/incrd/internal/credentials"
	"github.com/incrd/incrd/internal/turnaway"
)

const (
	dialTimeout = 3 * time.Second
	// replyTimeout outlasts the server's own limit on an administrative command.
	replyTimeout = 2 * time.Minute
)

// connection holds the flags of every subcommand that talks to a running node.
type connection struct {
	Addr              string `default:"127.0.0.1:6379" help:"HOST:PORT of any node, as Redis clients reach it (${default})." placeholder:"ADDR"`
	TLS               bool   `name:"tls" help:"Use TLS, trusting the system's authorities or --tls-ca. Any other --tls flag implies it."`
	credentials.Flags `embed:""`
}

// with connects, calls use, and explains any error that the node or the network gave.
func (c *connection) with(ctx context.Context, use func(*redis.Client) error) error {
	password, err := c.ReadPassword()
	if err != nil {
		return err
	}
	tlsConfig, err := c.ClientTLS(c.TLS)
	if err != nil {
		return err
	}
	logging.Disable() // go-redis would print what is returned anyway
	client := redis.NewClient(&redis.Options{
		Addr: c.Addr, Password: password, TLSConfig: tlsConfig, MaxRetries: -1, DialerRetries: 1,
		DialTimeout: dialTimeout, ReadTimeout: replyTimeout, ContextTimeoutEnabled: true,
	})
	client.AddHook(turnaway.Hook{})
	defer func() { _ = client.Close() }()
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()
	if err := c.greet(ctx, client); err != nil {
		return err
	}
	err = use(client)
	if reply := redis.Error(nil); errors.As(err, &reply) {
		return errors.New(strings.TrimPrefix(strings.TrimPrefix(err.Error(), "ERR "), "REFUSED "))
	}
	switch {
	case !brokeOff(err):
		return err
	case ctx.Err() != nil:
		return errors.New("interrupted; the node may still finish the work, so look at incrd status")
	default:
		return fmt.Errorf("lost the connection to %s (%w); look at incrd status on another node, then try again", c.Addr, err)
	}
}

// brokeOff reports whether go-redis has lost its connection. A wrapped error
// has its explanation already, and may be about another connection.
func brokeOff(err error) bool {
	_, network := err.(*net.OpError) //nolint:errorlint // see above
	return network || slices.Contains([]error{io.EOF, io.ErrUnexpectedEOF, context.Canceled, redis.ErrClosed}, err)
}

func (c *connection) greet(ctx context.Context, client *redis.Client) error {
	ctx, cancel := context.WithTimeout(ctx, 2*dialTimeout)
	defer cancel()
	info, err := client.Info(ctx, "server").Result()
	switch {
	case redis.HasErrorPrefix(err, "NOAUTH") && client.Options().Password == "":
		return fmt.Errorf("%s needs a password, and none was given; add --password-file FILE, or set INCRD_PASSWORD", c.Addr)
	case redis.HasErrorPrefix(err, "NOAUTH") || redis.HasErrorPrefix(err, "WRONGPASS"):
		return fmt.Errorf("%s refused the password; give the right one with --password or --password-file", c.Addr)
	case turnaway.IsDenied(err):
		return fmt.Errorf("%s refused the connection: %w", c.Addr, err)
	case redis.IsMaxClientsError(err):
		return fmt.Errorf("%s refused the connection: %w; give --addr another node, close some clients, or raise its --max-clients", c.Addr, err)
	case err != nil:
		return fmt.Errorf("cannot talk to %s: %w; check that a node runs there, and --addr and the --tls flags", c.Addr, err)
	case !strings.Contains(info, "incrd_version:") || strings.Contains(info, "redis_mode:sentinel"):
		return fmt.Errorf("%s is not an incrd data port; give --addr a node's --listen address", c.Addr)
	}
	return nil
}
