package e2e

import (
	"slices"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// noPeerSecret keeps the test cluster from giving its own to a member with a password.
var noPeerSecret = []string{"--peer-secret-file="}

func TestGuardedClientPortsNeedAGuardedPeerPort(t *testing.T) {
	t.Parallel()
	authority := testcluster.NewAuthority(t)
	cert := authority.Issue()
	for _, flags := range [][]string{
		{"--password", "hunter2"},
		{"--password-file", fileWith(t, "hunter2")},
		{"--tls-cert", cert.CertFile, "--tls-key", cert.KeyFile, "--tls-ca", authority.File},
	} {
		node := testcluster.NewNode(t, "n1", testcluster.Options{Flags: slices.Concat(flags, noPeerSecret)})
		node.Join = []string{node.PeerAddr}
		node.Launch()
		if listens(t, node) {
			t.Fatalf("a node with %v has opened its peer port to all", flags)
		}
		endsRefusing(t, node, "full control", "--peer-secret-file", "--peer-tls")
		isMissing(t, node.Dir)

		node.Join, node.Log = nil, new(testcluster.Log)
		testcluster.MustCLI(t, "init", "--data", node.Dir)
		if node.Launch(); !listens(t, node) {
			t.Fatalf("a node with %v and no peer port does not start: %s", flags, node.Log)
		}
		node.Stop()
	}
}

func TestClusterWithOnlyAPasswordGainsAPeerSecretInOneRestart(t *testing.T) {
	t.Parallel()
	current := testcluster.Incrd(t)
	c := testcluster.Start(t, 3, testcluster.Options{
		Binary: testcluster.Released(t), Password: "secret", Flags: slices.Concat(unhurried.Flags, noPeerSecret),
	})
	expect(t, c.Follower().Client(), "INCR orders", "1")
	for _, node := range c.Nodes {
		node.Stop()
	}
	secret := fileWith(t, "a secret of more than sixteen bytes")
	for _, node := range c.Nodes {
		node.Binary = current
		refusesToStart(t, node, "--peer-secret-file", "restart them all")
		node.Flags = append([]string{"--peer-secret-file", secret}, unhurried.Flags...)
		node.Start()
	}
	awaitVoters(t, c.Nodes...)
	expect(t, c.Follower().Client(), "INCR orders", "2")
	keepsOut(t, c, nil, "has the same --peer-secret-file")
}
