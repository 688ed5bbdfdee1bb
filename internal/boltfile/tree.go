package boltfile

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

// A bucket's value starts with its root page and its sequence.
const bucketHeaderBytes = 16

// A bucket is what the pages of one B+tree have in common.
type bucket struct {
	isTop     bool // the file's own bucket, which holds only buckets
	leafDepth int  // 0 until the first leaf is seen
}

// A visit is a page still to be read, with the bounds that its parent sets.
type visit struct {
	id     pageID
	bucket *bucket
	depth  int    // 1 for a bucket's root
	first  []byte // the page's first key; nil for a root
	limit  []byte // above every key, exclusive; nil for none
}

// A walk keeps its own stack so that no file can exhaust the goroutine's.
type walk struct {
	pages    *pager
	pending  []visit
	elements []element // reused for each page
}

// checkTree checks every page of every bucket under root.
func checkTree(pages *pager, root pageID) error {
	w := walk{pages: pages, pending: []visit{{id: root, bucket: &bucket{isTop: true}, depth: 1}}}
	for len(w.pending) > 0 {
		last := len(w.pending) - 1
		v := w.pending[last]
		w.pending = w.pending[:last]
		if err := w.checkPage(v); err != nil {
			return fmt.Errorf("page %d: %w", v.id, err)
		}
	}
	return nil
}

func (w *walk) checkPage(v visit) error {
	p, err := w.pages.read(v.id)
	if err != nil {
		return err
	}
	elements, usedBytes, err := p.elements(w.elements[:0])
	if err != nil {
		return err
	}
	w.elements = elements
	if err := w.pages.checkPadding(p[usedBytes:]); err != nil {
		return err
	}
	if err := v.checkRange(elements); err != nil {
		return err
	}
	if p.kind() == branchPage {
		return w.checkBranch(v, elements)
	}
	return w.checkLeaf(v, elements)
}

func (v visit) checkRange(elements []element) error {
	switch {
	case v.depth == 1:
		return nil
	case len(elements) == 0:
		return errors.New("empty page below a branch")
	// Being in range is not enough. A write finds a page in its parent by the first key, and adds a second entry if
	// they differ.
	case !bytes.Equal(elements[0].key, v.first):
		return errors.New("first key differs from its parent's")
	case v.limit != nil && bytes.Compare(elements[len(elements)-1].key, v.limit) >= 0:
		return errors.New("last key is outside its parent's range")
	}
	return nil
}

func (w *walk) checkBranch(v visit, elements []element) error {
	// bbolt panics when it rebalances an only child.
	if len(elements) < 2 {
		return errors.New("branch has fewer than two children")
	}
	// Pushing backwards visits in key order, which tends to be file order.
	limit := v.limit
	for _, e := range slices.Backward(elements) {
		first := bytes.Clone(e.key)
		w.pending = append(w.pending, visit{id: e.child, bucket: v.bucket, depth: v.depth + 1, first: first, limit: limit})
		limit = first
	}
	return nil
}

func (w *walk) checkLeaf(v visit, elements []element) error {
	if v.bucket.leafDepth == 0 {
		v.bucket.leafDepth = v.depth
	}
	// bbolt merges siblings without asking whether both are leaves.
	if v.depth != v.bucket.leafDepth {
		return errors.New("leaves differ in depth")
	}
	for i, e := range elements {
		if e.isBucket {
			if err := w.checkBucket(e.value); err != nil {
				return fmt.Errorf("bucket at element %d: %w", i, err)
			}
		} else if v.bucket.isTop {
			return fmt.Errorf("element %d is not a bucket", i)
		}
	}
	return nil
}

func (w *walk) checkBucket(value []byte) error {
	if len(value) < bucketHeaderBytes {
		return errors.New("header is cut short")
	}
	root, rest := pageID(native.Uint64(value)), value[bucketHeaderBytes:]
	switch {
	case root == 0:
		return checkInline(rest)
	case len(rest) > 0:
		return errors.New("both a root page and inline data")
	}
	w.pending = append(w.pending, visit{id: root, bucket: new(bucket), depth: 1})
	return nil
}

// checkInline checks a small bucket, whose only leaf is stored in its value.
func checkInline(data []byte) error {
	if len(data) < headerBytes {
		return errors.New("inline page is cut short")
	}
	p := page(data)
	if p.id() != 0 || p.kind() != leafPage || p.overflow() != 0 {
		return errors.New("bad inline page header")
	}
	elements, usedBytes, err := p.elements(nil)
	switch {
	case err != nil:
		return err
	case usedBytes != uint64(len(p)):
		return errors.New("data after the last element")
	case slices.ContainsFunc(elements, func(e element) bool { return e.isBucket }):
		return errors.New("inline page holds a bucket")
	}
	return nil
}
