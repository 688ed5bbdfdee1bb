package fsm

import (
	"fmt"
	"slices"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule/patterns"
	"github.com/incrd/incrd/fsm/rule/serial"
	"github.com/incrd/incrd/internal/codec"
)

// A restore cannot know how far the lost cluster took a key. Most keys jump past any number that the lost cluster may
// have reached. A gapless key must not jump, so the restore holds it: the key issues nothing until an operator raises
// it to at least its stored value, and so says where it stands. For a key in the restored copy, the hold is in the
// record. A key that the copy lacks has no record, so every such key that qualifies is held until SEQ.FLOOR 0.

// maxHoldBytes bounds the patterns of held keys, which are part of the State and so are written with every entry.
const maxHoldBytes = 16 << 10

// A restoreState says how to treat keys that a restored copy lacked. SEQ.FLOOR 0 clears the state.
type restoreState struct {
	// open means that a missing key may have existed in a lost cluster.
	open bool
	// skipped is the sum of all restores' skips.
	skipped int64
	// heldPatterns is an encoded list of patterns. Matching keys are held even if they are not gapless.
	heldPatterns string
}

func (r *restoreState) append(b []byte) []byte {
	return codec.AppendText(codec.AppendInt(codec.AppendBool(b, r.open), r.skipped), r.heldPatterns)
}

func readRestoreState(in *codec.Reader) restoreState {
	return restoreState{in.Bool(), in.Int(), in.Text()}
}

// hold adds patterns to heldPatterns.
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

// holds reports whether a restore holds a counter instead of making it jump.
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

// mayBeLostIn reports whether another cluster may have numbered a period that a counter does not own, beyond any bound
// that the counter has. The raise that ended a hold gave the last number of one period only. A restore's skip leaves a
// span of all earlier periods.
func (t *txn) mayBeLostIn(c *counter, history *periodHistory, period serial.Period) bool {
	skipped := slices.ContainsFunc(history.spans, func(s span) bool { return s.from == 0 && period <= s.to }) && !t.state.restore.holds(c)
	return c.mayComeFromAnotherSite() || t.state.clockFloorMs > 0 && period <= t.periodAt(c, t.state.clockFloorMs) && !skipped
}

// mayNotIssue reports whether a counter is held or, in an uncertain entry, is about to be held by the restore. A number
// from an uncertain entry may have reached no client, and would leave a gap.
func (t *txn) mayNotIssue(c *counter) bool {
	return t.held(c) || t.uncertain() && t.state.restore.holds(c)
}

func (c *counter) refuseHeld() op.Result {
	if !c.exists {
		return refusal(op.Held, "%[1]s is held since a restore, whose copy may lack it; give its last ID, or 0 if it is new: "+
			"SEQ.RAISE %[1]s <its last ID>; once all keys of the lost cluster have been raised or used, SEQ.FLOOR 0 lets new ones start", op.Quote(c.key))
	}
	return refusal(op.Held, "%[1]s is held since a restore or a change of its SITE, and its latest IDs are not known here; "+
		"to go on: SEQ.RAISE %[1]s <its last ID, at least %[2]d>", op.Quote(c.key), c.value)
}
