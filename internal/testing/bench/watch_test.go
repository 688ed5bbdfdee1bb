package bench

import (
	"io/fs"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// repeat calls step in the background, with a pause after each call, until stop is called. It calls step at least once.
func repeat(pause time.Duration, step func()) (stop func()) {
	var repeater sync.WaitGroup
	done := make(chan struct{})
	repeater.Go(func() {
		for {
			step()
			select {
			case <-done:
				return
			case <-time.After(pause):
			}
		}
	})
	return sync.OnceFunc(func() { close(done); repeater.Wait() })
}

// watchKey keeps incrementing a key until stop is called, which returns the longest wait. An error fails the benchmark.
func watchKey(b *testing.B, during string, client *redis.Client, key string) (stop func() time.Duration) {
	const pause = 500 * time.Microsecond // the cores are for the nodes
	var longest time.Duration
	var failed bool
	end := repeat(pause, func() {
		began := time.Now()
		if err := client.Incr(b.Context(), key).Err(); err != nil && !failed {
			failed = true
			b.Errorf("%s: INCR %s: %v", during, key, err)
		}
		longest = max(longest, time.Since(began))
	})
	return func() time.Duration { end(); return longest }
}

// await is testcluster.Eventually for work that may outlast testcluster.Patience.
func await(b *testing.B, what string, patience time.Duration, check func() error) {
	b.Helper()
	began := time.Now()
	for err := check(); err != nil; err = check() {
		if time.Since(began) > patience {
			b.Fatalf("waiting %v for %s: %v", patience, what, err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// startBlank restarts a member with an empty folder.
func startBlank(n *testcluster.Node) {
	n.Kill()
	n.Wipe()
	n.Start()
}

// largestOnDisk adds up the sizes of the files at a path within each node's folder, and returns the largest sum.
func largestOnDisk(nodes []*testcluster.Node, path string, size func(fs.FileInfo) int64) (largest float64) {
	for _, n := range nodes {
		var sum int64
		_ = filepath.Walk(filepath.Join(n.Dir, path), func(_ string, info fs.FileInfo, err error) error {
			if err == nil { // files come and go
				sum += size(info)
			}
			return nil
		})
		largest = max(largest, float64(sum))
	}
	return largest
}
