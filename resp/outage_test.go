package resp

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/issuer"
	"github.com/incrd/incrd/internal/testing/resptest"
)

// loadingGate answers at once that there is no leader, although its node has one.
type loadingGate struct{ leaderless }

func (*loadingGate) RequireFormat(dataformat.Version) error { return issuer.ErrLoading }

func TestNothingRunsOfAPipelineThatHasBegunWithLoading(t *testing.T) {
	t.Parallel()
	listener := loopback(t)
	s := newServer(listener, nodeConfig(t), dataCommands())
	s.formats = new(loadingGate)
	stopAtEnd(t, s.start())
	c := resptest.Dial(t, listener.Addr().String())
	c.Expect("SEQ.RULE SET invoice MODE gapless", "+OK")
	const commands = 2 * maxBatch
	c.Send(needsFormat3 + "\r\n" + strings.Repeat("INCR invoice\r\n", commands))
	for range 1 + commands {
		c.ExpectReply("-LOADING …")
	}
	c.Expect("INCR invoice", ":1")
}

func TestAClientThatNeverFallsSilentAfterLoadingIsDisconnected(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, dial := servePipes(t, Serve, bareConfig())
		s.formats = new(loadingGate)
		c := dial()
		c.Send(needsFormat3 + "\r\n")
		const pause = pipelineSilence / 2
		for range maxOutageTime/pause + 1 {
			time.Sleep(pause)
			c.Send("PING\r\n")
		}
		c.ExpectReply("-LOADING …")
		for range maxOutageTime/pause + 1 {
			c.ExpectReply("+PONG")
		}
		c.ExpectClosed()
	})
}
