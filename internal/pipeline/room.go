package pipeline

import "github.com/incrd/incrd/fsm/op"

// Room is how much more the leader may have the members store. The zero value sets no limit.
type Room struct {
	op.Room
	// MaxLoggedBytes is the fsm.State.LoggedBytes at which the members must first compact their logs, or op.NoRoom.
	MaxLoggedBytes int64
	// MaxCallBytes bounds what one call adds to an entry.
	MaxCallBytes int64
}
