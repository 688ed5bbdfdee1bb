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

	"github.com/incrd/incrd/raftnode"
	"github.com/incrd/incrd/resp/internal/wire"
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
		// Clients wait unless every node says loading:0.
		{"Persistence", func(*Server) string { return "loading:0\nrdb_bgsave_in_progress:0\naof_rewrite_in_progress:0\n" }},
		{"Replication", (*Server).replicationInfo},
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
			return wire.Is(arg, strings.ToUpper(section.title)) || wire.Is(arg, "ALL") || wire.Is(arg, "DEFAULT") || wire.Is(arg, "EVERYTHING")
		}) {
			parts = append(parts, "# "+section.title+"\n"+section.lines(c.server))
		}
	}
	c.Text(strings.ReplaceAll(strings.Join(parts, "\n"), "\n", "\r\n"))
}

func (s *Server) serverInfo() string {
	_, port, _ := net.SplitHostPort(s.listener.Addr().String())
	return fmt.Sprintf("redis_version:%s\nincrd_version:%s\nredis_mode:%s\nos:%s\narch_bits:%d\nprocess_id:%d\ntcp_port:%s\nuptime_in_seconds:%d\n",
		redisVersion, s.cfg.Version, s.mode(), runtime.GOOS, strconv.IntSize, os.Getpid(), port, int(time.Since(s.started).Seconds()))
}

func (s *Server) clientsInfo() string {
	return fmt.Sprintf("connected_clients:%d\nblocked_clients:0\nmaxclients:%d\nclient_buffer_bytes:%d\n", s.Clients(), s.cfg.MaxClients, s.budget.Used())
}

func memoryInfo(*Server) string {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}}
	metrics.Read(samples)
	return fmt.Sprintf("used_memory:%d\nmaxmemory:0\nmaxmemory_policy:noeviction\n", samples[0].Value.Uint64())
}

func (s *Server) statsInfo() string {
	stats := s.cfg.Issuer.Stats()
	return fmt.Sprintf("total_connections_received:%d\ntotal_commands_processed:%d\nrejected_connections:%d\nids_issued:%d\nrange_waits:%d\n"+
		"local_keys:%d\nlocal_evictions:%d\nlocal_overflows:%d\n",
		s.accepted.Load(), s.processed.Load(), s.refused.Load(), stats.Issued(), stats.RangeWaits.Load(),
		stats.Local.Keys.Load(), stats.Local.Evictions.Load(), stats.Local.Overflows.Load())
}

func (s *Server) raftInfo() string {
	status := s.cfg.Node.Status()
	return fmt.Sprintf("raft_role:%s\nraft_leader:%s\nraft_term:%d\nraft_voters:%d\nraft_name:%s\nraft_node_id:%s\nraft_cluster_id:%s\n"+
		"raft_commit_index:%d\nraft_applied_index:%d\nraft_leader_changes:%d\nraft_format:%d\nraft_clock_lead_ms:%d\n",
		status.Role, status.Leader, status.Term, status.Voters, status.Name, status.Node, status.Cluster,
		status.Commit, status.Applied, status.LeaderChanges, status.Format, status.ClockLeadMs)
}

// replicationInfo says master on every node, or clients would refuse to write. The other reachable members count as
// replicas, but are not listed, since some clients would send reads to listed replicas.
func (s *Server) replicationInfo() string {
	status, others := s.cfg.Node.Status(), 0
	for _, m := range status.Members {
		others += count(m.ID != status.Node && m.Role != raftnode.RoleUnreachable)
	}
	return fmt.Sprintf("role:master\nconnected_slaves:%d\n", others)
}

// keyspaceInfo lists all keys under database 0, since every key can be used from there.
func (s *Server) keyspaceInfo() string {
	state := s.cfg.Node.Store().State()
	if state.Keys == 0 {
		return ""
	}
	meanTTL := max(state.Deadlines.MeanMs()-s.storeTimeMs(), 0)
	return fmt.Sprintf("db0:keys=%d,expires=%d,avg_ttl=%d\n", state.Keys, state.Deadlines.Count, meanTTL)
}
