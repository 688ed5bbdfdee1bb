package resp

import (
	"github.com/tidwall/redcon"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/uuids"
	"github.com/incrd/incrd/resp/internal/wire"
)

// runUUID serves UUID, ULID and TYPEID.
func runUUID(c *conn, args [][]byte) {
	n := uint64(writeUUIDs(c, args))
	c.server.cfg.Issuer.Stats().UUIDs.Add(n)
	c.server.cfg.Issuer.NoteIDs(c.token, n)
}

// writeUUIDs writes the reply to UUID, ULID or TYPEID, and returns the number of IDs requested, or 0 after an error.
func writeUUIDs(c *conn, args [][]byte) int64 {
	request, err := parseUUIDRequest(args)
	if err != nil {
		c.fail(err)
		return 0
	}
	if request.listed {
		c.Array(int(request.count))
	}
	for left := request.count; left > 0 && c.Spill(); left-- {
		var text [uuids.MaxBytes]byte
		c.Out = redcon.AppendBulk(c.Out, request.form.Append(text[:0]))
	}
	return request.count
}

type uuidRequest struct {
	form  uuids.Form
	count int64
	// listed means that the command has COUNT, so its reply is an array.
	listed bool
}

func parseUUIDRequest(args [][]byte) (r uuidRequest, err error) {
	r.count = 1
	options, isUUID, dashes := args[1:], false, true
	switch {
	case wire.Is(args[0], "ULID"):
		r.form = uuids.ULID()
	case wire.Is(args[0], "TYPEID"):
		if r.form, err = uuids.TypeID(string(args[1])); err != nil {
			return r, op.Refuse(op.Invalid, err.Error())
		}
		options = args[2:]
	default:
		r.form, isUUID = uuids.V7(), true
	}
	for i := 0; i < len(options) && err == nil; i++ {
		switch option := options[i]; {
		case isUUID && wire.Is(option, "V7"):
			r.form = uuids.V7()
		case isUUID && wire.Is(option, "V4"):
			r.form = uuids.V4()
		case isUUID && wire.Is(option, "NODASH"):
			dashes = false
		case wire.Is(option, "COUNT") && i+1 < len(options):
			i++
			r.count, err = parseCount(options[i])
			r.listed = true
		default:
			err = errSyntax
		}
	}
	if !dashes {
		r.form = r.form.WithoutDashes()
	}
	return r, err
}
