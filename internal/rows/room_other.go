//go:build !(linux || darwin || freebsd)

package rows

import "errors"

// roomBytes is unknown here, so files never shrink.
func roomBytes(string) (uint64, error) { return 0, errors.ErrUnsupported }
