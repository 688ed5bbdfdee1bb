package resp

import (
	"math"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/resp/internal/wire"
)

var errSharedDatabase = op.Refuse(op.Unsupported, "every database names the same counters, so FLUSHDB would end those of all; "+
	"DEL the keys, or SELECT 0 first if that is what you want")

func parseDatabase(arg []byte) (uint8, error) {
	switch index, ok := wire.ParseInt(arg); {
	case !ok:
		return 0, errNotInteger
	case index < math.MinInt32 || index > math.MaxInt32:
		return 0, op.Error("ERR value is out of range, value must between -2147483648 and 2147483647")
	case index < 0 || index >= op.Databases:
		return 0, op.Error("ERR DB index is out of range")
	default:
		return uint8(index), nil
	}
}

// planSelect changes the database in two steps. The following commands of a MULTI block are planned in the new database
// at once. The connection changes only when the reply is written, since the block may yet be aborted.
func planSelect(c *conn, args [][]byte) (render, error) {
	index, err := parseDatabase(args[1])
	if err != nil {
		return nil, err
	}
	c.plannedDatabase = index
	return func(c *conn, _ []op.Op, _ []op.Result) {
		c.server.mu.Lock()
		c.label.database = index
		c.server.mu.Unlock()
		c.OK()
	}, nil
}

// selecting reports whether a SELECT waits in the batch. The batch must then run before another command is planned.
func (c *conn) selecting() bool { return c.plannedDatabase != c.label.database }

// runSelectInScript changes the database for the rest of the script, and leaves the client's connection alone.
func runSelectInScript(c *conn, args [][]byte) {
	index, err := parseDatabase(args[1])
	if err == nil {
		c.plannedDatabase = index
	}
	c.OKOr(err)
}

func planFlushDatabase(c *conn, args [][]byte) (render, error) {
	r, err := planFlush(c, args)
	if err == nil && c.plannedDatabase != 0 {
		return nil, errSharedDatabase
	}
	return r, err
}
