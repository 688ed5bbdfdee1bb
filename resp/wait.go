package resp

import (
	"math"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/resp/internal/wire"
)

// runWait has nothing to wait for: a reply is sent only once a majority has its
// write, or the range that it came from. That is the leader and half of the voters, rounded down.
func runWait(c *conn, args [][]byte) {
	_, isCount := wire.ParseInt(args[1])
	switch timeoutMs, isTimeout := wire.ParseInt(args[2]); {
	case !isCount:
		c.fail(errNotInteger)
	case !isTimeout:
		c.fail(op.Error("ERR timeout is not an integer or out of range"))
	case timeoutMs < 0:
		c.fail(op.Error("ERR timeout is negative"))
	case timeoutMs > math.MaxInt64-time.Now().UnixMilli():
		c.fail(op.Error("ERR timeout is out of range"))
	default:
		c.Integer(int64(c.server.cfg.Cluster.Status().Voters / 2))
	}
}
