package peer

import (
	"encoding/binary"
	"io"
	"slices"
)

// Everything on the peer port, apart from Raft's own stream, is a frame: a
// four-byte length and then that many bytes.
const frameHeaderBytes = 4

// BeginFrame empties b and reserves room for a frame's length, which EndFrame fills in.
func BeginFrame(b []byte) []byte { return append(b[:0], 0, 0, 0, 0) }

// EndFrame completes a frame whose content has been appended to BeginFrame's result.
func EndFrame(b []byte) []byte {
	binary.BigEndian.PutUint32(b, uint32(len(b)-frameHeaderBytes))
	return b
}

// ReadFrame reads a frame's content into buf, growing it if need be.
func ReadFrame(r io.Reader, buf []byte, limit int) ([]byte, error) {
	buf = slices.Grow(buf[:0], frameHeaderBytes)[:frameHeaderBytes]
	if _, err := io.ReadFull(r, buf); err != nil {
		return nil, err
	}
	size := int(binary.BigEndian.Uint32(buf))
	if size > limit {
		return nil, errNotPeer
	}
	buf = slices.Grow(buf[:0], size)[:size]
	_, err := io.ReadFull(r, buf)
	return buf, err
}
