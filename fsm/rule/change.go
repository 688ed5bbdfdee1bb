package rule

import (
	"slices"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/rule/patterns"
)

// A Change is what one operation does to the rules. The store checks the affected counters before storing the change.
type Change struct {
	// Within matches every key that the change can affect.
	Within patterns.Pattern
	// Moves lists every move that some key could make, whether or not such a key exists. The order is arbitrary.
	Moves []Move
	// After returns the next rule of a key that Within matches.
	After func(key []byte, current *Rule) *Rule
	// Deleted has the rules to remove, and Written those to store then.
	Deleted, Written []*Rule
	// successors maps an old rule to the next rule of all its keys.
	successors map[*Rule]*Rule
}

func (change *Change) replace(old, next *Rule) {
	change.successors[old] = next
	change.Moves = append(change.Moves, Move{old, next})
}

// BearsOnKeys reports whether the store must look at each affected counter before making the change.
func (change *Change) BearsOnKeys() bool {
	return slices.ContainsFunc(change.Moves, Move.bearsOnKeys)
}

// Culprit returns the pattern whose rule causes a move.
func (change *Change) Culprit(m Move) string {
	if m.To.IsDefault() || slices.Contains(change.Deleted, m.From) {
		return m.From.Pattern
	}
	return m.To.Pattern
}

// A Move is a key's passage from one rule to another.
type Move struct{ From, To *Rule }

// LeavesLocal reports whether the key leaves MODE local.
func (m Move) LeavesLocal() bool { return m.From.Mode == Local && m.To.Mode != Local }

// Reformats reports whether the key's IDs will be written or dated differently.
func (m Move) Reformats() bool { return m.From.Spec() != m.To.Spec() || m.From.Zone != m.To.Zone }

// Protects reports whether the key may no longer be deleted or expire.
func (m Move) Protects() bool { return m.To.KeepsAlive() && !m.From.KeepsAlive() }

// EndsTally reports whether the key's numbers become IDs.
func (m Move) EndsTally() bool { return m.From.tally && !m.To.tally }

func (m Move) resumes() bool { return m.From.pause.on && !m.To.pause.on }

// ChangesRetention reports whether ledger entries will be removed at a different age.
func (m Move) ChangesRetention() bool { return m.From.Ledger.Days() != m.To.Ledger.Days() }

func (m Move) bearsOnKeys() bool {
	return m.LeavesLocal() || m.Reformats() || m.Protects() || m.ChangesRetention() || m.EndsTally() ||
		m.From.Share() != m.To.Share() || m.TakesOver()
}

// OutdatesRanges reports whether the nodes must read the rule again before serving from their own ranges.
func (m Move) OutdatesRanges(format dataformat.Version) bool {
	return m.From.Mode == Local && (!m.From.SameIDs(m.To) || m.TakesOver() || format >= dataformat.V2 && m.Reformats())
}
