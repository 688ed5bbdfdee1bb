package e2e

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/incrd/incrd/internal/credentials"
	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

func TestSubcommandsSayWhyTheyWereTurnedAway(t *testing.T) {
	t.Parallel()
	const denied = "DENIED " + credentials.LoopbackOnlyReason
	protected := testcluster.Refuse(t, "127.0.0.1:0", denied)
	full := testcluster.Alone(t, testcluster.Options{Flags: []string{"--max-clients", "1"}})
	testcluster.Eventually(t, "the only place", func() error {
		if r := resptest.Dial(t, full.Addr).Do("PING"); r.Text != "PONG" {
			return fmt.Errorf("got %s", r)
		}
		return nil
	})
	for _, args := range [][]string{
		{"status"}, {"status", "--password", "secret"}, {"init"}, {"transfer"}, {"remove", "n2"},
		{"backup", filepath.Join(t.TempDir(), "backup")}, {"import", fileWith(t, "orders,1\n")},
	} {
		failsInOneLine(t, append(args, "--addr", protected), protected, denied)
		failsInOneLine(t, append(args, "--addr", full.Addr), full.Addr, "max number of clients", "--max-clients")
	}
	target := testcluster.Alone(t, testcluster.Options{})
	failsInOneLine(t, []string{"import", "redis://" + protected, "--addr", target.Addr}, denied)
}
