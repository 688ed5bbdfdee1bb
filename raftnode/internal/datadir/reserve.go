package datadir

import (
	"crypto/rand"
	"io"
	"os"

	"github.com/incrd/incrd/internal/durable"
)

// The reserve is a file that only takes up space. If the disk fills all the same, as through another program, the node
// ends. The next start then deletes the reserve, and so has room to run while an operator deletes keys.
const (
	reserveFile = "reserve"
	// A start needs room for a checkpoint and a new WAL. Deletions need room for their log entries, and for the pages
	// that a flush writes before it frees the old ones.
	minReserveBytes, maxReserveBytes = 3 << 20, 32 << 20
	// reserveStepBytes spaces out the writes while the store grows.
	reserveStepBytes = 1 << 20
)

// fillReserve enlarges the reserve to suit a store of a size. A failure only leaves a smaller reserve.
func (f *folder) fillReserve(storeBytes int64) {
	missing := min(minReserveBytes+storeBytes/2, maxReserveBytes) / reserveStepBytes * reserveStepBytes
	if info, err := os.Stat(f.path(reserveFile)); err == nil {
		missing -= info.Size()
	}
	// With less free space, the reserve would take the very room that a start has just gained from it.
	if free, err := durable.FreeBytes(f.dir); missing <= 0 || err != nil || free < 4*missing {
		return
	}
	file, err := os.OpenFile(f.path(reserveFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return
	}
	// Zeros would take no space on a file system that compresses.
	_, _ = io.CopyN(durable.Paced(file, file.Sync), rand.Reader, missing)
	_ = file.Close()
}

// releaseReserve deletes the reserve if the disk is nearly full, and reports whether it did.
func (f *folder) releaseReserve() bool {
	free, err := durable.FreeBytes(f.dir)
	return err == nil && free < 3*heldBytes(f.path(reserveFile)) && os.Remove(f.path(reserveFile)) == nil
}
