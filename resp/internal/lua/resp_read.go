package lua

import (
	"bytes"
	"errors"
	"strconv"

	lua "github.com/yuin/gopher-lua"
)

var errMalformedReply = errors.New("internal error in a script: a command's reply is not RESP")

// A replyReader turns a command's reply into a value, as Redis does.
type replyReader struct {
	*machine
	rest []byte
}

func (m *machine) readReply(encoded []byte) value {
	m.allocate(len(encoded))
	r := replyReader{m, encoded}
	v := r.value(0)
	r.require(len(r.rest) == 0)
	return v
}

func (r *replyReader) require(ok bool) {
	if !ok {
		r.abort(errMalformedReply)
	}
}

func (r *replyReader) integer(line []byte) int64 {
	n, err := strconv.ParseInt(string(line), 10, 64)
	r.require(err == nil)
	return n
}

func (r *replyReader) value(depth int) value {
	r.checkDepth(depth)
	r.spend(4)
	end := bytes.IndexByte(r.rest, '\n')
	r.require(end >= 2)
	sort, line := r.rest[0], r.rest[1:end-1]
	r.rest = r.rest[end+1:]
	switch sort {
	case ':':
		return integerValue(r.integer(line))
	case '+':
		return r.newRecord("ok", lua.LString(string(line)))
	case '-':
		return r.errorReply(string(line))
	case '_':
		return lua.LNil
	case '#':
		return lua.LBool(string(line) == "t")
	case ',':
		n, ok := r.toNumber(lua.LString(string(line)))
		r.require(ok)
		return r.newRecord("double", n)
	case '(':
		return r.newRecord("big_number", lua.LString(string(line)))
	}
	size := r.integer(line)
	if size < 0 {
		return lua.LBool(false)
	}
	r.require(size <= int64(len(r.rest)))
	if sort == '$' || sort == '=' {
		return r.bulk(sort, int(size))
	}
	return r.aggregate(sort, int(size), depth+1)
}

func (r *replyReader) bulk(sort byte, size int) value {
	r.require(size+2 <= len(r.rest))
	text := string(r.rest[:size])
	r.rest = r.rest[size+2:]
	if sort == '$' {
		return lua.LString(text)
	}
	r.require(size >= len("txt:"))
	verbatim := r.newRecord("string", lua.LString(text[4:]))
	r.set(verbatim, lua.LString("format"), lua.LString(text[:3]))
	return r.newRecord("verbatim_string", verbatim)
}

func (r *replyReader) aggregate(sort byte, count, depth int) value {
	r.require(sort == '*' || sort == '%' || sort == '~')
	t := r.newTable()
	for i := range count {
		key, v := intValue(i+1), r.value(depth)
		switch sort {
		case '%':
			key, v = v, r.value(depth)
		case '~':
			key, v = v, lua.LBool(true)
		}
		r.require(key != lua.LNil)
		r.set(t, key, v)
	}
	switch sort {
	case '%':
		return r.newRecord("map", t)
	case '~':
		return r.newRecord("set", t)
	default:
		return t
	}
}
