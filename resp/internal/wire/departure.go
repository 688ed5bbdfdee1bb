package wire

import (
	"context"
	"time"

	"github.com/incrd/incrd/internal/sleep"
)

const (
	// A client that has closed only its writing half, as netcat does, still waits for replies, but looks like a client
	// that has left. So a command is cancelled only after running for graceTime.
	graceTime = time.Second
	// departureInterval is the time between checks of the socket after graceTime.
	departureInterval = 50 * time.Millisecond
)

// WhileConnected returns a context that also ends when the client leaves. The context is for long read-only commands,
// such as KEYS.
func (c *Conn) WhileConnected(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(parent)
	go func() {
		defer cancel()
		pause := graceTime
		for sleep.For(ctx, pause) && !c.socket.hasLeft() {
			pause = departureInterval
		}
	}()
	return ctx, cancel
}
