package fsm

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/incrd/incrd/fsm/internal/storage"
	"github.com/incrd/incrd/fsm/rule/patterns"
)

const (
	// A shortlist is cut back to shortlistKeys when it has twice as many.
	shortlistKeys = 256
	// Beyond maxReviews, one review of all keys replaces them.
	maxReviews = 256
)

// A shortlist has the counters that are nearly spent or held, however long they have been idle. It is not stored, and no
// result of an entry depends on it.
//
// A counter comes nearer to its end in two ways. Either it is saved, and the save lists it. Or its rule or the date
// changes, and a review reads the counters concerned, in pieces and beside the entries. A removed counter is struck
// off at once, and one that moves away from its end only when it is asked for. So, once no review is pending:
//
//   - Every nearly spent counter is listed, unless its share left is at least the cutoff.
//   - A listed share is never above the true one.
//
// Counters with a range lease are left to the leader's cache, which knows their values. The give-back lists them.
//
// Held counters are found in the same way. They have a list of their own, in which every share is 0.
type shortlist struct {
	spent, held shareList
	// reviews run from the last to the first, so that a narrow change does not wait for a review of all keys.
	reviews []*review
	// A range lease whose index is not above tenureIndex is an earlier leader's, and its IDs are lost.
	tenureIndex int64
	// wideRuleChanges counts the calls of review for more than one key.
	wideRuleChanges uint64
}

// A shareList keeps the keys with the lowest shares.
type shareList struct {
	shares map[string]float64 // by key
	// cutoff is the lowest share that has been dropped for lack of room, or +Inf.
	cutoff float64
}

// A review has yet to read the counters within a pattern, from a row on.
type review struct {
	within patterns.Pattern
	from   string
}

type listed struct {
	key   string
	share float64
}

func newShortlist() shortlist {
	return shortlist{spent: shareList{map[string]float64{}, math.Inf(1)}, held: shareList{map[string]float64{}, math.Inf(1)}}
}

// add keeps the lower share for a listed key, since a review's view may be older than the key's latest save.
func (l *shareList) add(key string, share float64) {
	if old, ok := l.shares[key]; share > l.cutoff || ok && old <= share {
		return
	}
	l.shares[key] = share
	if len(l.shares) == 2*shortlistKeys {
		for _, dropped := range l.sorted()[shortlistKeys:] {
			l.cutoff = min(l.cutoff, dropped.share)
			delete(l.shares, dropped.key)
		}
	}
}

func (l *shareList) sorted() []listed {
	all := make([]listed, 0, len(l.shares))
	for key, share := range l.shares {
		all = append(all, listed{key, share})
	}
	slices.SortFunc(all, compareListed)
	return all
}

func (l *shareList) merge(found *shareList) {
	l.cutoff = min(l.cutoff, found.cutoff)
	for _, key := range slices.Sorted(maps.Keys(found.shares)) {
		l.add(key, found.shares[key])
	}
}

func compareListed(a, b listed) int {
	if a.share != b.share {
		return cmp.Compare(a.share, b.share)
	}
	return strings.Compare(a.key, b.key)
}

// noteSave, like the three methods after it, does nothing on a nil list, which is what a trial has.
func (l *shortlist) noteSave(c *counter) {
	if l == nil || c.grantIndex != 0 {
		return
	}
	if share, nearly := c.rule.NearlySpent(c.value); nearly {
		l.spent.add(c.name(), share)
	}
	if c.awaitsRaise() {
		l.held.add(c.name(), 0)
	}
}

// noteRemoval keeps short-lived keys from filling a list, which would then need a review whenever it is asked for. Keys
// that fill it before they go do cost that review, since only a review can find those that they have pushed out.
func (l *shortlist) noteRemoval(c *counter) {
	if l != nil {
		delete(l.spent.shares, c.name())
		delete(l.held.shares, c.name())
	}
}

func (l *shortlist) review(within patterns.Pattern) {
	if l == nil {
		return
	}
	if within.Wild {
		l.wideRuleChanges++
	}
	if len(l.reviews) == maxReviews {
		l.reviewAll()
		return
	}
	within.Suffix = "" // a scan reads every key with the prefix, so one serves all suffixes
	l.reviews = slices.DeleteFunc(l.reviews, func(r *review) bool { return within.Covers(r.within) })
	l.reviews = append(l.reviews, &review{within: within})
}

func (l *shortlist) reviewAll() {
	if l != nil {
		l.reviews = []*review{{within: patterns.Pattern{Wild: true}}}
		l.spent.cutoff, l.held.cutoff = math.Inf(1), math.Inf(1)
	}
}

func (c *counter) awaitsRaise() bool { return c.held && c.rule.MeantToIssue() }

