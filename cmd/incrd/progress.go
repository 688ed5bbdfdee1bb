package main

import (
	"fmt"
	"os"
	"time"
)

// newProgress returns a function that reports on long work, about once a second.
func newProgress(unit string) func(done, total int64) {
	last := time.Now()
	return func(done, total int64) {
		if time.Since(last) >= time.Second {
			last = time.Now()
			fmt.Fprintf(os.Stderr, "%d of %d %s\n", done, total, unit)
		}
	}
}
