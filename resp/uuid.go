package resp

import (
	"encoding/hex"

	"github.com/google/uuid"
	"github.com/tidwall/redcon"
)

func runUUID(c *conn, args [][]byte) {
	c.server.cfg.Issuer.Stats().UUIDs.Add(uint64(writeUUIDs(c, args)))
}

// writeUUIDs returns how many were asked for.
func writeUUIDs(c *conn, args [][]byte) int64 {
	generate, dashes, count, listed := uuid.NewV7, true, int64(1), false
	for i := 1; i < len(args); i++ {
		var err error
		switch arg := args[i]; {
		case is(arg, "V7"):
			generate = uuid.NewV7
		case is(arg, "V4"):
			generate = uuid.NewRandom
		case is(arg, "NODASH"):
			dashes = false
		case is(arg, "COUNT") && i+1 < len(args):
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
		c.array(int(count))
	}
	for left := count; left > 0 && c.spill(); left-- {
		id := uuid.Must(generate()) // crypto/rand never fails
		var text [36]byte
		c.out = redcon.AppendBulk(c.out, appendUUID(text[:0], id, dashes))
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
