package web

import (
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/issuer"
	"github.com/incrd/incrd/raftnode"
)

// memberWait is how long an overview waits for a member's report. With a longer wait, one silent member would make the
// page consider this node frozen.
const memberWait = 700 * time.Millisecond

// An overview is the reply that the status page polls. In all of the page's replies, a number that may exceed 2^53 is a
// string, since JavaScript would round the number.
type overview struct {
	Cluster string `json:"cluster"`
	// Site is null in a cluster without one.
	Site    *int64 `json:"site"`
	Name    string `json:"name"`
	Version string `json:"version"`
	Leader  string `json:"leader"`
	Term    uint64 `json:"term"`
	Keys    int64  `json:"keys"`
	Format  uint64 `json:"format"`
	// LastChange tells the page when to read counters again. Reading on every poll would make an idle cluster write to
	// the log.
	LastChange uint64 `json:"lastChange,string"`
	// ElapsedMs is when the members were asked, on this node's monotonic clock.
	ElapsedMs int64 `json:"elapsedMs"`
	NowMs     int64 `json:"nowMs"`
	// ClockLeadMs is 0 while the lead is within issuer.LeadTolerance.
	ClockLeadMs int64          `json:"clockLeadMs"`
	Backup      backupSummary  `json:"backup"`
	Unconfirmed []string       `json:"unconfirmed,omitempty"`
	Members     []memberRow    `json:"members"`
	Generators  []generatorRow `json:"generators"`
}

type backupSummary struct {
	// EveryMs is 0 if no member has a schedule. LastMs is 0 if no member knows of a backup.
	EveryMs int64 `json:"everyMs"`
	LastMs  int64 `json:"lastMs"`
	Running bool  `json:"running"`
}

type memberRow struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Client is empty if this node has never reached the member.
	Client       string        `json:"client"`
	Peer         string        `json:"peer"`
	Role         raftnode.Role `json:"role"`
	LastRole     raftnode.Role `json:"lastRole"`
	Voter        bool          `json:"voter"`
	Lag          uint64        `json:"lag"`
	StandbyLagMs int64         `json:"standbyLagMs"`
	SkewMs       int64         `json:"skewMs"`
	Issued       uint64        `json:"issued,string"`
	// Version is empty, and Format is 0, while the member is unreachable.
	Version string `json:"version"`
	Format  uint64 `json:"format"`
}

type generatorRow struct {
	Name    string `json:"name"`
	Layout  string `json:"layout"`
	UnitMs  int64  `json:"unitMs"`
	EpochMs int64  `json:"epochMs"`
	EndMs   int64  `json:"endMs"`
	// Worker is null if the layout has too few workers for the site.
	Worker *int64 `json:"worker,string"`
	Used   bool   `json:"used"`
	// PoolSize is how many worker numbers the generator may lease at this site.
	PoolSize int64 `json:"poolSize"`
}

// readOverview asks every member for a new report, since counts of different ages would make the page's plot jump.
func (b *backend) readOverview() overview {
	now, status, own := b.Node.Now(), b.Node.StatusWithin(memberWait), b.Backups.State()
	o := overview{
		Cluster: status.Cluster, Site: status.Site, Name: status.Name, Version: b.cfg.Version, Leader: status.Leader, Term: status.Term,
		Keys: b.Node.Store().State().Keys, Format: status.Format, LastChange: b.Node.Store().LastChange(),
		ElapsedMs: now.Elapsed.Milliseconds(), NowMs: now.UnixMs,
		Backup: backupSummary(own), Unconfirmed: status.Unconfirmed, Members: []memberRow{},
	}
	if status.ClockLeadMs > issuer.LeadTolerance.Milliseconds() {
		o.ClockLeadMs = status.ClockLeadMs
	}
	for _, m := range status.Members {
		o.Members = append(o.Members, memberRow{
			ID: m.ID, Name: m.Name, Client: m.Client, Peer: m.Peer, Role: m.Role, LastRole: m.LastRole, Voter: m.Voter,
			Lag: m.Lag, StandbyLagMs: m.StandbyLagMs, SkewMs: m.ClockSkewMs, Issued: m.Issued, Version: m.Version, Format: m.Format,
		})
		o.Backup = backupSummary{
			max(o.Backup.EveryMs, m.Backups.EveryMs), max(o.Backup.LastMs, m.Backups.LastMs), o.Backup.Running || m.Backups.Running,
		}
	}
	for _, g := range b.Node.Store().Generators() {
		row := generatorRow{
			Name: showName(g.Name), Layout: g.String(), UnitMs: g.UnitMs, EpochMs: g.EpochMs, EndMs: g.EndMs(),
			Used: g.InUse(now.UnixMs), PoolSize: fsm.LeasableWorkers(&g, b.Node.Store().State().Site),
		}
		if g.Worker >= 0 {
			row.Worker = &g.Worker
		}
		o.Generators = append(o.Generators, row)
	}
	return o
}
