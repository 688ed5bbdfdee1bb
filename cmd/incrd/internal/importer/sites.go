package importer

import (
	"fmt"

	"github.com/incrd/incrd/cmd/incrd/internal/importer/schema"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/fsm/site"
)

// At a site, a source may hold the IDs of other sites too, and only this site's own say how far it has come. So a value
// is one of three kinds:
//
//   - This site's own is imported as in any cluster.
//   - A value that would pull the key into another site's numbers is a doubt.
//   - Any other value, such as one from a lower share, is harmless but proves nothing. That is enough for a site whose
//     own counters are right, and a doubt after a restore, when they may be behind.

// home is the site of the cluster that the plan is for.
func (p *plan) home() site.Site { return p.rules.home }

// leavesToItsSite reports whether another site alone issues a key, and counts such a key.
func (p *plan) leavesToItsSite(key string) bool {
	if p.home() == site.None || !p.ruleOf(key).ids.Foreign() {
		return false
	}
	p.found++
	p.foreign[key] = true
	return true
}

// ShareEnd and Ceiling tell the readers of SQL which rows are this site's.
func (s *sqlSource) ShareEnd() int64 { return s.plan.home().Share().Last }

func (s *sqlSource) Ceiling(name schema.Name) int64 {
	if r := s.plan.ruleOf(name.Key()); r.ids.Shared() {
		return r.ids.Share().Last
	}
	return site.Everything.Last
}

// preferRows replaces a position in a higher share with the highest row in this site's. One row of a higher site is
// enough to lift an auto-increment there. A table without rows may have been emptied, and so shows nothing.
func (s *sqlSource) preferRows(q *schema.Sequence, c *counter) {
	c.fromRows = len(q.Fills) > 0 && !q.RowsUnread
	if c.value > s.Ceiling(q.Name) && c.fromRows && (q.HighestRow > 0 || q.RowsAbove) {
		c.value = q.HighestRow
		s.plan.warnf("%q stands above the share of site %s, so the highest row within that share counts; the IDs of deleted rows above it can come again",
			c.key, s.plan.home())
	}
}

// fitsSite reports whether a counter is to be imported, and sets its evidence. It raises a doubt about a counter that
// cannot be right here. The counter has no margin yet.
func (p *plan) fitsSite(c *counter) bool {
	if p.home() == site.None && c.exportedBy() == site.None {
		return true
	}
	if p.leavesToItsSite(c.key) {
		return false
	}
	r := p.ruleOf(c.key)
	if p.doubtExportOfSite(c, r) || p.doubtShare(c, r) {
		return false
	}
	c.evidence = p.evidenceOf(c, r)
	return true
}

// exportedBy is the site whose export has the counter, or None.
func (c *counter) exportedBy() site.Site {
	if c.note == nil || c.note.siteRule == nil {
		return site.None
	}
	return c.note.siteRule.Home()
}

const compareNumbersOnly = "import only the first three columns"

// doubtExportOfSite raises a doubt, and reports true, if a counter from a site's export belongs to that site alone.
func (p *plan) doubtExportOfSite(c *counter, r *keyRule) bool {
	from := c.exportedBy()
	if from == site.None {
		return false
	}
	switch source := c.note.siteRule; {
	case source.Foreign():
		p.doubt(c.key, "was exported by site %s, which leaves it to site %s, so its value may be behind; "+
			"if no other site has issued it since, "+compareNumbersOnly, from, source.Site)
	case from == p.home():
		return false
	case source.ShowsSite():
		p.doubt(c.key, "has a {site} FORMAT, and its value counts only the IDs of site %s, which this cluster is not; import the export at that site", from)
	case source.Shared() && !r.ids.Shared() && from.Number() > 0:
		p.doubt(c.key, "counts in the share of site %[1]s, and would go on there, although this cluster is not that site; "+
			"import the export into a cluster made with incrd init --site %[1]s, or, if that site has stopped for good, "+compareNumbersOnly, from)
	case r.countsAtEverySite() && c.stride.increment > 1 && r.ids.Increment == 1:
		p.doubt(c.key, "has %v at site %s, and with SITE any the same stride here would give the same IDs; "+
			"give the key this site's own INCREMENT and OFFSET with SEQ.RULE SET", c.stride, from)
	default:
		return false
	}
	return true
}

