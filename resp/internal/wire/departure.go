package wire

import (
	"context"
	"time"
)

const (
	// A client that has closed only its own direction, as netcat does, still waits
	// for its replies. So a read is cancelled only once it has taken graceTime.
	graceTime = time.Second
	// departureInterval is how often it then asks whether the client is still there.
	departureInterval = 50 * time.Millisecond
)

// WhileConnected returns a context for a long read, which also ends when the client leaves.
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
