package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"
)

const clusterSlots = 16384

var errResharding = errors.New("the cluster is moving slots or changing masters, so a scan could miss keys; " +
	"wait until redis-cli --cluster check finds no open slot, then import again")

// readCluster scans every master of the cluster that a node belongs to. A key
// that moves meanwhile could be missed on both sides, so any move is an error.
func (s *redisSource) readCluster(ctx context.Context, first *redis.Client) error {
	err := s.readMasters(ctx, first)
	if err != nil && !errors.Is(err, errResharding) {
		return fmt.Errorf("%w; or import from each master with --one-node", err)
	}
	return err
}

func (s *redisSource) readMasters(ctx context.Context, first *redis.Client) error {
	owners, err := slotOwners(ctx, first)
	if err != nil {
		return err
	}
	masters := slices.Compact(slices.Sorted(maps.Values(owners)))
	for _, step := range []func(context.Context, *redis.Client) error{s.scan, checkNoOpenSlot} {
		for _, addr := range masters {
			if err := visitRedis(ctx, peerConfig(s.config, addr), step); err != nil {
				return err
			}
		}
	}
	after, err := slotOwners(ctx, first)
	if err == nil && !maps.Equal(owners, after) {
		return errResharding
	}
	return err
}

// slotOwners returns the address of each slot's master.
func slotOwners(ctx context.Context, node *redis.Client) (map[int]string, error) {
	ranges, err := node.ClusterSlots(ctx).Result() //nolint:staticcheck // CLUSTER SHARDS needs Redis 7.
	if err != nil {
		return nil, fmt.Errorf("this is one node of a Redis Cluster, and does not name the others: %w; let the URL's user run CLUSTER SLOTS and CLUSTER NODES", err)
	}
	ownHost, _, _ := net.SplitHostPort(node.Options().Addr)
	owners := make(map[int]string)
	for _, r := range ranges {
		if len(r.Nodes) == 0 {
			continue
		}
		// A node that has met no other does not know its own address.
		host, port, _ := net.SplitHostPort(r.Nodes[0].Addr)
		for slot := max(r.Start, 0); slot <= min(r.End, clusterSlots-1); slot++ {
			owners[slot] = net.JoinHostPort(cmp.Or(host, ownHost), port)
		}
	}
	if len(owners) < clusterSlots {
		return nil, fmt.Errorf("only %d of the cluster's %d slots have a master, so keys may be out of reach; repair it with redis-cli --cluster fix",
			len(owners), clusterSlots)
	}
	return owners, nil
}

// checkNoOpenSlot asks a master itself, since no other node hears of a move before its end.
func checkNoOpenSlot(ctx context.Context, master *redis.Client) error {
	nodes, err := master.ClusterNodes(ctx).Result()
	switch {
	case err != nil:
		return fmt.Errorf("%w; let the URL's user run CLUSTER NODES, which tells whether keys are being moved", err)
	case strings.Contains(nodes, "->-") || strings.Contains(nodes, "-<-"):
		return errResharding
	}
	return nil
}

// peerConfig reaches another node with the URL's settings. One that is known only
// by its IP address must have a certificate for the URL's host.
func peerConfig(first *redis.Options, addr string) *redis.Options {
	config := *first
	config.Addr = addr
	if host, _, _ := net.SplitHostPort(addr); config.TLSConfig != nil && net.ParseIP(host) == nil {
		config.TLSConfig = config.TLSConfig.Clone()
		config.TLSConfig.ServerName = host
	}
	return &config
}
