package resp

import (
	"fmt"
	"net"
	"os"
	"runtime"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"time"
)

type infoSection struct {
	title string
	lines func(*Server) string
}

var (
	dataSections = []infoSection{
		{"Server", (*Server).serverInfo},
		{"Clients", (*Server).clientsInfo},
		{"Memory", memoryInfo},
		// Clients wait, or refuse to write, unless every node says these two.
		{"Persistence", func(*Server) string { return "loading:0\nrdb_bgsave_in_progress:0\naof_rewrite_in_progress:0\n" }},
		{"Replication", func(*Server) string { return "role:master\nconnected_slaves:0\n" }},
		{"Stats", (*Server).statsInfo},
		{"Raft", (*Server).raftInfo},
		{"Cluster", func(*Server) string { return "cluster_enabled:0\n" }},
		{"Keyspace", (*Server).keyspaceInfo},
	}
	sentinelSections = []infoSection{
		{"Server", (*Server).serverInfo},
		{"Clients", (*Server).clientsInfo},
		{"Sentinel", func(*Server) string { return "sentinel_masters:1\n" }},
	}
)

func runInfo(c *conn, args [][]byte) {
	sections := dataSections
	if c.server.sentinel {
		sections = sentinelSections
	}
	var parts []string
	for _, section := range sections {
		if len(args) == 1 || slices.ContainsFunc(args[1:], func(arg []byte) bool {
			return is(arg, strings.ToUpper(section.title)) || is(arg, "ALL") || is(arg, "DEFAULT") || is(arg, "EVERYTHING")
		}) {
			parts = append(parts, "# "+section.title+"\n"+section.lines(c.server))
		}
	}
	c.text(strings.ReplaceAll(strings.Join(parts, "\n"), "\n", "\r\n"))
}

func (s *Server) serverInfo() string {
	_, port, _ := net.SplitHostPort(s.listener.Addr().String())
	return fmt.Sprintf("redis_version:%s\nincrd_version:%s\nredis_mode:%s\nos:%s\narch_bits:%d\nprocess_id:%d\ntcp_port:%s\nuptime_in_seconds:%d\n",
		redisVersion, s.cfg.Version, s.mode(), runtime.GOOS, strconv.IntSize, os.Getpid(), port, int(time.Since(s.started).Seconds()))
}

func (s *Server) clientsInfo() string {
	return fmt.Sprintf("connected_clients:%d\nblocked_clients:0\nmaxclients:%d\nclient_buffer_bytes:%d\n", s.Clients(), s.cfg.MaxClients, s.memory.used.Load())
}

func memoryInfo(*Server) string {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(samples)
	return fmt.Sprintf("used_memory:%d\nmaxmemory:0\nmaxmemory_policy:noeviction\n", samples[0].Value.Uint64())
}

func (s *Server) statsInfo() string {
	stats := s.cfg.Issuer.Stats()
	return fmt.Sprintf("total_connections_received:%d\ntotal_commands_processed:%d\nrejected_connections:%d\nids_issued:%d\nrange_waits:%d\n",
		s.accepted.Load(), s.processed.Load(), s.refused.Load(), stats.Issued(), stats.RangeWaits.Load())
}

func (s *Server) raftInfo() string {
	status := s.cfg.Cluster.Status()
	return fmt.Sprintf("raft_role:%s\nraft_leader:%s\nraft_term:%d\nraft_voters:%d\nraft_name:%s\nraft_node_id:%s\nraft_cluster_id:%s\n"+
		"raft_commit_index:%d\nraft_applied_index:%d\nraft_leader_changes:%d\nraft_format:%d\nraft_clock_lead_ms:%d\n",
		status.Role, status.Leader, status.Term, status.Voters, status.Name, status.Node, status.Cluster,
		status.Commit, status.Applied, status.LeaderChanges, status.Format, status.ClockLeadMs)
}

// keyspaceInfo has all three of Redis's fields, or tools skip the line. The store keeps no count of deadlines.
func (s *Server) keyspaceInfo() string {
	if keys := s.cfg.Store.State().Keys; keys > 0 {
		return fmt.Sprintf("db0:keys=%d,expires=0,avg_ttl=0\n", keys)
	}
	return ""
}
