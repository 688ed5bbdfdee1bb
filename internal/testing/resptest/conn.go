package resptest

import (
	"bufio"
	"errors"
	"io"
	"net"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"
)

// patience bounds each read and write. It is only ever reached in a failure.
const patience = time.Minute

// A Conn fails its test on any error, and is closed when the test ends.
type Conn struct {
	net.Conn
	t  testing.TB
	in *bufio.Reader
}

// Dial connects to a TCP address.
func Dial(t testing.TB, addr string) *Conn {
	t.Helper()
	socket, err := net.DialTimeout("tcp", addr, patience)
	if err != nil {
		t.Fatal(err)
	}
	return Over(t, socket)
}

// Over speaks on a connection that is already open.
func Over(t testing.TB, socket net.Conn) *Conn {
	t.Cleanup(func() { _ = socket.Close() })
	return &Conn{socket, t, bufio.NewReader(socket)}
}

// Encode writes a command as an array of bulk strings.
func Encode(args ...string) string {
	var b strings.Builder
	b.WriteString("*" + strconv.Itoa(len(args)) + "\r\n")
	for _, arg := range args {
		b.WriteString("$" + strconv.Itoa(len(arg)) + "\r\n" + arg + "\r\n")
	}
	return b.String()
}

var word = regexp.MustCompile(`"(\\.|[^"\\])*"|\S+`)

// Words splits a command at spaces. A word may be quoted as in Go.
func Words(command string) []string {
	words := word.FindAllString(command, -1)
	for i, w := range words {
		if text, err := strconv.Unquote(w); err == nil && w[0] == '"' {
			words[i] = text
		}
	}
	return words
}

// Matches reports whether text fits a pattern, in which "…" stands for anything.
func Matches(pattern, text string) bool {
	if !strings.Contains(pattern, "…") {
		return pattern == text
	}
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), "…", ".*") + "$").MatchString(text)
}

// Send writes bytes as they are.
func (c *Conn) Send(data string) {
	c.t.Helper()
	if err := c.Offer(data); err != nil {
		c.t.Fatalf("sending %.100q: %v", data, err)
	}
}

// Offer is Send for a connection that the server may close, and for other goroutines.
func (c *Conn) Offer(data string) error {
	_ = c.SetWriteDeadline(time.Now().Add(patience)) // if this fails, so does the write
	_, err := io.WriteString(c.Conn, data)
	return err
}

func (c *Conn) read() (Reply, error) {
	_ = c.SetReadDeadline(time.Now().Add(patience)) // if this fails, so does the read
	return readReply(c.in)
}

// Reply reads the next reply.
func (c *Conn) Reply() Reply {
	r, err := c.read()
	if err != nil {
		c.t.Helper()
		c.t.Fatalf("reading a reply: %v", err)
	}
	return r
}

// Do sends a command and reads its reply.
func (c *Conn) Do(args ...string) Reply {
	c.t.Helper()
	c.Send(Encode(args...))
	return c.Reply()
}

// Expect requires the reply to a command to match a pattern.
func (c *Conn) Expect(command, pattern string) {
	c.t.Helper()
	if got := c.Do(Words(command)...).String(); !Matches(pattern, got) {
		c.t.Fatalf("%.100s:\n got %.500s\nwant %.500s", command, got, pattern)
	}
}

// ExpectReply requires the next reply to match a pattern.
func (c *Conn) ExpectReply(pattern string) {
	c.t.Helper()
	if got := c.Reply().String(); !Matches(pattern, got) {
		c.t.Fatalf("\n got %.500s\nwant %.500s", got, pattern)
	}
}

// ExpectClosed requires the server to close the connection with nothing more to say.
func (c *Conn) ExpectClosed() {
	c.t.Helper()
	if r, err := c.read(); !errors.Is(err, io.EOF) && !errors.Is(err, syscall.ECONNRESET) {
		c.t.Fatalf("got %.500s and the error %v, want the connection closed", r, err)
	}
}

// Info returns a number from INFO.
func (c *Conn) Info(field string) int64 {
	c.t.Helper()
	_, rest, _ := strings.Cut(c.Do("INFO").Text, "\n"+field+":")
	value, _, _ := strings.Cut(rest, "\r")
	n, err := strconv.ParseInt(value, 10, 64)
	if err != nil {
		c.t.Fatalf("%s in INFO: %v", field, err)
	}
	return n
}
