// Package site divides numbers and Snowflake workers among clusters that never talk to each other, and yet feed one
// column. The division depends on nothing but a cluster's own number, so a new site changes no other. Logs replay
// through this package, so the division must never change.
package site

import (
	"errors"
	"math"
	"strconv"
)

// A Site is a cluster's number among up to Count clusters, or None. The value is the number plus 1, and is part of the
// store's format.
type Site uint8

const (
	// None is the site of a cluster that stands alone, and has all numbers and workers.
	None Site = 0
	// Count is how many sites there can be.
	Count = 16
	// ShareSize is how far apart the sites' counters start. The last share ends below 2^53, so JavaScript reads every ID
	// exactly.
	ShareSize = 100_000_000_000_000
)

// Numbered returns site n, which must be from 0 to Count-1.
func Numbered(n int64) Site { return Site(n + 1) }

// Parse reads a site's number.
func Parse(text string) (Site, error) {
	n, err := strconv.ParseUint(text, 10, 8)
	if err != nil || n >= Count {
		return None, errors.New("a site is a number from 0 to 15")
	}
	return Numbered(int64(n)), nil
}

// Valid reports whether a decoded value is a site or None.
func (s Site) Valid() bool { return s <= Count }

// Number is the site's number, or -1 for None.
func (s Site) Number() int64 { return int64(s) - 1 }

// String is the number in decimal, or "none".
func (s Site) String() string {
	if s == None {
		return "none"
	}
	return strconv.FormatInt(s.Number(), 10)
}

// A Share is the values that a counter may have. Its IDs lie above Origin.
type Share struct{ Origin, Last int64 }

// The shares of a counter that has no other site to keep apart from, and of one that only another site may use.
var (
	Everything = Share{math.MinInt64, math.MaxInt64}
	Nothing    = Share{math.MinInt64 + 1, math.MinInt64}
)

// Has reports whether a counter may stand at a value.
func (s Share) Has(value int64) bool { return value >= s.Origin && value <= s.Last }

// Share returns the site's part of each counter. Site 0 also has the numbers below 1.
func (s Site) Share() Share {
	switch origin := s.Number() * ShareSize; {
	case s == None:
		return Everything
	case origin == 0:
		return Share{math.MinInt64, ShareSize - 1}
	default:
		return Share{origin, origin + ShareSize - 1}
	}
}

// Owning returns the site in whose share a value lies, or None for a value beyond the last share.
func Owning(value int64) Site {
	if value >= Count*ShareSize {
		return None
	}
	return Numbered(max(value, 0) / ShareSize)
}

// Worker is the cluster's own worker in a layout with a highest one. The result is negative if the layout has too few.
func (s Site) Worker(highest int64) int64 { return highest - max(s.Number(), 0) }

// MayLease reports whether the site's pools may use a worker. No pool uses a worker that any site has as its own.
func (s Site) MayLease(worker, highest int64) bool {
	return s == None || worker%Count == s.Number() && worker <= highest-Count
}

// HasWorker reports whether no other site makes IDs with a worker.
func (s Site) HasWorker(worker, highest int64) bool {
	return worker == s.Worker(highest) || s.MayLease(worker, highest)
}
