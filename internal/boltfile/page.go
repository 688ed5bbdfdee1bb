package boltfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"go.etcd.io/bbolt"
)

// bbolt writes its structs as they lie in memory.
var native = binary.NativeEndian

type (
	pageID   uint64
	pageKind uint16
)

const (
	branchPage   pageKind = 0x01
	leafPage     pageKind = 0x02
	metaPage     pageKind = 0x04
	freelistPage pageKind = 0x10

	headerBytes  = 16
	elementBytes = 16
	bucketFlag   = 0x01
)

// A page is a header and the bytes after it, overflow pages included. A page is never shorter than the header.
type page []byte

func (p page) id() pageID       { return pageID(native.Uint64(p)) }
func (p page) kind() pageKind   { return pageKind(native.Uint16(p[8:])) }
func (p page) count() uint64    { return uint64(native.Uint16(p[10:])) }
func (p page) overflow() uint64 { return uint64(native.Uint32(p[12:])) }

// An element is one entry of a branch or a leaf. The slices point into the page.
type element struct {
	key      []byte
	child    pageID // in a branch
	value    []byte // in a leaf
	isBucket bool   // in a leaf
}

// elements appends the entries of a branch or leaf to dst, in rising order, and returns how many bytes they use.
//
// bbolt writes a table of fixed-size entries, and then each key and value without gaps. Requiring exactly this layout
// makes counts, positions and sizes confirm each other. With a mere bounds check, a damaged number could hide rows.
func (p page) elements(dst []element) (_ []element, usedBytes uint64, _ error) {
	kind := p.kind()
	if kind != branchPage && kind != leafPage {
		return nil, 0, fmt.Errorf("bad page flags %#x", kind)
	}
	next := headerBytes + p.count()*elementBytes
	if next > uint64(len(p)) {
		return nil, 0, errors.New("too many elements")
	}
	var previous []byte
	for i := range p.count() {
		at := headerBytes + i*elementBytes
		entry := p[at : at+elementBytes]
		var e element
		var flags, position, keyBytes, valueBytes uint32
		if kind == branchPage {
			position, keyBytes = native.Uint32(entry), native.Uint32(entry[4:])
			e.child = pageID(native.Uint64(entry[8:]))
		} else {
			flags, position = native.Uint32(entry), native.Uint32(entry[4:])
			keyBytes, valueBytes = native.Uint32(entry[8:]), native.Uint32(entry[12:])
		}
		keyEnd := next + uint64(keyBytes)
		end := keyEnd + uint64(valueBytes)
		switch {
		case flags&^bucketFlag != 0:
			return nil, 0, fmt.Errorf("element %d has bad flags", i)
		case at+uint64(position) != next:
			return nil, 0, fmt.Errorf("element %d is misplaced", i)
		case keyBytes == 0 || keyBytes > bbolt.MaxKeySize || valueBytes > bbolt.MaxValueSize:
			return nil, 0, fmt.Errorf("element %d has a bad size", i)
		case end > uint64(len(p)):
			return nil, 0, fmt.Errorf("element %d is out of bounds", i)
		}
		e.key, e.value, e.isBucket = p[next:keyEnd], p[keyEnd:end], flags == bucketFlag
		if bytes.Compare(previous, e.key) >= 0 {
			return nil, 0, fmt.Errorf("key %d is out of order", i)
		}
		dst = append(dst, e)
		previous, next = e.key, end
	}
	return dst, next, nil
}
