package fsm

import (
	"fmt"
	"slices"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule/patterns"
	"github.com/incrd/incrd/internal/codec"
)

// A restore cannot know how far the lost cluster took a key. Most keys jump past any number that
// it may have reached. A gapless key must not jump, so the restore holds it: the key issues nothing
// until a raise, to at least its value, has said where it stands. A key that the copy has bears
// the hold in its record. One that the copy lacks is held for as long as the restore is open.

// maxHoldBytes bounds the patterns of held keys, which are written with every entry.
const maxHoldBytes = 16 << 10

// A restoreState is what restores have left for the keys that their copies lacked. SEQ.FLOOR 0 clears it.
type restoreState struct {
	// open means that a missing key may be one that a lost cluster had.
	open bool
	// skipped is the sum of the skips.
	skipped int64
	// heldPatterns is a list of texts. Keys that match one are held, though they are not gapless.
	heldPatterns string
}

func (r *restoreState) append(b []byte) []byte {
	return codec.AppendText(codec.AppendInt(codec.AppendBool(b, r.open), r.skipped), r.heldPatterns)
}

func readRestoreState(in *codec.Reader) restoreState {
	return restoreState{in.Bool(), in.Int(), in.Text()}
}

// hold adds patterns.
func (r *restoreState) hold(texts []string) error {
	for _, text := range texts {
		if patterns.Stars(text) > 1 {
			return fmt.Errorf("cannot hold %s, which has more than one *; use one, which may stand for several parts of a key", op.Quote(text))
		}
	}
	all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(op.DecodeStrings(r.heldPatterns), texts))))
	if len(all) > 0 {
		r.heldPatterns = string(codec.AppendStrings(nil, all))
	}
	if len(r.heldPatterns) > maxHoldBytes {
		return fmt.Errorf("the patterns to hold exceed the limit of %d KiB; cover several keys with one *", maxHoldBytes>>10)
	}
	return nil
}

// holds reports whether a restore holds a counter, in place of letting it jump.
func (r *restoreState) holds(c *counter) bool {
	if c.rule.Gapless() {
		return true
	}
	return r.heldPatterns != "" && !c.rule.Tally() &&
		slices.ContainsFunc(op.DecodeStrings(r.heldPatterns), func(text string) bool { return patterns.Parse(text).Matches(c.name()) })
}

// held reports whether a counter waits for a raise.
func (t *txn) held(c *counter) bool {
	return c.held && !c.rule.Tally() || !c.exists && t.state.restore.open && t.state.restore.holds(c)
}

// mayNotIssue is held, and in an entry that may never have been committed, also true of a counter that
// the restore will hold. A number from that entry may have reached nobody, and would leave a gap.
func (t *txn) mayNotIssue(c *counter) bool {
	return t.held(c) || t.uncertain() && t.state.restore.holds(c)
}

func (c *counter) refuseHeld() op.Result {
	if !c.exists {
		return refusal(op.Held, "%[1]s is held since a restore, whose copy may lack it; give its last ID, or 0 if it is new: "+
			"SEQ.RAISE %[1]s <its last ID>; once all keys of the lost cluster have been raised or used, SEQ.FLOOR 0 lets new ones start", op.Quote(c.key))
	}
	return refusal(op.Held, "%[1]s is held since a restore, whose copy may lack its latest IDs; "+
		"to go on: SEQ.RAISE %[1]s <its last ID, at least %[2]d>", op.Quote(c.key), c.value)
}
