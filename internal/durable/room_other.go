//go:build !(linux || darwin || freebsd)

package durable

import "errors"

// roomBytes is unknown here, so no copy is made.
func roomBytes(string) (uint64, error) { return 0, errors.ErrUnsupported }
