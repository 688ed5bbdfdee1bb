package fsm

import (
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/snowflake"
)

// Clusters with different sites never issue the same ID, because each keeps two invariants by itself:
//
//   - A counter never stands below its rule's share, and issues nothing beyond it. A missing counter starts at the
//     share's origin, a counter that gets another rule is lifted there, and no command sets, lowers or raises a counter
//     out of the share. So even a caller that reads a value and counts on from it stays within the share.
//   - Generators and pools use only the site's workers.
//
// A cluster takes its site once, at its founding or later, and a restore keeps the site.

// siteMarginMs is how long ago a cluster that takes a site must have last used another site's worker. That site may
// begin to use the worker at once, by a clock that is a little behind.
const siteMarginMs = 60_000

func (t *txn) site(*op.Op) op.Result { return op.Number(t.state.Site.Number()) }

// checkShare refuses to give a counter a value outside its share.
func (c *counter) checkShare(value int64) op.Result {
	share := c.rule.Share()
	switch {
	case share.Has(value):
		return success
	case c.rule.Foreign():
		return refusal(op.OtherSite, "%s is issued by site %s alone, and this is site %s; ask that site", op.Quote(c.key), c.rule.Site, c.rule.Home())
	default:
		return refusal(op.OtherSite, "%d is outside this site's share of %s, which is %d to %d; give the last ID within that share, "+
			"or give the key to one site: SEQ.RULE SET %[2]s SITE <n>", value, op.Quote(c.key), max(share.Origin, 0)+1, share.Last)
	}
}

// refusePastShare is refusePastEnd for a counter that its site limits.
func (c *counter) refusePastShare() op.Result {
	switch share := c.rule.Share(); {
	case c.rule.Foreign():
		return c.checkShare(c.value)
	case c.rule.Max <= share.Origin:
		return refusal(op.OtherSite, "%[1]s has a MAX of %[2]d, and site %[3]s counts from %[4]d; raise the MAX, "+
			"or give the key to one site: SEQ.RULE SET %[1]s SITE <n>", op.Quote(c.key), c.rule.Max, c.rule.Home(), share.Origin+1)
	default:
		return refusal(op.Exhausted, "%s would pass %d, the last number of site %s; use a new key, or check its START",
			op.Quote(c.key), share.Last, c.rule.Home())
	}
}

func (c *counter) refuseBareNumber() op.Result {
	return refusal(op.WrongCommand, "%[1]s has a {site} FORMAT, so every site has the same numbers; take its IDs with SEQ.NEXT %[1]s", op.Quote(c.key))
}

// lowestUsed is the lowest site in whose share a counter has given out an ID, or site.None if it has given out none.
func (rec *record) lowestUsed() site.Site {
	if rec.lowestShare == site.None && rec.has(flagIssued) {
		return site.Numbered(0) // it has issued before data format 3
	}
	return rec.lowestShare
}

// noteUse remembers that a counter gives out an ID, for the day when the sites divide its numbers anew. The caller sets
// any flagIssued afterwards.
func (t *txn) noteUse(c *counter, id int64) {
	owner := site.Owning(min(id, site.Count*site.ShareSize-1))
	if lowest := c.lowestUsed(); t.format >= dataformat.V3 && (lowest == site.None || owner < lowest) {
		c.lowestShare = owner
	}
}

// checkSiteMove refuses a move after which another site could repeat a counter's IDs, or this site another's.
func checkSiteMove(m rule.Move, c *counter) op.Result {
	home, lowest := m.To.Home(), c.lowestUsed()
	issued := lowest != site.None && !m.From.Tally()
	switch {
	case m.TakesSite() && m.To.Shared() && (!m.To.Share().Has(max(c.value, m.To.Origin())) || issued && lowest != home):
		return refusal(op.UnsafeChange, "%[1]s has used numbers outside the share of site %[2]s, which another site would repeat; "+
			"a cluster that has counted from 1 can be site 0, or first keep the key to this site: SEQ.RULE SET %[1]s SITE %[2]s", op.Quote(c.key), home)
	case issued && m.Redivides() && !m.To.Strict:
		return refusal(op.UnsafeChange, "%s has issued IDs, and under SITE %s one site could count through another's; "+
			"name CREATE strict with the new SITE at every site, and then raise each key to its last ID where it is to go on", op.Quote(c.key), m.To.Site)
	}
	return success
}

// needsSiteFit reports whether fitSite may change a counter.
func needsSiteFit(m rule.Move) bool { return m.TakesOver() || m.EntersShare() }

// fitSite lifts a counter into its share. A counter that another site has issued meanwhile waits for a raise, and
// keeps its FORMAT as if it had issued here.
func (t *txn) fitSite(c *counter, m rule.Move) {
	if m.TakesOver() {
		c.held, c.flags = true, c.flags|flagIssued
		c.disownBefore(c.period)
	}
	if m.EntersShare() { // the cluster before a restore may have made this move, and used the start of the share
		c.value = max(c.value, codec.AddSaturating(max(m.To.Share().Origin, 0), t.state.restore.skipped))
	}
}

// mayComeFromAnotherSite reports whether a counter's rule is one that a takeover leaves. The store cannot know of a key
// that was missing here then, so it takes any such key to have been issued elsewhere, up to its first raise.
func (c *counter) mayComeFromAnotherSite() bool {
	return c.rule.Strict && c.rule.Home() != site.None && c.rule.Site == rule.SiteChoice(c.rule.Home())
}

