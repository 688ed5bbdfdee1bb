package raftnode

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

func awaitRefusal(t *testing.T, n *Node, ending string) {
	t.Helper()
	testcluster.Eventually(t, "a refusal that ends in "+ending, func() error {
		err := n.RequireFormat(fsm.Format2)
		if err == nil {
			t.Fatal("format 2 is active")
		} else if !strings.HasSuffix(err.Error(), ending) {
			return err
		}
		return nil
	})
}

func TestTheFormatRisesOnlyWhenEveryMemberIsUpAndAllowsIt(t *testing.T) {
	nodes := startCluster(t, func(cfg *Config) {
		if cfg.Name != "n0" {
			cfg.MaxFormat = fsm.Format1
		}
	})
	awaitRefusal(t, nodes[0], "upgrade n1, n2")
	restart := func(i int) {
		cfg := nodes[i].cfg
		cfg.MaxFormat = 0
		nodes[i] = openNode(t, cfg)
	}
	_ = nodes[1].Close()
	restart(1)
	awaitRefusal(t, nodes[1], "upgrade n2")
	_ = nodes[2].Close()
	awaitRefusal(t, nodes[0], "upgrade n2 (unreachable)")
	last := increment(t, nodes[0])

	restart(2)
	for _, n := range nodes {
		testcluster.Eventually(t, "format 2", func() error { return n.RequireFormat(fsm.Format2) })
		testcluster.Eventually(t, "the folder's format", func() error {
			id, err := os.ReadFile(filepath.Join(n.cfg.Dir, "identity"))
			if err != nil || !bytes.Contains(id, []byte(`"format":2,`)) || n.Status().Format != 2 {
				return fmt.Errorf("identity %q, status %+v", id, n.Status())
			}
			return nil
		})
	}
	if next := increment(t, nodes[2]); next != last+1 {
		t.Fatalf("%d follows %d", next, last)
	}
}
