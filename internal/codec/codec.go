// Package codec has the varints and checksums in which the log, the store and the peer protocol are written.
package codec

import (
	"encoding/binary"
	"errors"
	"hash/crc32"
)

// Errors of a Reader and of Unseal.
var (
	ErrMalformed = errors.New("malformed data")
	ErrChecksum  = errors.New("checksum mismatch")
)

// SealSize is how many bytes Seal adds.
const SealSize = 4

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Sum extends the CRC-32C in seed with data.
func Sum(seed uint32, data []byte) uint32 { return crc32.Update(seed, castagnoli, data) }

// Seal appends a checksum of data. The seed ties the data to a place, such as a key or the preceding record.
func Seal(seed uint32, data []byte) []byte {
	return binary.LittleEndian.AppendUint32(data, Sum(seed, data))
}

// Unseal checks and strips the checksum that Seal added.
func Unseal(seed uint32, sealed []byte) ([]byte, error) {
	n := len(sealed) - SealSize
	if n < 0 || Sum(seed, sealed[:n]) != binary.LittleEndian.Uint32(sealed[n:]) {
		return nil, ErrChecksum
	}
	return sealed[:n], nil
}

// AppendUint appends an unsigned varint.
func AppendUint(b []byte, n uint64) []byte { return binary.AppendUvarint(b, n) }

// AppendInt appends a signed varint.
func AppendInt(b []byte, n int64) []byte { return binary.AppendVarint(b, n) }

// AppendBool appends one byte.
func AppendBool(b []byte, v bool) []byte { return append(b, byte(Bit(v))) }

// AppendText appends text after its length.
func AppendText[T string | []byte](b []byte, text T) []byte {
	return append(AppendUint(b, uint64(len(text))), text...)
}

// AppendStrings appends a list after its length.
func AppendStrings(b []byte, list []string) []byte {
	b = AppendUint(b, uint64(len(list)))
	for _, s := range list {
		b = AppendText(b, s)
	}
	return b
}

// A Reader decodes the output of the Append functions. After the first fault every method returns a zero value, so
// callers check Err once, at the end.
type Reader struct {
	data []byte
	bad  bool
}

// NewReader reads from data. The results of Bytes point into data.
func NewReader(data []byte) *Reader { return &Reader{data: data} }

// Fail marks the input as malformed.
func (r *Reader) Fail() { r.data, r.bad = nil, true }

// More reports whether unread input remains.
func (r *Reader) More() bool { return len(r.data) > 0 }

// Err reports a fault, or input that was left unread.
func (r *Reader) Err() error {
	if r.bad || r.More() {
		return ErrMalformed
	}
	return nil
}

// Byte reads one byte.
func (r *Reader) Byte() byte {
	if len(r.data) == 0 {
		r.Fail()
		return 0
	}
	b := r.data[0]
	r.data = r.data[1:]
	return b
}

// Bool reads what AppendBool wrote.
func (r *Reader) Bool() bool { return r.Byte() != 0 }

// Uint reads an unsigned varint.
func (r *Reader) Uint() uint64 {
	if data := r.data; len(data) > 0 && data[0] < 0x80 { // most numbers take one byte
		r.data = data[1:]
		return uint64(data[0])
	}
	n, size := binary.Uvarint(r.data)
	if size <= 0 {
		r.Fail()
		return 0
	}
	r.data = r.data[size:]
	return n
}

// Int reads a signed varint.
func (r *Reader) Int() int64 {
	n := r.Uint()
	return int64(n>>1) ^ -int64(n&1)
}

// Len reads the length of a list whose items take at least a byte each. A length beyond the remaining input is a fault,
// so damage cannot cause a huge allocation.
func (r *Reader) Len() int {
	n := r.Uint()
	if n > uint64(len(r.data)) {
		r.Fail()
		return 0
	}
	return int(n)
}

// Bytes reads what AppendText wrote, without copying it.
func (r *Reader) Bytes() []byte {
	n := r.Len()
	b := r.data[:n:n]
	r.data = r.data[n:]
	return b
}

// Text reads what AppendText wrote.
func (r *Reader) Text() string { return string(r.Bytes()) }

// Strings reads what AppendStrings wrote.
func (r *Reader) Strings() []string {
	list := make([]string, r.Len())
	for i := range list {
		list[i] = r.Text()
	}
	return list
}
