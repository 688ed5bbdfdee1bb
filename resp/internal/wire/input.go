package wire

const (
	// An input buffer starts small, and follows the size of the client's pipelines
	// up to ownInputBytes. Only a single large command takes it further.
	minInputBytes = 512
	ownInputBytes = 32 << 10
)

// input is the buffer of bytes received from a client.
type input struct {
	in []byte
	// in[latest:next] is the command that Next returned last, and in[next:] is not yet parsed.
	latest, next int
	inputCharge  int // how much of in is charged to the budget
	scanner      scanner
}

// Fill waits for more input, and returns the number of bytes read.
func (c *Conn) Fill() (int, error) {
	if c.in == nil {
		c.in = make([]byte, 0, minInputBytes)
	}
	n, err := c.stream.Read(c.in[len(c.in):cap(c.in)])
	c.in = c.in[:len(c.in)+n]
	return n, err
}

// Next parses the next command into args, or reports that no whole command is left. After an error the caller must
// close the connection.
//
// The arguments point into the input buffer, and are valid until Compact. Between two calls of Compact, the caller must
// pass the same args and leave them unchanged, because parseLike reuses them. For a large command Next takes a slot,
// which the caller releases.
func (c *Conn) Next(args *[][]byte, authenticated bool) (found bool, err error) {
	in, size := c.in[c.next:], c.next-c.latest
	parsed := parseLike(in, c.in[c.latest:c.next], *args)
	if !parsed {
		size, err = c.scanner.next(in)
	}
	if !authenticated && (size > maxUnauthenticatedBytes || size == 0 && len(in) > maxUnauthenticatedBytes) {
		err = errLongUnauthenticated
	}
	if err != nil || size == 0 || c.scanner.args > LargeCommandArgs && !c.TakeSlot() {
		return false, err
	}
	if !parsed {
		*args, err = parseCommand(in[:size], *args)
	}
	c.latest, c.next = c.next, c.next+size
	return err == nil, err
}

// Silent reports whether no byte of another command has arrived, in the buffer or the socket.
func (c *Conn) Silent() bool { return len(c.in) == c.next && !c.socket.hasInput() }

// Compact drops the parsed input, and grows or shrinks the buffer to suit the client's pipelines.
func (c *Conn) Compact() {
	rest, size := c.in[c.next:], cap(c.in)
	c.latest, c.next = 0, 0
	switch {
	case len(rest) == size:
		size *= 2
	case size > ownInputBytes && len(rest) < ownInputBytes:
		size = ownInputBytes
	case len(c.in) == size && size < ownInputBytes:
		size = min(4*size, ownInputBytes)
	case len(c.in) < size/16 && size > minInputBytes:
		size /= 2
	}
	c.Recharge(&c.inputCharge, size-ownInputBytes)
	switch {
	case !c.awaitRoom():
	case size != cap(c.in):
		c.in = append(make([]byte, 0, size), rest...)
	case len(rest) < len(c.in):
		c.in = append(c.in[:0], rest...)
	}
}
