package boltfile

import (
	"errors"
	"fmt"
	"math"
)

const pageIDBytes = 8

// checkFreelist checks a stored freelist, which a file has until its first
// commit even with NoFreelistSync. It must run after the tree has claimed its
// pages: bbolt would overwrite one that is also listed here.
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
