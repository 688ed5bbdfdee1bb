package boltfile

import (
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"math"
	"math/bits"
)

const (
	magic         = 0xED0CDAED
	formatVersion = 2
	metaBytes     = 64
	checksumAt    = 56

	// The page sizes that bbolt itself can detect.
	minPageBytes = 1 << 10
	maxPageBytes = 1 << 24

	// A new file has two metas, a freelist and a root, and never shrinks.
	minPages = 4

	noFreelist pageID = math.MaxUint64
)

// A meta describes one commit. Commits write pages 0 and 1 in turn.
type meta struct {
	pageBytes uint64
	root      pageID
	freelist  pageID
	highWater pageID // the first page that has never been used
	txID      uint64
}

// newestMeta returns the meta that bbolt will use. Both metas must be sound, since a damaged one may have been the
// newer. A crash damages neither, because a meta lies within a single disk sector.
func newestMeta(file io.ReaderAt) (meta, error) {
	first, err := readMeta(file, 0, 0)
	if err != nil {
		return meta{}, fmt.Errorf("meta page 0: %w", err)
	}
	second, err := readMeta(file, 1, first.pageBytes)
	switch {
	case err != nil:
		return meta{}, fmt.Errorf("meta page 1: %w", err)
	case first.pageBytes != second.pageBytes:
		return meta{}, errors.New("meta pages disagree on the page size")
	case second.txID > first.txID:
		return second, nil
	default:
		return first, nil
	}
}

func readMeta(file io.ReaderAt, id pageID, offset uint64) (meta, error) {
	p := make(page, headerBytes+metaBytes)
	if err := readAt(file, p, offset); err != nil {
		return meta{}, err
	}
	body := p[headerBytes:]
	m := meta{
		pageBytes: uint64(native.Uint32(body[8:])),
		root:      pageID(native.Uint64(body[16:])),
		freelist:  pageID(native.Uint64(body[32:])),
		highWater: pageID(native.Uint64(body[40:])),
		txID:      native.Uint64(body[48:]),
	}
	switch {
	case native.Uint32(body) != magic:
		return meta{}, errors.New("bad magic number")
	case native.Uint32(body[4:]) != formatVersion:
		return meta{}, errors.New("unknown format version")
	case native.Uint64(body[checksumAt:]) != metaChecksum(body):
		return meta{}, errors.New("bad checksum")
	case p.id() != id || p.kind() != metaPage:
		return meta{}, errors.New("bad page header")
	case m.pageBytes < minPageBytes || m.pageBytes > maxPageBytes || bits.OnesCount64(m.pageBytes) != 1:
		return meta{}, errors.New("bad page size")
	case m.highWater < minPages:
		return meta{}, errors.New("bad high-water mark")
	}
	return m, nil
}

func metaChecksum(body []byte) uint64 {
	sum := fnv.New64a()
	_, _ = sum.Write(body[:checksumAt]) // A hash never fails.
	return sum.Sum64()
}
