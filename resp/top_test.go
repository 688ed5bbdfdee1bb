package resp

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/internal/testing/resptest"
)

// After LOADING the rest of a pipeline fails, and after LOADING or TRYAGAIN some clients send all of it again.
func TestAnIncompleteRankingFailsAlone(t *testing.T) {
	t.Parallel()
	cfg, listener := nodeConfig(t), loopback(t)
	stopAtEnd(t, Serve(listener, cfg))
	const batches, each = 70, 1000 // more than one piece of a review
	for batch := range batches {
		ops := make([]op.Op, each)
		for i := range ops {
			ops[i] = op.Raise(fmt.Append(nil, "k", batch, ":", i), 1)
		}
		cfg.Issuer.Do("", ops, make([]op.Result, each))
	}
	var changes sync.WaitGroup
	var over atomic.Bool
	defer changes.Wait()
	defer over.Store(true)
	changes.Go(func() {
		for limit := 1000; !over.Load(); limit++ {
			var patch rule.Patch
			if err := patch.Set("MAX", fmt.Sprint(limit)); err != nil {
				t.Error(err)
			}
			_, _ = cfg.Issuer.One("", patch.Op([]byte("k*")))
		}
	})
	c := resptest.Dial(t, listener.Addr().String())
	for try := 1; try <= 20; try++ {
		c.Send("SEQ.TOP EXHAUSTION\r\nINCR other\r\n")
		top := c.Reply().String()
		c.ExpectReply(fmt.Sprint(":", try))
		if strings.HasPrefix(top, "-REFUSED the leader is still reading") {
			return
		}
	}
	t.Fatal("SEQ.TOP never said that it is incomplete")
}
