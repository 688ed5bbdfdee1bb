package boltfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
)

// A pager hands out each page in use at most once, which bounds a check's time and memory by the size of the file.
type pager struct {
	file      io.ReaderAt
	pageBytes uint64
	claimed   []bool // by page ID
	buf       page
}

func newPager(file io.ReaderAt, m meta) *pager {
	return &pager{
		file:      file,
		pageBytes: m.pageBytes,
		claimed:   make([]bool, m.highWater),
		buf:       make(page, m.pageBytes),
	}
}

func (r *pager) claim(id pageID) error {
	switch {
	case id < 2 || id >= pageID(len(r.claimed)): // 0 and 1 are the metas.
		return errors.New("out of range")
	case r.claimed[id]:
		return errors.New("reached twice")
	}
	r.claimed[id] = true
	return nil
}

// read claims and returns a page with its overflow, valid until the next read.
func (r *pager) read(id pageID) (page, error) {
	if err := r.claim(id); err != nil {
		return nil, err
	}
	offset := uint64(id) * r.pageBytes
	p := r.buf[:r.pageBytes]
	if err := readAt(r.file, p, offset); err != nil {
		return nil, err
	}
	if p.id() != id {
		return nil, fmt.Errorf("has the id %d", p.id())
	}
	if p.overflow() == 0 {
		return p, nil
	}
	for i := range pageID(p.overflow()) {
		if err := r.claim(id + 1 + i); err != nil {
			return nil, fmt.Errorf("overflow page %d: %w", id+1+i, err)
		}
	}
	size := (1 + p.overflow()) * r.pageBytes
	if size > math.MaxInt32 { // More than bbolt can address in one page.
		return nil, errors.New("too many overflow pages")
	}
	r.buf = slices.Grow(p, int(size)-len(p))[:size]
	return r.buf, readAt(r.file, r.buf[r.pageBytes:], offset+r.pageBytes)
}

// checkPadding checks the bytes after a page's last element. bbolt takes as few pages as possible and zeroes them, so
// anything else there means that a count or the last size has shrunk.
func (r *pager) checkPadding(padding []byte) error {
	switch {
	case uint64(len(padding)) >= r.pageBytes:
		return errors.New("unused overflow page")
	case bytes.Count(padding, []byte{0}) != len(padding):
		return errors.New("data after the last element")
	}
	return nil
}

const pageIDBytes = 8

// checkFreelist checks a stored freelist, which a file has until its first commit even with NoFreelistSync. The tree
// must have claimed its pages first: bbolt would overwrite a page that is both in the tree and on the freelist.
func checkFreelist(pages *pager, id pageID) error {
	p, err := pages.read(id)
	if err != nil {
		return err
	}
	if p.kind() != freelistPage {
		return fmt.Errorf("bad page flags %#x", p.kind())
	}
	count, ids := p.count(), p[headerBytes:]
	if count == math.MaxUint16 { // The header is too narrow; the count follows it.
		count, ids = native.Uint64(ids), ids[pageIDBytes:]
	}
	if count > uint64(len(ids)/pageIDBytes) {
		return errors.New("too many elements")
	}
	for i := range count {
		free := pageID(native.Uint64(ids[i*pageIDBytes:]))
		if err := pages.claim(free); err != nil {
			return fmt.Errorf("free page %d: %w", free, err)
		}
	}
	return nil
}
