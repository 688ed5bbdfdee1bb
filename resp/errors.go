package resp

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/incrd/incrd/fsm/op"
)

// Redis's own errors that several commands share.
const (
	errSyntax     = op.Error("ERR syntax error")
	errNotInteger = op.Error("ERR value is not an integer or out of range")
	errNoAuth     = op.Error("NOAUTH Authentication required.")
)

var (
	errTextValue = op.Refuse(op.TextValue, "value is not an integer or out of range")
	errLongKey   = op.Refuse(op.OverLimit, "the key, pattern or request ID is longer than the limit of 1024 bytes (1 KiB)")
)

// refuseInvalid turns an error without a Redis error code into a refusal.
func refuseInvalid(err error) error { return op.Refuse(op.Invalid, err.Error()) }

// errorCode is the first word of an op.Error, and empty for any other error.
func errorCode(err error) string {
	line, _ := errors.AsType[op.Error](err)
	return line.Code()
}

// fail writes an error reply. A refusal is also counted and logged, since some frameworks hide every error from their
// users.
func (c *conn) fail(err error) {
	c.ErrorReply(err)
	c.outage.note(err)
	if c.token != "" {
		c.server.cfg.Issuer.NoteError(c.token, err)
	}
	if refusal, ok := errors.AsType[op.Refusal](err); ok {
		c.noteRefusal(refusal)
	}
}

func (c *conn) noteRefusal(refusal op.Refusal) {
	c.server.cfg.Refusals.Note(refusal, c.server.cfg.Log, c.origin)
}

// origin says who has sent a command, for the log.
func (c *conn) origin() string {
	if c.id == 0 {
		return "a script"
	}
	return c.RemoteAddr().String()
}

// echoBytes is how much of a client's text an error repeats.
const echoBytes = 128

func clip(arg []byte, limit int) []byte {
	arg, _, _ = bytes.Cut(arg[:min(len(arg), limit)], []byte{0})
	return arg
}

func wrongArity(name string) error {
	return op.Error(fmt.Sprintf("ERR wrong number of arguments for '%s' command", strings.ToLower(name)))
}

func unknownCommand(args [][]byte) error {
	var echo []byte
	for _, arg := range args[1:] {
		if len(echo) >= echoBytes {
			break
		}
		echo = fmt.Appendf(echo, "'%s' ", clip(arg, echoBytes-len(echo)))
	}
	return errorUnlessRedisRuns(args[0], fmt.Sprintf("unknown command '%s', with args beginning with: %s", clip(args[0], echoBytes), echo))
}

// errorUnlessRedisRuns returns the error for an unknown command: a refusal if Redis would have run the command, and
// otherwise ERR.
func errorUnlessRedisRuns(command []byte, text string) error {
	if isRedisDataCommand(command) {
		return op.Refuse(op.Unsupported, text)
	}
	return op.Error("ERR " + text)
}
