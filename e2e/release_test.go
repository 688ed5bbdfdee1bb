package e2e

import (
	"slices"
	"strconv"
	"testing"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

// releasedFormat is the newest format that testcluster.Released reads. The upgrade tests start from that release.
const releasedFormat = dataformat.V2

// A release is a binary, as a node runs it.
type release struct {
	binary string
	flags  []string
	// announces is the newest format that it lets a cluster activate.
	announces dataformat.Version
}

// releaseOf is built from the repository's history. Without that, the test is skipped.
func releaseOf(t *testing.T, format dataformat.Version) release {
	t.Helper()
	if format == releasedFormat {
		return release{binary: testcluster.Released(t), announces: format}
	}
	return release{binary: testcluster.ReleaseOf(t, format), announces: format}
}

// forEachOlderRelease runs a subtest for each older release that can share a cluster with the working tree's.
func forEachOlderRelease(t *testing.T, test func(t *testing.T, older release)) {
	forEachReleaseFrom(t, dataformat.OldestServed, test)
}

func forEachReleaseFrom(t *testing.T, oldest dataformat.Version, test func(t *testing.T, older release)) {
	for format := oldest; format <= releasedFormat && format < dataformat.Newest(); format++ {
		t.Run("format "+formatText(format), func(t *testing.T) {
			t.Parallel()
			test(t, releaseOf(t, format))
		})
	}
}

// currentRelease is built from the working tree.
func currentRelease(t *testing.T) release {
	t.Helper()
	return release{binary: testcluster.Incrd(t), announces: dataformat.Newest()}
}

// heldRelease is the current one, kept to an older format.
func heldRelease(t *testing.T, format dataformat.Version) release {
	t.Helper()
	return release{binary: testcluster.Incrd(t), flags: []string{"--max-format", formatText(format)}, announces: format}
}

// with returns the options of a node that runs the release.
func (r release) with(opts testcluster.Options) testcluster.Options {
	opts.Binary, opts.Flags = r.binary, slices.Concat(opts.Flags, r.flags)
	return opts
}

func formatText(format dataformat.Version) string { return strconv.Itoa(int(format)) }

// awaitFormat waits until each node, which must run the current release, has a format active.
func awaitFormat(format dataformat.Version, nodes ...*testcluster.Node) {
	for _, node := range nodes {
		node.AwaitInfo("raft_format", formatText(format))
	}
}
