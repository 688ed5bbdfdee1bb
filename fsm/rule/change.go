package rule

import (
	"slices"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/rule/patterns"
)

// A Change is what one operation does to the rules.
type Change struct {
	// Within has every key that moves.
	Within patterns.Pattern
	// Moves has every move that some key could make.
	Moves []Move
	// After returns the rule that a key within will have.
	After func(key []byte, current *Rule) *Rule
	// Written has the rules to store, and successors the next rule of all keys of some old ones.
	Written    []*Rule
	successors map[*Rule]*Rule
}

func (change *Change) replace(old, next *Rule) {
	change.successors[old] = next
	change.Moves = append(change.Moves, Move{old, next})
}

func (change *Change) BearsOnKeys() bool {
	return slices.ContainsFunc(change.Moves, Move.bearsOnKeys)
}

// A Move is the way of a key from one rule to another.
type Move struct{ From, To *Rule }

func (m Move) LeavesLocal() bool { return m.From.Mode == Local && m.To.Mode != Local }

func (m Move) Reformats() bool { return m.From.Spec() != m.To.Spec() || m.From.Zone != m.To.Zone }

func (m Move) Protects() bool { return m.To.KeepsAlive() && !m.From.KeepsAlive() }

func (m Move) resumes() bool { return m.From.pause.on && !m.To.pause.on }

func (m Move) ChangesRetention() bool { return m.From.Ledger.Days() != m.To.Ledger.Days() }

// bearsOnKeys reports whether the move must look at the keys that make it.
func (m Move) bearsOnKeys() bool {
	return m.LeavesLocal() || m.Reformats() || m.Protects() || m.ChangesRetention()
}

// OutdatesRanges reports whether the nodes must look at the rule again before they serve from their ranges.
func (m Move) OutdatesRanges(format dataformat.Version) bool {
	return m.From.Mode == Local && (!m.From.SameIDs(m.To) || format >= dataformat.V2 && m.Reformats())
}