// checkSiteWorker refuses a generator's own worker unless the site has it.
func checkSiteWorker(g *op.Generator, home site.Site) op.Result {
	switch own := home.Worker(g.MaxWorker()); {
	case home == site.None:
	case own < 0:
		return refusal(op.OtherSite, "the layout of %s has workers only for the sites up to %d, and this is site %s; use a layout with more bits of worker",
			op.Quote(g.Name), g.MaxWorker(), home)
	case !home.HasWorker(g.Worker, g.MaxWorker()):
		return refusal(op.OtherSite, "WORKER %d of %s is another site's; leave WORKER out, or give this site's own, %d", g.Worker, op.Quote(g.Name), own)
	}
	return success
}

// leases reports whether a generator's pool may lease a worker at this site.
func (t *txn) leases(g *op.Generator, worker int64) bool {
	return g.Pool.Has(worker) && t.state.Site.MayLease(worker, g.MaxWorker())
}

// LeasableWorkers counts the workers that a generator's pool may lease at a site.
func LeasableWorkers(g *op.Generator, home site.Site) int64 {
	if home == site.None {
		return g.Pool.Count
	}
	below := func(end int64) int64 { return (max(end, 0) + site.Count - 1 - home.Number()) / site.Count }
	return max(below(min(g.Pool.Last(), g.MaxWorker()-site.Count)+1)-below(g.Pool.First), 0)
}

func refuseForeignPool(g *op.Generator, home site.Site) op.Result {
	return refusal(op.OtherSite, "the POOL of %s has no worker for site %s, which leases those with worker %% 16 == %[2]s, "+
		"except the layout's 16 highest; widen the POOL", op.Quote(g.Name), home)
}

// checkMayTakeSite refuses a second site, and a floor that would put every new key in another's share.
func (t *txn) checkMayTakeSite(home site.Site) op.Result {
	switch {
	case t.state.Site != site.None:
		return refusal(op.UnsafeChange, "this cluster is site %s for good, since its IDs lie in that share; found another cluster for site %s", t.state.Site, home)
	case !home.Share().Has(max(t.state.floor, home.Share().Origin)):
		return refuseFloor(t.state.floor, home)
	}
	return t.checkWorkersAtRest(home)
}

func refuseFloor(floor int64, home site.Site) op.Result {
	return refusal(op.OtherSite, "a floor of %d lies beyond the share of site %s, which ends at %d; give SEQ.FLOOR a lower one", floor, home, home.Share().Last)
}

// checkWorkersAtRest refuses a site while the cluster uses another site's workers. A Snowflake shows its time, so those
// of the past cannot come again, and need not bar the cluster from a site for ever.
func (t *txn) checkWorkersAtRest(home site.Site) op.Result {
	for _, g := range t.catalog.Generators() {
		if g.Worker != g.MaxWorker() && !home.HasWorker(g.Worker, g.MaxWorker()) {
			return refusal(op.UnsafeChange, "the generator %s has WORKER %d, which would be another site's; first repeat its SNOWFLAKE.CREATE with WORKER %d",
				op.Quote(g.Name), g.Worker, max(home.Worker(g.MaxWorker()), 0))
		}
	}
	worker, untilMs, complete := t.latestForeignUse(home)
	switch {
	case !complete:
		return tooManyScans
	case untilMs+siteMarginMs > t.nowMs:
		return refusal(op.UnsafeChange, "this cluster has made Snowflakes with worker %d, which would be another site's; "+
			"stop taking those, and the holders of leased workers, and try again after %s", worker, snowflake.FormatTime(untilMs+siteMarginMs))
	}
	return success
}

// latestForeignUse finds the worker that the cluster has used last, among those that would be another site's. complete
// is false if the entry's budget has run out.
func (t *txn) latestForeignUse(home site.Site) (worker, untilMs int64, complete bool) {
	untilMs = -siteMarginMs
	note := func(g snowflake.Generator, ms int64) {
		if ms > untilMs {
			worker, untilMs = g.Worker, ms
		}
	}
	for _, g := range t.positionedSettings() {
		if !home.HasWorker(g.Worker, g.MaxWorker()) {
			note(g, g.TimeAt(t.position(g).value)+g.UnitMs)
		}
	}
	t.rows.Scan(workerTable, "", func(row, data []byte) bool {
		if g := op.DecodeSettings(string(row[len(workerTable):])); !home.MayLease(g.Worker, g.MaxWorker()) {
			note(g, decodeWorker(data).untilMs)
		}
		return t.mayLookAtRules(1)
	})
	for _, g := range t.catalog.Generators() {
		if g.Leased { // the cluster before a restore may have leased any worker of the pool
			note(withWorker(g.Generator, g.Pool.First), t.windowFloorMs())
		}
	}
	return worker, untilMs, t.mayLookAtRules(0)
}

// takeSite gives the cluster a site, and each generator that site's worker. The rules are left to the caller.
func (t *txn) takeSite(home site.Site) {
	t.state.Site = home
	t.catalog.update(func() { t.catalog.rules.TakeSite(home) })
	t.shortlist.reviewAll()
	for _, g := range t.catalog.Generators() {
		old := g.Generator
		if home.HasWorker(g.Worker, g.MaxWorker()) {
			continue
		}
		// A layout with too few workers gets a negative one, and can then only decode.
		if g.Worker = home.Worker(g.MaxWorker()); g.Worker >= 0 {
			t.passWindows(g.Generator, t.worker(g.Generator).untilMs)
			if first, ok := t.positionAbove(old, g.Generator); ok && g.Issued {
				t.goOnFrom(g.Generator, first)
			}
		}
		t.saveGenerator(g)
	}
}
