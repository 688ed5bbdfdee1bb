//go:build format1

package main

import (
	"time"

	"github.com/incrd/incrd/fsm"
)

// This file takes the place of those that call what the release of format 1 lacks.

func newestFormat() int { return 1 }

func encode(_ *cluster, entry fsm.Entry) []byte { return entry.Encode() }

func admits(*cluster, fsm.Op) bool { return true }

func restore(c *cluster, now time.Time) { c.store.Skip(1000, now, func(int64) {}) }

func (*cluster) activateNext() {}

func (*recorder) recordCorners() {}

func (*recorder) checkComplete() error { return nil }

func drawsOfLaterFormats(*cluster) []draw { return nil }

func stepOfLaterFormats(*cluster) bool { return false }

func patternFlags(*cluster, string) fsm.Flags { return 0 }

func maybeCascading(_ *cluster, op fsm.Op) fsm.Op { return op }

func (*cluster) workInPieces() {}
