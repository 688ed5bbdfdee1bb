package raftnode

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

func awaitRefusal(t *testing.T, n *Node, format dataformat.Version, ending string) {
	t.Helper()
	testcluster.Eventually(t, "a refusal that ends in "+ending, func() error {
		err := n.RequireFormat(format)
		if err == nil {
			t.Fatalf("format %d is active", format)
		} else if !strings.HasSuffix(err.Error(), ending) {
			return err
		}
		return nil
	})
}

// awaitActive waits until the nodes, and their folders, have just that format.
func awaitActive(t *testing.T, format dataformat.Version, nodes []*Node) {
	t.Helper()
	for _, n := range nodes {
		testcluster.Eventually(t, fmt.Sprint("format ", format), func() error { return n.RequireFormat(format) })
		testcluster.Eventually(t, "the folder's format", func() error {
			id, err := os.ReadFile(filepath.Join(n.cfg.Dir, "identity"))
			if err != nil || !bytes.Contains(id, fmt.Appendf(nil, `"format":%d,`, format)) || n.Status().Format != uint64(format) {
				return fmt.Errorf("identity %q, status %+v", id, n.Status())
			}
			return nil
		})
	}
}

func TestTheFormatRisesOnlyWhenEveryMemberIsUpAndAllowsIt(t *testing.T) {
	for held := dataformat.OldestServed; held < dataformat.Newest(); held++ {
		t.Run(fmt.Sprint("from format ", held), func(t *testing.T) {
			testcluster.InVirtualTime(t, func(t *testing.T, network *testcluster.Pipes) { risesOnlyWhenAllAllowIt(t, network, held) })
		})
	}
}

func risesOnlyWhenAllAllowIt(t *testing.T, network *testcluster.Pipes, held dataformat.Version) {
	nodes := startCluster(t, network, func(cfg *Config) {
		if cfg.Name != "n0" {
			cfg.MaxFormat = held
		}
	})
	awaitActive(t, held, nodes)
	awaitRefusal(t, nodes[0], held+1, "upgrade n1, n2")
	restart := func(i int) {
		cfg := nodes[i].cfg
		cfg.MaxFormat = 0
		nodes[i] = openOn(t, network, cfg)
	}
	_ = nodes[1].Close()
	restart(1)
	awaitRefusal(t, nodes[1], held+1, "upgrade n2")
	_ = nodes[2].Close()
	awaitRefusal(t, nodes[0], held+1, "upgrade n2 (unreachable)")
	last := increment(t, nodes[0])

	restart(2)
	awaitActive(t, dataformat.Newest(), nodes)
	if next := increment(t, nodes[2]); next != last+1 {
		t.Fatalf("%d follows %d", next, last)
	}
}
