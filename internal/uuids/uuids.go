// Package uuids makes the 128-bit IDs that need no cluster: UUIDs, ULIDs and TypeIDs. Randomness keeps them unique.
// All but version 4 UUIDs begin with the time, and rise while the process runs, even if the clock steps back.
package uuids

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"regexp"

	"github.com/google/uuid"
)

// MaxBytes is the length of the longest ID, which is a TypeID with the longest prefix.
const MaxBytes = 63 + len("_") + base32Length

type kind uint8

const (
	v7 kind = iota
	v4
	ulid
	typeID
)

// A Form is a kind of ID and the way to write it. The zero value is V7.
type Form struct {
	kind     kind
	noDashes bool
	// prefix is what stands before a TypeID's UUID, with the underscore.
	prefix string
}

// V7 is a UUID that sorts by time.
func V7() Form { return Form{kind: v7} }

// V4 is a UUID that is all random.
func V4() Form { return Form{kind: v4} }

// ULID is 48 bits of time and 80 random bits, in upper-case base32.
func ULID() Form { return Form{kind: ulid} }

var (
	typePrefix = regexp.MustCompile(`^([a-z]([a-z_]{0,61}[a-z])?)?$`)
	errPrefix  = errors.New("a TypeID's prefix must be at most 63 of the letters a to z and _, with no _ at either end, such as user or api_key")
)

// TypeID is a prefix and a version 7 UUID in lower-case base32. The prefix may be empty. An error says what a prefix
// must be.
func TypeID(prefix string) (Form, error) {
	if !typePrefix.MatchString(prefix) {
		return Form{}, errPrefix
	}
	if prefix != "" {
		prefix += "_"
	}
	return Form{kind: typeID, prefix: prefix}, nil
}

// WithoutDashes writes a UUID as 32 hex digits.
func (f Form) WithoutDashes() Form {
	f.noDashes = true
	return f
}

// Append makes a new ID and appends its text. It is safe for concurrent use.
func (f Form) Append(b []byte) []byte { return f.appendText(b, f.next()) }

func (f Form) next() [16]byte {
	switch f.kind {
	case ulid:
		return ulids.next()
	case v4:
		return uuid.Must(uuid.NewRandom()) // crypto/rand never fails
	default:
		return uuid.Must(uuid.NewV7())
	}
}

func (f Form) appendText(b []byte, id [16]byte) []byte {
	switch f.kind {
	case ulid:
		return appendBase32(b, id, "0123456789ABCDEFGHJKMNPQRSTVWXYZ")
	case typeID:
		return appendBase32(append(b, f.prefix...), id, "0123456789abcdefghjkmnpqrstvwxyz")
	default:
		return appendHex(b, id, !f.noDashes)
	}
}

func appendHex(b []byte, id [16]byte, dashes bool) []byte {
	start := 0
	for _, end := range [...]int{4, 6, 8, 10, 16} {
		if dashes && start > 0 {
			b = append(b, '-')
		}
		b, start = hex.AppendEncode(b, id[start:end]), end
	}
	return b
}

const base32Length = 26

// appendBase32 writes an ID as one number. So the two spare bits come first, whereas encoding/base32 puts them last.
func appendBase32(b []byte, id [16]byte, symbols string) []byte {
	high, low := binary.BigEndian.Uint64(id[:8]), binary.BigEndian.Uint64(id[8:])
	var text [base32Length]byte
	for i := len(text) - 1; i >= 0; i-- {
		text[i] = symbols[low%32]
		high, low = high>>5, high<<59|low>>5
	}
	return append(b, text[:]...)
}
