package resp

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/issuer"
)

const needsFormat3 = "SEQ.RULE SET k TALLY yes"

func TestBlockWithACommandOfANewerFormatDoesNotRun(t *testing.T) {
	const upgrade = "-REFUSED this command needs data format 3, …upgrade alone"
	_, dial := servePipes(t, Serve, nodeConfigUpTo(t, dataformat.V2))
	c := dial()
	c.Expect(needsFormat3, upgrade)
	c.Expect("MULTI", "+OK")
	c.Expect(needsFormat3, upgrade)
	c.Expect("SETNX k 0", "+QUEUED")
	c.Expect("EXEC", "-EXECABORT …")
	c.Expect("EXISTS k", ":0")

	// A command that is wrong in any format is still EXEC's to refuse.
	c.Expect("MULTI", "+OK")
	c.Expect(needsFormat3+" STEP x", "+QUEUED")
	c.Expect("SETNX k 0", "+QUEUED")
	c.Expect("EXEC", "*[-REFUSED …STEP… :1]")
}

func TestBlockRunsOnceItsFormatIsActive(t *testing.T) {
	_, dial := servePipes(t, Serve, nodeConfig(t))
	c := dial()
	c.Expect("MULTI", "+OK")
	c.Expect(needsFormat3, "+QUEUED")
	c.Expect("INCR k", "+QUEUED")
	c.Expect("DECR k", "+QUEUED")
	c.Expect("EXEC", "*[+OK :1 :0]")
}

// leaderless waits for a leader that never comes.
type leaderless struct{ stats issuer.Stats }

const leaderWait = 3 * time.Second

func (l *leaderless) Stats() *issuer.Stats { return &l.stats }

func (l *leaderless) RequireFormat(dataformat.Version) error {
	time.Sleep(leaderWait)
	l.stats.Loading.Add(1)
	return issuer.ErrLoading
}

func TestPipelineWaitsForALeaderOnceAndTheNextWaitsAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, dial := servePipes(t, Serve, bareConfig())
		s.formats = new(leaderless)
		c := dial()
		pipeline := func(commands string, replies ...string) {
			t.Helper()
			began := time.Now()
			c.Send(commands)
			for _, reply := range replies {
				c.ExpectReply(reply)
			}
			if took := time.Since(began); took != leaderWait+pipelineSilence {
				t.Errorf("%q took %v, want one wait of %v", commands, took, leaderWait)
			}
		}
		const loading = "-LOADING …"
		three := strings.Repeat(needsFormat3+"\r\n", 3)
		pipeline(three+"PING\r\n", loading, loading, loading, "+PONG")
		pipeline("MULTI\r\n"+three+"EXEC\r\n", "+OK", loading, loading, loading, "-EXECABORT …")
		if failures := s.formats.Stats().Loading.Load(); failures != 6 {
			t.Errorf("%d failures are counted, want 6", failures)
		}
	})
}
