//go:build deploy

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

// emulatedArm64 is the linux/arm64 binary of make dist, under qemu-user.
func emulatedArm64(t *testing.T) release {
	qemu := testcluster.Tool(t, "qemu-aarch64")
	wrapper := filepath.Join(t.TempDir(), "incrd")
	succeeds(t, os.WriteFile(wrapper, fmt.Appendf(nil, "#!/bin/sh\nexec %q %q \"$@\"\n", qemu, distBinary(t, "linux", "arm64")), 0o700))
	return release{binary: wrapper, announces: dataformat.Newest()}
}

func TestArm64(t *testing.T) {
	arm := emulatedArm64(t)
	t.Run("alone", func(t *testing.T) { servesThroughRestarts(t, arm) })
	t.Run("beside native nodes", func(t *testing.T) { followsAndLeads(t, arm) })
	for format := dataformat.V1; format <= releasedFormat; format++ {
		t.Run(fmt.Sprint("format ", format), func(t *testing.T) { storedFixture(t, format).opensWhole(t, arm) })
	}
	t.Run("native nodes open its files", func(t *testing.T) {
		freshFixture(t, arm, withSnapshot, (*testcluster.Process).Kill).opensWhole(t, currentRelease(t))
	})
}

// A sampler takes IDs of each kind. A native node that stands alone says what the gapless ones must be.
type sampler struct {
	t       *testing.T
	native  *redis.Client
	highest highestIDs
}

// newSampler gives its rules to the node or cluster under test.
func newSampler(t *testing.T, client *redis.Client) *sampler {
	s := &sampler{t: t, native: testcluster.Alone(t, testcluster.Options{}).Client(), highest: highestIDs{}}
	for _, c := range []*redis.Client{client, s.native} {
		configure(t, c, "SEQ.RULE SET voucher MODE gapless FORMAT V-{code:8} SECRET "+codeSecret, "SEQ.RULE SET scripted MODE gapless")
	}
	return s
}

func (s *sampler) take(client *redis.Client) {
	s.t.Helper()
	s.highest.rise(s.t, client, "INCR orders", "SNOWFLAKE")
	voucher := do(s.t, s.native, "SEQ.NEXT voucher")
	if !strings.HasPrefix(voucher, "V-") {
		s.t.Fatalf("the native node gave %q", voucher)
	}
	expect(s.t, client, "SEQ.NEXT voucher", voucher)
	// Lua counts in floats, so this script also turns one into an integer.
	const script = "EVAL return(redis.call('INCRBY',KEYS[1],math.floor(2^40/3*0.7))) 1 scripted"
	expect(s.t, client, script, strconv.FormatInt(number(s.t, s.native, script), 10))
}

func servesThroughRestarts(t *testing.T, r release) {
	node := testcluster.Alone(t, r.with(testcluster.Options{}))
	s := newSampler(t, node.Client())
	s.take(node.Client())
	node.Stop()
	s.take(node.Start().Client())
	node.Kill()
	s.take(node.Start().Client())
	node.Stop()
}

func followsAndLeads(t *testing.T, r release) {
	cluster := testcluster.New(t, 3, steadyLeader)
	native, emulated := cluster.Nodes[0], cluster.Nodes[2]
	emulated.Options = r.with(steadyLeader)
	cluster.Found()
	awaitFormat(r.announces, cluster.Nodes...)
	s := newSampler(t, native.Client())
	for _, leader := range []*testcluster.Node{native, emulated, native} {
		expect(t, leader.Client(), "RAFT.TRANSFER "+leader.Name, "OK")
		leader.AwaitInfo("raft_role", "leader")
		for _, node := range cluster.Nodes {
			s.take(node.Client())
		}
	}
	// Now no entry commits without the emulated node.
	cluster.Nodes[1].Kill()
	s.take(native.Client())
}
