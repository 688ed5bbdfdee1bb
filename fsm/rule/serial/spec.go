// Package serial renders IDs such as INV-20260105-000042 from a template, and reads them back. Logs replay through this
// package and ledgers render their IDs with it, so the output for a given Spec must never change.
package serial

import (
	"errors"
	"fmt"
	"time"

	"github.com/incrd/incrd/internal/codec"
)

// A Spec is all that decides how a key's numbers are written, and when they restart.
// The zero value writes the bare number.
type Spec struct {
	Format    string
	KeyPart   KeyPart
	Reset     Reset
	YearStart YearStart
	Alphabet  Alphabet
	// Symbols is empty unless Alphabet is Own.
	Symbols string
	// Secret is the AES key of {code}.
	Secret string
}

// Encode gives the form that DecodeSpec reads.
func (s *Spec) Encode() string {
	b := AppendKeyPart(codec.AppendText(nil, s.Format), s.KeyPart)
	b = codec.AppendInt(AppendAlphabet(append(b, byte(s.Reset)), s.Alphabet, s.Symbols), int64(s.YearStart))
	return string(codec.AppendText(b, s.Secret))
}

// DecodeSpec reads what Encode wrote.
func DecodeSpec(text string) Spec {
	r := codec.NewReader([]byte(text))
	s := Spec{Format: r.Text(), KeyPart: ReadKeyPart(r), Reset: Reset(r.Byte())}
	s.Alphabet, s.Symbols = ReadAlphabet(r)
	s.YearStart, s.Secret = YearStart(r.Int()), r.Text()
	return s
}

// AppendAlphabet encodes an Alphabet. Symbols follow only Own, so the others keep the one byte of data format 2.
func AppendAlphabet(b []byte, a Alphabet, symbols string) []byte {
	if b = append(b, byte(a)); a == Own {
		b = codec.AppendText(b, symbols)
	}
	return b
}

// ReadAlphabet reads what AppendAlphabet wrote.
func ReadAlphabet(r *codec.Reader) (a Alphabet, symbols string) {
	if a = Alphabet(r.Byte()); a == Own {
		symbols = r.Text()
	} else if a > Own {
		r.Fail()
		return Digits, ""
	}
	return a, symbols
}

// A KeyPart is how many bytes {key} leaves out at each end of a key.
type KeyPart struct{ Prefix, Suffix uint64 }

func (p KeyPart) of(key []byte) []byte {
	key = key[min(p.Prefix, uint64(len(key))):]
	return key[:uint64(len(key))-min(p.Suffix, uint64(len(key)))]
}

// AppendKeyPart encodes a KeyPart.
func AppendKeyPart(b []byte, p KeyPart) []byte {
	return codec.AppendUint(codec.AppendUint(b, p.Prefix), p.Suffix)
}

// ReadKeyPart reads what AppendKeyPart wrote.
func ReadKeyPart(r *codec.Reader) KeyPart { return KeyPart{r.Uint(), r.Uint()} }

// A Reset says when numbering restarts. The numbers are part of the store's format.
type Reset uint8

// The choices. Auto follows the finest date field.
const (
	Auto Reset = iota
	Never
	Yearly
	Monthly
	Daily
	Hourly
	Weekly
)

// ResetNames has the word for each Reset.
var ResetNames = []string{"auto", "never", "yearly", "monthly", "daily", "hourly", "weekly"}

// A YearStart is the first day of the fiscal year, as the number mmdd minus 101. So the zero value is 1 January.
type YearStart int64

const newYear = 101

// ParseYearStart reads mm-dd.
func ParseYearStart(text string) (YearStart, error) {
	day, err := time.Parse(time.DateOnly, "2001-"+text)
	if err != nil {
		return 0, errors.New("YEARSTART must be a day that every year has, as mm-dd; 1 April is 04-01")
	}
	return YearStart(100*int(day.Month()) + day.Day() - newYear), nil
}

func (s YearStart) digits() int64 { return int64(s) + newYear }

func (s YearStart) String() string { return fmt.Sprintf("%02d-%02d", s.digits()/100, s.digits()%100) }
