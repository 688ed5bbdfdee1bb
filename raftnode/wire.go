package raftnode

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"slices"
)

// Everything on the peer port, apart from Raft's own stream, is a frame: a
// four-byte length and then that many bytes.
const (
	frameHeaderBytes = 4
	maxMessageBytes  = 64 << 10
	maxForwardBytes  = 256 << 20
)

var errNotPeer = errors.New("the other end does not speak as an incrd peer with these settings; " +
	"check that it is a peer port, and has the same --peer-secret-file or --peer-tls flags")

// beginFrame reserves room for a frame's length, which endFrame fills in.
func beginFrame(b []byte) []byte { return append(b[:0], 0, 0, 0, 0) }

func endFrame(b []byte) []byte {
	binary.BigEndian.PutUint32(b, uint32(len(b)-frameHeaderBytes))
	return b
}

// readFrame reads a frame's content into buf, growing it if need be.
func readFrame(r io.Reader, buf []byte, limit int) ([]byte, error) {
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

// A message is a frame of JSON, so that releases can add fields.
type message interface{ hello | question | answer }

func writeMessage[M message](w io.Writer, m M) error {
	body, err := json.Marshal(m)
	if err == nil {
		_, err = w.Write(endFrame(append(beginFrame(nil), body...)))
	}
	return err
}

func readMessage[M message](r io.Reader) (m M, err error) {
	body, err := readFrame(r, nil, maxMessageBytes)
	if err == nil && json.Unmarshal(body, &m) != nil {
		err = errNotPeer
	}
	return m, err
}
