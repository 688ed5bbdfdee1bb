//go:build clients

// Package clients tests incrd against real Redis servers and client libraries.
// .ci/install-clients installs them.
package clients

import (
	"os"
	"path/filepath"
	"testing"

	// Its examples are built from the docs, where go mod tidy does not look.
	_ "github.com/gomodule/redigo/redis"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

func TestMain(m *testing.M) {
	defer testcluster.RemoveBuilds()
	m.Run()
}

// installed is where .ci/install-clients puts what is not a system package.
func installed(path string) string {
	dir, _ := os.Getwd() // without it the path is relative, and as good
	return filepath.Join(dir, "../../.tools", path)
}

// redisTools has the prefix of each Redis build's programs.
var redisTools = map[string]string{"system": "", "redis-8": installed("redis-8/bin") + "/"}

// stableCluster has no elections, which would skip numbers.
func stableCluster(t *testing.T, password string) *testcluster.Cluster {
	return testcluster.Start(t, 3, testcluster.Options{Password: password, Flags: []string{"--election-timeout", "2s"}})
}

func withAndWithoutPassword(t *testing.T, test func(t *testing.T, password string)) {
	for name, password := range map[string]string{"open": "", "password": "s3cret and more"} {
		t.Run(name, func(t *testing.T) { test(t, password) })
	}
}
