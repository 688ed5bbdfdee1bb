package op

import "github.com/incrd/incrd/internal/codec"

// Room is how far an entry may grow the store. The leader decides the Room from its flags and the members' disks, and
// the entry carries the Room, so every replica refuses the same operations. The zero value sets no limit.
type Room struct {
	// MaxKeys is the number of keys at which no more are created.
	MaxKeys int64
	// MaxGrownBytes is the fsm.State.GrownBytes at which the store stops growing, or NoRoom.
	MaxGrownBytes int64
}

// NoRoom is a limit that has always been reached.
const NoRoom = -1

// Reached reports whether a count has reached a limit of a Room.
func Reached(count, limit int64) bool { return limit != 0 && count >= limit }

// A Quota holds a request to the limits of its token. The zero value is full access.
type Quota struct {
	// Token is the token's TokenHash.Number.
	Token int64
	TokenLimits
}

func (q *Quota) append(b []byte) []byte {
	if b = codec.AppendInt(b, q.Token); q.Token == 0 {
		return b
	}
	return q.TokenLimits.append(b)
}

func readQuota(r *codec.Reader) (q Quota) {
	if q.Token = r.Int(); q.Token != 0 {
		q.TokenLimits = readTokenLimits(r)
	}
	return q
}
