package importer

import (
	"github.com/incrd/incrd/fsm/dataformat"
)

// A hold says whether a key waits for a raise after a restore.
type hold uint8

const (
	notHeld hold = iota
	// perhapsHeld is for a missing key that reads the same whether it is held or not.
	perhapsHeld
	held
)

// holdOfMissing goes by the key's current value, since SEQ.INFO has nothing for a missing key.
// A restore raises the floor by its skip, and starts every new key higher unless it holds that.
func (s *server) holdOfMissing(st *standing) hold {
	switch {
	case s.format < dataformat.V3 || st.rule.tally || st.current > st.rule.origin(0):
		return notHeld
	case s.floor > 0 && st.current < s.floor:
		return held
	case s.floor > 0 || st.rule.gapless: // its START may be above the floor, or the skip may have been 0
		return perhapsHeld
	}
	return notHeld
}
