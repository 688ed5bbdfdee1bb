package rule

import (
	"errors"
	"slices"
	"strings"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/site"
)

// Every rule knows its cluster's site, so whoever has the rule knows which numbers its keys may have here: the store,
// the leader's cache, and a node that serves a local key. A cluster without a site ignores the option SITE.

// A SiteChoice is the option SITE: OwnShare, AnySite, or the site.Site that alone issues.
type SiteChoice int64

// The choices that name no site. The numbers are part of the store's format.
const (
	OwnShare SiteChoice = 0
	AnySite  SiteChoice = -1
)

func parseSiteChoice(text string) (SiteChoice, error) {
	switch only, err := site.Parse(text); {
	case strings.EqualFold(text, "own"):
		return OwnShare, nil
	case strings.EqualFold(text, "any"):
		return AnySite, nil
	case err != nil:
		return 0, errors.New("SITE must be own, any, or the number of a site from 0 to 15")
	default:
		return SiteChoice(only), nil
	}
}

func (c SiteChoice) String() string {
	switch c {
	case OwnShare:
		return "own"
	case AnySite:
		return "any"
	default:
		return site.Site(c).String()
	}
}

// Home is the site of the rule's cluster.
func (r *Rule) Home() site.Site { return r.home }

// Shared reports whether each site counts the rule's keys in a share of its own.
func (r *Rule) Shared() bool {
	return r.home != site.None && r.Site == OwnShare && !r.tally && !r.ShowsSite()
}

// Foreign reports whether only another site issues the rule's keys.
func (r *Rule) Foreign() bool {
	return r.home != site.None && r.Site > 0 && site.Site(r.Site) != r.home && !r.tally
}

// ShowsSite reports whether the FORMAT has a {site}. Every site then counts from 1, and only the text is unique.
func (r *Rule) ShowsSite() bool { return r.formatWithSite != "" }

// Share is the values that the rule's keys may have in this cluster, whatever the START and the MAX.
func (r *Rule) Share() site.Share {
	switch {
	case r.Shared():
		return r.home.Share()
	case r.Foreign():
		return site.Nothing
	default:
		return site.Everything
	}
}

// checkSite refuses to share keys whose numbers people read. A share would give them 15 digits and a gap, and a {code}
// of one site's number could be that of another's.
func (r *Rule) checkSite() error {
	if r.Shared() && (r.Mode == Gapless || r.Format != "") {
		return errors.New("in a cluster with a site, a gapless or formatted key needs {site} in its FORMAT, so that each site counts by itself, " +
			"or SITE n, so that only site n issues it")
	}
	return nil
}

// defaults has the default rule of each site.Site, other than that of None.
var defaults = func() (all [site.Count + 1]Rule) {
	for i := range all {
		all[i] = Default
		all[i].home = site.Site(i)
	}
	return all
}()

// DefaultAt returns the rule of the keys that match no pattern at a site.
func DefaultAt(home site.Site) *Rule {
	if home == site.None {
		return &Default
	}
	return &defaults[home]
}

// IsDefault reports whether the rule stands for the lack of one.
func (r *Rule) IsDefault() bool { return r == DefaultAt(r.home) }

// TakesOver reports whether this site begins to count on from numbers that only another site knows: those of a key that
// was that site's alone, or that every site has counted from 1.
func (m Move) TakesOver() bool {
	leavesAny := m.From.home != site.None && m.From.Site == AnySite && m.To.Site != AnySite && !m.From.tally && !m.To.tally
	return !m.To.Foreign() && (m.From.Foreign() || leavesAny && !m.To.ShowsSite() && m.To.Share().Has(1))
}

// Redivides reports whether the sites will divide the key's numbers in another way, and still keep them apart.
func (m Move) Redivides() bool {
	if m.TakesSite() {
		return m.To.Foreign()
	}
	return m.From.Share() != m.To.Share() && m.To.Site != AnySite && !m.To.tally
}

// EntersShare reports whether the key may stand below the numbers that it has from now on. Site 0 has all low numbers.
func (m Move) EntersShare() bool { return m.To.Shared() && !m.From.Shared() && !m.To.Share().Has(0) }

// TakesSite reports whether the move is that of a cluster which takes a site.
func (m Move) TakesSite() bool { return m.From.home != m.To.home }

// unsafeTakeover finds a move after which this site would repeat another site's IDs. This site cannot know how far that
// site's keys have come, or even their names, so each must wait for a raise. CREATE strict does that for the keys that
// are missing here, and the store holds the others.
func (p *Planner) unsafeTakeover(change *Change) (Move, error) {
	takeovers := slices.DeleteFunc(slices.Clone(change.Moves), func(m Move) bool { return !m.TakesOver() })
	slices.SortFunc(takeovers, compareMoves)
	for _, m := range takeovers {
		switch {
		case m.From.Template.Coded() && !m.From.ShowsSite() && m.From.secret == p.DefaultSecret():
			// Each cluster derives its own, and even higher numbers give some of the same codes under another secret.
			return m, refuse(op.UnsafeChange, "another site may have issued codes of the rule %s under a SECRET that this site does not have, "+
				"so codes could repeat; leave these keys to that site, or use a new key with {site} in its FORMAT", op.Quote(m.From.Pattern))
		case m.Reformats():
			return m, refuse(op.UnsafeChange, "another site may have issued keys of the rule %s, whose serials or codes could come again in another form; "+
				"keep their FORMAT, its options and its SECRET while you change their SITE", op.Quote(m.From.Pattern))
		}
		if !m.To.Strict {
			return m, refuse(op.UnsafeChange, "under SITE %s, another site may have issued keys of the rule %s, and this site would repeat their IDs; "+
				"name CREATE strict with the new SITE, and then raise each key here to its last ID", m.From.Site, op.Quote(m.From.Pattern))
		}
	}
	return Move{}, nil
}

// compareMoves gives moves an order that is the same on every replica.
func compareMoves(a, b Move) int {
	return slices.Compare([]string{a.From.Pattern, a.To.Pattern}, []string{b.From.Pattern, b.To.Pattern})
}