// doubtShare raises a doubt, and reports true, if a shared key's column or value does not fit this site's share.
func (p *plan) doubtShare(c *counter, r *keyRule) bool {
	const oneSite = "give the key to one site with SEQ.RULE SET %s SITE <n>"
	switch share := r.ids.Share(); {
	case !r.ids.Shared():
		return false
	case c.max != 0 && c.max <= share.Origin:
		p.doubt(c.key, "fills a column that ends at %d, and site %s counts from %d; widen the column to BIGINT, or "+oneSite,
			c.max, p.home(), share.Origin+1, shellWord(p.prefix+c.key))
	case c.value > share.Last:
		p.doubt(c.key, "is at %d, above the share of site %s, which says nothing of how far this site has come; "+
			"import its highest ID from %d to %d, or 0 if it has none, as --query can select it, or "+oneSite,
			c.value, p.home(), max(share.Origin, 0)+1, share.Last, shellWord(p.prefix+c.key))
	default:
		return false
	}
	return true
}

// countsAtEverySite reports whether the rule has SITE any, and nothing but a stride keeps the sites apart.
func (r *keyRule) countsAtEverySite() bool {
	return r.ids.Home() != site.None && r.ids.Site == rule.AnySite && !r.tally && !r.ids.ShowsSite()
}

// checkMargin refuses a margin that uses up a key's share.
func (p *plan) checkMargin(c counter) error {
	if p.home() == site.None || p.marginOf(c) == 0 {
		return nil
	}
	if r := p.ruleOf(c.key); r.ids.Shared() && c.value+p.marginOf(c) >= r.ids.Share().Last {
		return fmt.Errorf("%q is at %d, and a margin of %d leaves it no ID in the share of site %s, which ends at %d; use a smaller --margin",
			c.key, c.value, p.margin, p.home(), r.ids.Share().Last)
	}
	return nil
}

// An evidence is what a counter says of the IDs that this site has issued. A lower one says more.
type evidence uint8

const (
	// ownLastID is also the evidence of every counter that no site bears on.
	ownLastID evidence = iota
	// noOwnID means that the source would show this site's IDs, and has none.
	noOwnID
	// otherSitesID says nothing.
	otherSitesID
)

func (p *plan) evidenceOf(c *counter, r *keyRule) evidence {
	from := c.exportedBy()
	switch {
	case from != site.None && from != p.home() && (r.ids.Shared() || r.countsAtEverySite()):
		return otherSitesID
	case r.ids.Share().Has(c.value):
		return ownLastID
	case c.fromRows, c.value == 0 && c.origin == "" && c.note == nil: // A user gives 0 for a key that has had no ID.
		return noOwnID
	}
	return otherSitesID
}

// doubtAfterRestore raises a doubt, and reports true, if a key may be behind this site's last ID and its source cannot
// tell. The raise would release a held key as it is, and the check would pass a key that has not jumped far enough. The
// floor is the only sign of a restore that a key which has jumped shows.
func (s *server) doubtAfterRestore(st *keyStatus, p *plan) bool {
	const remedy = "import the last ID that site %s has issued, from the key's column or with --query"
	switch name := st.key[len(p.prefix):]; {
	case st.evidence == otherSitesID && (st.hold != notHeld || s.floor > 0):
		p.doubt(name, "may be behind its last ID, since this cluster has a restore's floor or hold, and the source's %d is not one of this site's IDs; "+
			remedy+", or 0 if it has issued none", st.value-p.marginOf(st.counter), p.home())
	case st.evidence == noOwnID && st.hold == held && st.current > st.rule.ids.Origin():
		p.doubt(name, "is held at %d, and the source has none of this site's IDs, so it may lack the latest too; "+remedy, st.current, p.home())
	default:
		return false
	}
	return true
}
