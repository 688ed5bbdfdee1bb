//go:build !(linux || darwin || freebsd)

package durable

import "errors"

// FreeBytes is unknown here, so no copy is made.
func FreeBytes(string) (int64, error) { return 0, errors.ErrUnsupported }
