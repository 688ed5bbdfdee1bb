package durable

import "errors"

// SpareBytes of the disk are left to its other users, for whom a full one is fatal.
const SpareBytes = 64 << 20

var errNoRoom = errors.New("the disk has no room for a copy")

// CheckRoom says why a copy that can wait must not write so many bytes to a folder.
func CheckRoom(dir string, bytes int64) error {
	room, err := roomBytes(dir)
	if err == nil && room < uint64(bytes)+SpareBytes {
		return errNoRoom
	}
	return err
}
