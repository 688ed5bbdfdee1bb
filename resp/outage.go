package resp

import (
	"bytes"
	"errors"
	"os"
	"time"
)

// Some clients, go-redis among them, send a whole pipeline again if its first reply is LOADING. A long
// pipeline runs in several batches. If a leader came back in time for a later one, that batch would run
// twice, and the first run's numbers would be missing from a gapless key.
//
// So once a command has got LOADING, the rest of its pipeline gets it too. Nothing marks a pipeline's
// end. But a client cannot retry before it has all its replies, so the connection keeps the last of them
// back until the client has fallen silent.
const (
	pipelineSilence = 100 * time.Millisecond
	// A client that does not fall silent within maxOutageTime is disconnected, so nothing more of it runs.
	maxOutageTime = 2 * time.Second
)

// An outage is the time from a LOADING to the end of its pipeline. The zero value is none.
type outage struct {
	began    time.Time
	withheld []byte
}

func (o *outage) lasts() bool { return !o.began.IsZero() }

func (o *outage) note(err error) {
	if !o.lasts() && errorCode(err) == "LOADING" {
		o.began = time.Now()
	}
}

// sendOrWithhold ends the handling of some input.
func (c *conn) sendOrWithhold() {
	c.Closing = c.Closing || c.outage.lasts() && time.Since(c.outage.began) > maxOutageTime
	if c.outage.lasts() && !c.Closing {
		c.outage.withheld = bytes.Clone(c.Out)
		c.SetReadDeadline(time.Now().Add(pipelineSilence))
	} else {
		c.Send()
	}
}

// endOutage follows a read that has failed during an outage, and reports whether the connection goes on.
func (c *conn) endOutage(readErr error) bool {
	silent := errors.Is(readErr, os.ErrDeadlineExceeded) && c.server.stopping.Err() == nil
	c.Closing = c.Closing || !silent
	// A read also times out if this goroutine was too late for it, and the rest of a command may be on its way.
	if c.Silent() {
		c.outage.began = time.Time{}
		c.resetReadDeadline()
	}
	c.handleInput()
	return !c.Closing
}
