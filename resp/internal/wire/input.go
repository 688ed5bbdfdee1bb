package wire

const (
	// An input buffer starts small, and follows the size of the client's pipelines
	// up to ownInputBytes. Only a single large command takes it further.
	minInputBytes = 512
	ownInputBytes = 32 << 10
)

// input is what a client has sent.
type input struct {
	in []byte
	// Next has handled in up to next, and the latest command began at latest.
	latest, next int
	inputCharge  int // how much of in is charged to the budget
	scanner      scanner
}

// Fill waits for more input, and returns how much has come.
func (c *Conn) Fill() (int, error) {
	if c.in == nil {
		c.in = make([]byte, 0, minInputBytes)
	}
	n, err := c.stream.Read(c.in[len(c.in):cap(c.in)])
	c.in = c.in[:len(c.in)+n]
	return n, err
}

// Next puts the next command in args, or reports that no whole one is left. The arguments
// point into the buffer until Compact, and up to then the caller must pass the same args
// unchanged. An error ends the connection, since the rest of the input has no meaning.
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

// Silent reports whether nothing of a further command has arrived. It ignores the read deadline.
func (c *Conn) Silent() bool { return len(c.in) == c.next && !c.socket.hasInput() }

// Compact moves the input that Next has left to the front of a buffer of a fitting size.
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
	c.Charge(max(size-ownInputBytes, 0) - c.inputCharge)
	c.inputCharge = max(size-ownInputBytes, 0)
	switch {
	case !c.awaitRoom():
	case size != cap(c.in):
		c.in = append(make([]byte, 0, size), rest...)
	case len(rest) < len(c.in):
		c.in = append(c.in[:0], rest...)
	}
}
