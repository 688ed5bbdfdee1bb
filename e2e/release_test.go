package e2e

import (
	"slices"
	"strconv"
	"testing"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

// releasedFormat is the newest format that testcluster.Released reads.
const releasedFormat = fsm.Format1

// A release is a binary, as a node runs it.
type release struct {
	binary string
	flags  []string
	// announces is the newest format that it lets a cluster activate.
	announces fsm.Version
}

// previousRelease is built from the repository's history. Without that, the test is skipped.
func previousRelease(t *testing.T) release {
	t.Helper()
	return release{binary: testcluster.Released(t), announces: releasedFormat}
}

// currentRelease is built from the working tree.
func currentRelease(t *testing.T) release {
	t.Helper()
	return release{binary: testcluster.Incrd(t), announces: fsm.Newest()}
}

// heldRelease is the current one, kept to the previous one's format.
func heldRelease(t *testing.T) release {
	t.Helper()
	return release{binary: testcluster.Incrd(t), flags: []string{"--max-format", formatText(releasedFormat)}, announces: releasedFormat}
}

// with returns the options of a node that runs the release.
func (r release) with(opts testcluster.Options) testcluster.Options {
	opts.Binary, opts.Flags = r.binary, slices.Concat(opts.Flags, r.flags)
	return opts
}

func formatText(format fsm.Version) string { return strconv.Itoa(int(format)) }

// awaitFormat waits until each node, which must run the current release, has a format active.
func awaitFormat(format fsm.Version, nodes ...*testcluster.Node) {
	for _, node := range nodes {
		node.AwaitInfo("raft_format", formatText(format))
	}
}
