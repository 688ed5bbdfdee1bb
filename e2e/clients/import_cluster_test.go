//go:build clients

package clients

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// redisCluster starts three masters and a replica of the first. Each has the
// user reader, who lacks INFO.
func redisCluster(t *testing.T, server string) []*redis.Client {
	t.Helper()
	var nodes []*redis.Client
	firstBus := ""
	for i, slots := range [][2]int{{0, 4999}, {5000, 9999}, {10000, 16383}, {}} {
		bus := portOf(testcluster.FreeAddr(t))
		addr, _ := testcluster.Redis(t, server, "--cluster-enabled", "yes", "--cluster-port", bus)
		node := redis.NewClient(&redis.Options{Addr: addr})
		t.Cleanup(func() { _ = node.Close() })
		nodes = append(nodes, node)
		must(t, node.ACLSetUser(t.Context(), "reader", "on", ">s3cret", "~*", "+scan", "+getrange", "+pttl", "+cluster|slots", "+cluster|nodes").Err())
		if slots[1] > 0 {
			must(t, node.Do(t.Context(), "CLUSTER", "ADDSLOTSRANGE", slots[0], slots[1]).Err())
		}
		if i == 0 {
			firstBus = bus
		} else {
			must(t, node.Do(t.Context(), "CLUSTER", "MEET", "127.0.0.1", portOf(nodes[0].Options().Addr), firstBus).Err())
		}
	}
	for _, node := range nodes {
		testcluster.Eventually(t, "the cluster to form", func() error {
			if info := node.ClusterInfo(t.Context()).Val(); !strings.Contains(info, "cluster_state:ok") {
				return errors.New(info)
			}
			return nil
		})
	}
	must(t, nodes[3].ClusterReplicate(t.Context(), nodes[0].ClusterMyID(t.Context()).Val()).Err())
	return nodes
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestImportFromRedisCluster(t *testing.T) {
	t.Parallel()
	for build, prefix := range redisTools {
		t.Run(build, func(t *testing.T) {
			t.Parallel()
			nodes := redisCluster(t, prefix+"redis-server")
			cluster := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{nodes[0].Options().Addr}})
			t.Cleanup(func() { _ = cluster.Close() })
			next := map[string]int64{}
			for i := range int64(20) {
				key := fmt.Sprint("order:", i)
				must(t, cluster.Set(t.Context(), key, 100+i, 0).Err())
				next[key] = 101 + i
			}
			url := func(node *redis.Client) string { return "redis://reader:s3cret@" + node.Options().Addr }

			for _, node := range []*redis.Client{nodes[1], nodes[3]} {
				to := newImportTarget(t)
				to.mustImport(url(node), "--match", "order:*").warnsOf()
				to.hasOnly(next)
			}

			to := newImportTarget(t)
			must(t, nodes[2].Do(t.Context(), "CLUSTER", "SETSLOT", 16383, "MIGRATING", nodes[0].ClusterMyID(t.Context()).Val()).Err())
			to.refuses("is moving slots", url(nodes[1]))
			must(t, nodes[2].Do(t.Context(), "CLUSTER", "SETSLOT", 16383, "STABLE").Err())

			must(t, nodes[1].ACLSetUser(t.Context(), "reader", "-cluster").Err())
			to.refuses("one node of a Redis Cluster", url(nodes[1]))

			newImportTarget(t).mustImport(url(nodes[1]), "--one-node").warnsOf("one node of a Redis Cluster")

			_ = nodes[2].ShutdownNoSave(t.Context()) // It hangs up instead of answering.
			to.refuses(nodes[2].Options().Addr, url(nodes[0]))
		})
	}
}
