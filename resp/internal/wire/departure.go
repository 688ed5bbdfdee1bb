package wire

import (
	"context"
	"time"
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
		for pause := graceTime; ; pause = departureInterval {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
			if c.socket.hasLeft() {
				return
			}
		}
	}()
	return ctx, cancel
}
