package resp

import (
	"errors"
	"os"
	"time"
)

// Once a command has been answered with LOADING, no later command of the same pipeline may reach the leader.
//
// Some clients, go-redis among them, resend a whole pipeline if the first reply is LOADING. A long pipeline runs in
// several batches. If a leader came back in time for a later batch, that batch would run twice, and the first run's
// numbers would be missing from a gapless key.
//
// RESP does not mark the end of a pipeline. But a client cannot retry before receiving all replies. So the connection
// answers as if there were no leader, and withholds the latest replies, until the client has been silent for
// pipelineSilence.
const (
	pipelineSilence = 100 * time.Millisecond
	// A client that is still sending after maxOutageTime is disconnected.
	maxOutageTime = 2 * time.Second
)

// An outage lasts from a connection's first LOADING to the end of the pipeline. The zero value is no outage.
type outage struct {
	began time.Time
}

func (o *outage) lasts() bool { return !o.began.IsZero() }

func (o *outage) note(err error) {
	if !o.lasts() && errorCode(err) == "LOADING" {
		o.began = time.Now()
	}
}

// sendOrWithhold sends the replies so far. During an outage, the replies wait in Out for more input or for silence.
func (c *conn) sendOrWithhold() {
	c.Closing = c.Closing || c.outage.lasts() && time.Since(c.outage.began) > maxOutageTime
	if c.outage.lasts() && !c.Closing {
		c.SetReadDeadline(time.Now().Add(pipelineSilence))
	} else {
		c.Send()
	}
}

// endOutage handles a read that failed during an outage, normally because the client has fallen silent. The result is
// whether the connection stays open.
func (c *conn) endOutage(readErr error) bool {
	silent := errors.Is(readErr, os.ErrDeadlineExceeded) && c.server.stopping.Err() == nil
	c.Closing = c.Closing || !silent
	// A read also times out if this goroutine was scheduled late, and the rest of a command may still be on the way.
	if c.Silent() {
		c.outage.began = time.Time{}
		c.resetReadDeadline()
	}
	c.handleInput()
	return !c.Closing
}
