package resp

import (
	"encoding/hex"

	"github.com/google/uuid"
	"github.com/tidwall/redcon"

	"github.com/incrd/incrd/resp/internal/wire"
)

func runUUID(c *conn, args [][]byte) {
	c.server.cfg.Issuer.Stats().UUIDs.Add(uint64(writeUUIDs(c, args)))
}

// writeUUIDs writes the reply to UUID, and returns the number of UUIDs requested, or 0 after an error.
func writeUUIDs(c *conn, args [][]byte) int64 {
	generate, dashes, count, listed := uuid.NewV7, true, int64(1), false
	for i := 1; i < len(args); i++ {
		var err error
		switch arg := args[i]; {
		case wire.Is(arg, "V7"):
			generate = uuid.NewV7
		case wire.Is(arg, "V4"):
			generate = uuid.NewRandom
		case wire.Is(arg, "NODASH"):
			dashes = false
		case wire.Is(arg, "COUNT") && i+1 < len(args):
			i++
			count, err = parseCount(args[i])
			listed = true
		default:
			err = errSyntax
		}
		if err != nil {
			c.fail(err)
			return 0
		}
	}
	if listed {
		c.Array(int(count))
	}
	for left := count; left > 0 && c.Spill(); left-- {
		id := uuid.Must(generate()) // crypto/rand never fails
		var text [36]byte
		c.Out = redcon.AppendBulk(c.Out, appendUUID(text[:0], id, dashes))
	}
	return count
}

func appendUUID(b []byte, id uuid.UUID, dashes bool) []byte {
	start := 0
	for _, end := range [...]int{4, 6, 8, 10, 16} {
		if dashes && start > 0 {
			b = append(b, '-')
		}
		b, start = hex.AppendEncode(b, id[start:end]), end
	}
	return b
}
