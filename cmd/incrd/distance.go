package main

import "strconv"

// parseDistance reads how far counters are to jump. kong's integers would take
// a leading zero for octal, and so jump too little.
func parseDistance(text string) (int64, error) {
	n, err := strconv.ParseUint(text, 10, 63)
	return int64(n), err
}
