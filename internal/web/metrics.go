package web

import (
	"math"
	"net/http"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/internal/issuer"
	"github.com/incrd/incrd/internal/issuer/cache"
	"github.com/incrd/incrd/raftnode"
)

const maxScrapes = 8

func newCommitHistogram() prometheus.Histogram {
	return prometheus.NewHistogram(prometheus.HistogramOpts{
		Name: "incrd_commit_seconds", Help: "Time that this node, as leader, took to commit a log entry.",
		Buckets: []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5},
	})
}

// ObserveCommit records how long a commit took.
func (s *Server) ObserveCommit(d time.Duration) { s.commits.Observe(d.Seconds()) }

// CountClients gives the metrics a way to count the RESP connections.
func (s *Server) CountClients(count func() int) { s.clients.Store(&count) }

func (b *backend) metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(
		b.commits, nodeCollector{b}, tokenCollector{b.Issuer},
		collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
	)
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes})
}

// A nodeCollector reads only the node's memory, so a scrape needs no leader and writes nothing. The set of series is
// fixed: no label contains a key.
type nodeCollector struct{ *backend }

func (c nodeCollector) Describe(out chan<- *prometheus.Desc) { prometheus.DescribeByCollect(c, out) }

func (c nodeCollector) Collect(out chan<- prometheus.Metric) {
	counter := func(name, help string, value uint64, labels prometheus.Labels) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), prometheus.CounterValue, float64(value))
	}
	gauge := func(name, help string, value float64) {
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, nil), prometheus.GaugeValue, value)
	}
	status, stats := c.Node.Status(), c.Issuer.Stats()
	members, forecast := summariseMembers(&status), stats.Forecast()

	for kind, n := range map[string]uint64{"counter": stats.Counters.Load(), "snowflake": stats.Snowflakes.Load(), "uuid": stats.UUIDs.Load()} {
		counter("incrd_ids_issued_total", "IDs given to this node's own clients. The kind counter includes the increments of tallies.", n, prometheus.Labels{"kind": kind})
	}
	for cause, n := range map[string]uint64{"loading": stats.Loading.Load(), "unknown": stats.Unknown.Load()} {
		counter("incrd_request_failures_total", "Requests that no leader answered.", n, prometheus.Labels{"error": cause})
	}
	for cause, n := range stats.Refusals.Counts() {
		counter("incrd_refusals_total", "Commands that were answered with REFUSED.", n, prometheus.Labels{"kind": cause.String()})
	}
	for protocol, times := range map[string]*issuer.RequestTimes{"resp": &stats.RESPTimes, "http": &stats.HTTPTimes} {
		desc := prometheus.NewDesc("incrd_request_seconds", "Time that this node took to get the results of a pipeline or an HTTP request.",
			nil, prometheus.Labels{"protocol": protocol})
		count, seconds, atMost := times.Read()
		out <- prometheus.MustNewConstHistogram(desc, count, seconds, atMost)
	}
	counter("incrd_range_waits_total", "Pipelines that this node, as leader, could not answer from its ranges.", stats.RangeWaits.Load(), nil)
	counter("incrd_cache_overflows_total", "Times that a key found this leader's cache full of others in use.", stats.CacheOverflows.Load(), nil)
	counter("incrd_local_evictions_total", "Idle local keys that gave up their ranges on this node for other keys.", stats.Local.Evictions.Load(), nil)
	counter("incrd_local_overflows_total", "Times that a local key found this node's places taken by others in use.", stats.Local.Overflows.Load(), nil)
	counter("incrd_leader_changes_total", "Terms in which this node has seen a leader.", status.LeaderChanges, nil)

	gauge("incrd_is_leader", "1 if this node leads.", oneIf(status.Role == raftnode.RoleLeader))
	gauge("incrd_has_leader", "1 if this node knows a leader.", oneIf(status.Leader != ""))
	gauge("incrd_raft_term", "The Raft term.", float64(status.Term))
	gauge("incrd_raft_voters", "Members that vote.", float64(status.Voters))
	gauge("incrd_raft_voters_reachable", "Voters that answer this node, itself included.", members.votersReachable)
	gauge("incrd_raft_standbys", "Members that have the log and never vote.", members.standbys)
	gauge("incrd_raft_standbys_reachable", "Standbys that answer this node, itself included.", members.standbysReachable)
	gauge("incrd_standby_lag_seconds", "How long ago the slowest standby is last known to have had every commit.", members.standbyLagSeconds)
	gauge("incrd_clock_skew_seconds", "How far this node's clock is ahead of the majority's.", float64(status.ClockSkewMs)/1000)
	gauge("incrd_clock_lead_seconds", "How far the store's time is ahead of the majority's.", float64(status.ClockLeadMs)/1000)
	gauge("incrd_key_exhaustion_seconds", "Time until the first counter runs out at its recent rate; 0 if one has; +Inf on followers.", forecast.SecondsLeft())
	gauge("incrd_key_nearly_spent", "1 if this node leads, and a counter has at most a tenth of its IDs left.",
		oneIf(slices.ContainsFunc(forecast.Nearest, func(n cache.Nearing) bool { return n.NearlySpent })))
	gauge("incrd_key_forecast_incomplete", "1 if this node leads, and has yet to read all counters or to measure their rates.",
		oneIf(status.Role == raftnode.RoleLeader && (!forecast.AllRead || !forecast.RatesKnown)))
	gauge("incrd_generator_exhaustion_seconds", "Time until the first generator that has issued or leased a worker runs out; 0 for 30 days after that.", c.generatorExhaustion())
	gauge("incrd_connected_clients", "Open connections on the Redis port.", float64((*c.clients.Load())()))
	gauge("incrd_http_connections", "Open connections on the HTTP port.", float64(c.conns.count()))
	gauge("incrd_local_keys", "Local keys of which this node keeps ranges.", float64(stats.Local.Keys.Load()))
	gauge("incrd_cache_keys", "Counters in this node's cache; 0 on followers.", float64(forecast.Keys))
	gauge("incrd_cache_keys_limit", "The most counters that this node's memory allows in its cache.", float64(stats.CacheLimit.Load()))
	gauge("incrd_keys", "Counters in this node's copy of the store.", float64(c.Node.Store().State().Keys))
	gauge("incrd_keys_limit", "This node's --max-keys.", float64(c.Node.Room().MaxKeys))

	disk, full := c.Node.Disk(), c.Node.Full()
	gauge("incrd_disk_free_bytes", "Free space on the disk of this node's data folder.", float64(disk.FreeBytes))
	gauge("incrd_store_bytes", "Size of this node's copy of the store.", float64(disk.StoreBytes))
	gauge("incrd_store_limit_bytes", "Size of the store that this node's disk has room for.", float64(disk.MaxStoreBytes))
	gauge("incrd_disk_short", "1 if this node's disk has no room for a larger store.", oneIf(disk.Short))
	for cause, reached := range map[string]bool{"keys": full.Keys, "disk": full.Disk} {
		desc := prometheus.NewDesc("incrd_store_full", "1 if the store may not grow.", nil, prometheus.Labels{"cause": cause})
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, oneIf(reached))
	}

	backups := c.Backups.State()
	gauge("incrd_backup_interval_seconds", "Time between scheduled backups; 0 if this node has no schedule.", float64(backups.EveryMs)/1000)
	gauge("incrd_backup_last_success_timestamp_seconds", "When the cluster's last verified backup was begun; 0 if this node knows of none.",
		float64(backups.LastMs)/1000)
	counter("incrd_backup_failures_total", "This node's failed attempts at a scheduled backup.", c.Backups.Failures(), nil)

	build := prometheus.NewDesc("incrd_build_info", "Always 1.", nil, prometheus.Labels{"version": c.cfg.Version})
	out <- prometheus.MustNewConstMetric(build, prometheus.GaugeValue, 1)
}

func oneIf(condition bool) float64 { return float64(codec.Bit(condition)) }

type memberSummary struct{ votersReachable, standbys, standbysReachable, standbyLagSeconds float64 }

func summariseMembers(status *raftnode.Status) (s memberSummary) {
	for _, m := range status.Members {
		reachable := m.ID == status.Node || m.Role != raftnode.RoleUnreachable
		s.votersReachable += oneIf(m.Voter && reachable)
		s.standbys += oneIf(m.Standby)
		s.standbysReachable += oneIf(m.Standby && reachable)
		s.standbyLagSeconds = max(s.standbyLagSeconds, float64(m.StandbyLagMs)/1000)
	}
	return s
}

func (c nodeCollector) generatorExhaustion() float64 {
	seconds, nowMs := math.Inf(1), c.Node.Now().UnixMs
	for _, g := range c.Node.Store().Generators() {
		if g.InUse(nowMs) {
			seconds = min(seconds, float64(max(g.EndMs()-nowMs, 0))/1000)
		}
	}
	return seconds
}
