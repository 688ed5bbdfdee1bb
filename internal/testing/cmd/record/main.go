// Command record applies seeded random logs to the store that it is built with, and writes
// them to a file with hashes of what they did. scripts/record-log.sh builds it within a
// release's source. docs/testing.md describes it.
package main

import (
	cryptorand "crypto/rand"
	"fmt"
	"math/rand/v2"
	"os"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/testing/recording"
)

func main() {
	if len(os.Args) != 3 || os.Args[1] != fmt.Sprint(newestFormat()) {
		fmt.Fprintf(os.Stderr, "usage: record %d FILE\nThis build records format %[1]d only.\n", newestFormat())
		os.Exit(2)
	}
	cryptorand.Reader = rand.NewChaCha8([32]byte{}) // a rule's random secret comes from it
	dir, err := os.MkdirTemp("", "incrd-record")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()

	r := &recorder{dir: dir, random: rand.New(rand.NewPCG(uint64(newestFormat()), 0)), succeeded: map[op.Kind]bool{}}
	for _, theme := range themes {
		r.recordTheme(theme)
	}
	r.recordEveryday()
	r.recordLargeWork()
	r.recordLimits()
	r.recordCorners()
	check(r.checkComplete())
	check(recording.Write(os.Args[2], r.logs))
}

// check ends the program, by way of main's deferred calls.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

// A recorder gathers the logs of several clusters.
type recorder struct {
	dir    string
	random *rand.Rand
	logs   []recording.Log
	// succeeded has the kinds of operations that have done so.
	succeeded map[op.Kind]bool
}

// recordTheme takes a cluster through every format and then through a restore. It keeps
// to one theme, but for a stretch in which another meets what the first has left.
func (r *recorder) recordTheme(own theme) {
	c := r.newCluster(own.name, nil)
	for c.format < newestFormat() {
		c.play(own, 100)
		c.activateNext()
	}
	c.play(own, 200)
	c.play(pick(c, themes), 60)
	c.play(own, 60)
	c = r.newCluster(own.name+" after a restore", c)
	c.play(own, 80)
	c.end()
}
