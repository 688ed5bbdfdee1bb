// Command record applies seeded random logs to the store that it is built with, and writes them to a new file in a
// folder, with hashes of what they did. scripts/record-format.sh runs it for the release of a data format.
package main

import (
	cryptorand "crypto/rand"
	"fmt"
	"math/rand/v2"
	"os"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/internal/testing/recording"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: record FOLDER")
		os.Exit(2)
	}
	cryptorand.Reader = rand.NewChaCha8([32]byte{}) // a cluster's seed and a rule's random secret come from it
	dir, err := os.MkdirTemp("", "incrd-record")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()

	r := &recorder{dir: dir, random: rand.New(rand.NewPCG(uint64(dataformat.Newest()), 0))}
	for _, theme := range themes {
		r.recordTheme(theme)
	}
	r.recordEveryday()
	r.recordLargeWork()
	r.recordLimits()
	r.recordCorners()
	r.recordDefaults()
	r.recordSites()
	check(recording.Write(recording.Path(os.Args[1], dataformat.Newest()), r.logs))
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
}

// recordTheme takes a cluster to the newest format and then through a restore. The cluster keeps to one theme, but for
// a stretch in which another theme meets what the first has left. The earlier formats have logs of their own, so here
// they only leave rows for the newest to convert.
func (r *recorder) recordTheme(own theme) {
	c := r.newCluster(own.name, nil)
	if own.site != site.None {
		c.found(own.site)
	}
	for c.format < dataformat.Newest() {
		c.play(own, 25)
		c.activateNext()
	}
	c.play(own, 180)
	c.play(pick(c, themes), 40)
	c.play(own, 30)
	c = r.newCluster(own.name+" after a restore", c)
	c.play(own, 70)
	c.end()
}