// shareLeft reports whether a counter belongs on the list of spent ones. t must not be an entry's.
func (t *txn) shareLeft(c *counter, m Moment, tenureIndex int64) (share float64, nearly bool) {
	if !t.live(c) || c.grantIndex > tenureIndex {
		return 0, false
	}
	if _, nearly := c.rule.NearlySpent(c.value); nearly { // the calendar is too slow to ask for every key
		t.bringUpToDate(c, m)
	}
	return c.rule.NearlySpent(c.value)
}

// BeginTenure tells the store that this node now leads, and that all earlier range leases are lost. Any counter may
// have jumped to the end of its range by that, so all must be reviewed.
func (s *Store) BeginTenure() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.shortlist.tenureIndex = int64(s.state.Applied)
	s.shortlist.reviewAll()
}

// WideRuleChanges rises whenever a rule with a star is changed or deleted, but not when one is only repeated. It is not stored.
func (s *Store) WideRuleChanges() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.shortlist.wideRuleChanges
}

// NearlySpent returns up to n counters without a range lease that have the least share of their IDs left, of those that
// are nearly spent. If complete is false, some may be missing until Review has done its work. n must be well below
// shortlistKeys.
func (s *Store) NearlySpent(n int, m Moment) (keys []string, complete bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.firstOf(&s.shortlist.spent, n, m, func(t *txn, c *counter) (float64, bool) { return t.shareLeft(c, m, s.shortlist.tenureIndex) })
}

// Held is NearlySpent for the counters that issue nothing until they are raised.
func (s *Store) Held(n int, m Moment) (keys []string, complete bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.firstOf(&s.shortlist.held, n, m, func(t *txn, c *counter) (float64, bool) { return 0, t.live(c) && c.awaitsRaise() })
}

// firstOf returns the n keys with the lowest shares, and strikes off those that no longer belong. The caller holds mu.
func (s *Store) firstOf(l *shareList, n int, m Moment, judge func(*txn, *counter) (share float64, belongs bool)) (keys []string, complete bool) {
	var found []listed
	certain := 0 // how many of those found no other counter comes before
	s.rows.Do(func(tx *storage.Tx) {
		t := s.newTxn(tx, max(m.NowMs, s.state.NowMs))
		for _, entry := range l.sorted() {
			if certain == n {
				break
			}
			share, belongs := judge(t, new(t.peek([]byte(entry.key))))
			if !belongs {
				delete(l.shares, entry.key)
				continue
			}
			l.shares[entry.key], found = share, append(found, listed{entry.key, share})
			if share <= min(entry.share, l.cutoff) {
				certain++
			}
		}
	})
	slices.SortFunc(found, compareListed)
	for _, entry := range found[:min(len(found), n)] {
		keys = append(keys, entry.key)
	}
	if short := len(found) < n || found[n-1].share > l.cutoff; short && !math.IsInf(l.cutoff, 1) && len(s.shortlist.reviews) == 0 {
		s.shortlist.reviewAll()
	}
	return keys, len(s.shortlist.reviews) == 0
}

// Review reads up to limit counters for the pending reviews. It reads a frozen view, and so holds up no entry.
func (s *Store) Review(limit int, m Moment) {
	s.mu.Lock()
	if len(s.shortlist.reviews) == 0 {
		s.mu.Unlock()
		return
	}
	t := txn{rows: s.rows.Freeze(), state: new(s.state), catalog: s.Catalog, work: new(s.work), format: s.state.Format, nowMs: max(m.NowMs, s.state.NowMs)}
	tenureIndex, pending := s.shortlist.tenureIndex, slices.Clone(s.shortlist.reviews)
	s.mu.Unlock()
	defer t.rows.Release()

	found, next := newShortlist(), map[*review]string{}
	visit := func(c *counter) {
		if share, nearly := t.shareLeft(c, m, tenureIndex); nearly {
			found.spent.add(c.name(), share)
		}
		if t.live(c) && c.awaitsRaise() {
			found.held.add(c.name(), 0)
		}
	}
	for _, r := range slices.Backward(pending) {
		switch {
		case t.scannedRows >= limit:
		case r.within.Wild:
			next[r] = t.scanPiece(r.within.Prefix, r.from, limit-t.scannedRows, visit)
		default:
			visit(new(t.peek([]byte(r.within.Prefix))))
			next[r] = ""
		}
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.shortlist.merge(&found, next)
}

// merge takes what a piece of some reviews has found. next has the row at which each goes on, or "" if it is over. A
// review that has been replaced meanwhile is ignored.
func (l *shortlist) merge(found *shortlist, next map[*review]string) {
	l.spent.merge(&found.spent)
	l.held.merge(&found.held)
	var pending []*review
	for _, r := range l.reviews {
		switch from, read := next[r]; {
		case !read:
			pending = append(pending, r)
		case from != "":
			pending = append(pending, &review{r.within, from})
		}
	}
	l.reviews = pending
}
