// Package turnaway lets a go-redis client report why a server turned it away.
//
// A server that will not take a connection sends one error and hangs up. go-redis reads that as the reply to HELLO,
// concludes that the server is too old for HELLO, and reports the EOF that follows.
package turnaway

import (
	"context"
	"errors"
	"strings"

	"github.com/redis/go-redis/v9"
)

// IsDenied reports whether a server without a password has refused a client on another host.
func IsDenied(err error) bool {
	reply, ok := errors.AsType[redis.Error](err)
	return ok && strings.HasPrefix(reply.Error(), "DENIED")
}

// Hook makes a command fail with the server's DENIED or "max number of clients",
// as a redis.Error. A pipeline fails with the same text.
type Hook struct{}

// A disguised reply is no redis.Error, so go-redis gives up the handshake.
type disguised struct{ reply error }

func (d disguised) Error() string { return d.reply.Error() }

// ProcessHook sees a command and, within it, the HELLO of any connection that it opens.
func (Hook) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		err := next(ctx, cmd)
		if d, ok := errors.AsType[disguised](err); ok {
			return d.reply
		}
		if cmd.Name() == "hello" && (IsDenied(err) || redis.IsMaxClientsError(err)) {
			return disguised{err}
		}
		return err
	}
}

// DialHook changes nothing.
func (Hook) DialHook(next redis.DialHook) redis.DialHook { return next }

// ProcessPipelineHook changes nothing.
func (Hook) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}
