package op

import (
	"encoding/hex"
	"strings"
)

// An Error is a Redis error line: either an error that Redis gives too, or one with its own code, such as LOADING.
// Every other error of incrd is a Refusal.
type Error string

func (e Error) Error() string { return string(e) }

// Code is the line's first word, by which clients tell errors apart.
func (e Error) Code() string {
	code, _, _ := strings.Cut(string(e), " ")
	return code
}

// ErrOverflow is Redis's own error at the end of 64 bits.
const ErrOverflow = Error("ERR increment or decrement would overflow")

// refusedCode is not ERR, because some clients turn an ERR into a value: phpredis
// returns false, which PHP takes for 0. They all raise a code that they do not know.
const refusedCode = "REFUSED "

// A Refusal is an error that Redis would not have given for the same command.
type Refusal struct {
	Cause Cause
	// Reason is for people: what is wrong, and then the remedy. No code may depend on its wording.
	Reason string
}

// Refuse makes a Refusal.
func Refuse(cause Cause, reason string) Refusal { return Refusal{cause, reason} }

func (r Refusal) Error() string { return refusedCode + r.Reason }

// A Cause classifies a failure, for code and for metrics. The numbers pass between members, so add new causes last.
type Cause uint8

// These causes are not refusals.
const (
	noCause    Cause = iota
	deferred         // see Result.Deferred
	overflowed       // Redis's own error at the end of 64 bits
)

// The causes of refusals.
const (
	Invalid       Cause = iota + overflowed + 1 // an argument cannot be used
	Unsupported                                 // Redis has the command or the option, and incrd does not
	OverLimit                                   // a request or a table would be too large
	NeedsUpgrade                                // the active data format lacks the command
	TextValue                                   // a value is not an integer
	WouldRewind                                 // a counter would go down
	Protected                                   // a counter would be deleted or expire
	Exhausted                                   // a counter or a generator has too few IDs left
	NotCreated                                  // the key or the generator must be created first
	Paused                                      // the key's rule has PAUSED yes
	Held                                        // the key has not been raised since a restore
	WrongCommand                                // the key's rule needs another command
	OtherDatabase                               // the key belongs to another database
	StartsHigher                                // the caller takes a missing key for 0, and it starts elsewhere
	UnsafeChange                                // new settings could repeat IDs, skip gapless ones or reveal a secret
	NotLocal                                    // a node has asked for a range of a key that is not a live local key
	Full                                        // the store has --max-keys, or the disks have no room
	OtherSite                                   // the number or the worker belongs to another site
	Voided                                      // the request's number is void
	OtherRequest                                // the request ID was first used with another COUNT or date
	ClosedPeriod                                // the date's period is out of reach, or waits for a raise

	// Causes is one more than the highest Cause.
	Causes
)

var causeNames = [Causes]string{
	Invalid: "invalid", Unsupported: "unsupported", OverLimit: "limit", NeedsUpgrade: "upgrade", TextValue: "text",
	WouldRewind: "rewind", Protected: "protected", Exhausted: "exhausted", NotCreated: "unknown_key", Paused: "paused",
	Held: "held", WrongCommand: "wrong_command", OtherDatabase: "database", StartsHigher: "start", UnsafeChange: "unsafe_change",
	Full: "full", OtherSite: "site", Voided: "void", OtherRequest: "other_request", ClosedPeriod: "period",
}

// String is the label of the cause in metrics and logs. The label is empty for causes that no client sees.
func (c Cause) String() string { return causeNames[c] }

// Quote writes a key as redis-cli would read it back, so that a command shown in an error can be pasted.
func Quote[T string | []byte](key T) string {
	special := func(r rune) bool { return r <= ' ' || r > '~' || r == '"' || r == '\'' || r == '\\' }
	if len(key) > 0 && !strings.ContainsFunc(string(key), special) {
		return string(key)
	}
	out := []byte{'"'}
	for _, c := range []byte(key) {
		if c != ' ' && special(rune(c)) {
			out = hex.AppendEncode(append(out, `\x`...), []byte{c})
		} else {
			out = append(out, c)
		}
	}
	return string(append(out, '"'))
}
