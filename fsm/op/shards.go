package op

import (
	"fmt"
	"strconv"

	"github.com/incrd/incrd/snowflake"
)

// The shard of a KindSnowflake is its Arg, in the digits that the caller wrote, so a request needs no memory for it. The
// store and the cache check the shard against the layout, and then hand out positions as for any generator. The front
// end makes each ID with snowflake.Generator.IDInShard.

// maxShardDigits is the length of the largest 63-bit number.
const maxShardDigits = 19

var errNotAShard = Refuse(Invalid, "SHARD must be an integer of 0 or more")

// SetShard gives a KindSnowflake its shard, in decimal. The operation keeps the slice.
func (o *Op) SetShard(digits []byte) error {
	if parseShard(digits) < 0 {
		return errNotAShard
	}
	o.Arg = digits
	return nil
}

// HasShard reports whether a KindSnowflake names a shard.
func (o *Op) HasShard() bool { return len(o.Arg) > 0 }

// Shard returns the argument of SetShard, or 0 without one.
func (o *Op) Shard() int64 {
	if !o.HasShard() {
		return 0
	}
	return parseShard(o.Arg)
}

// parseShard returns -1 for anything but a shard.
func parseShard(digits []byte) int64 {
	if len(digits) > maxShardDigits {
		return -1
	}
	n, err := strconv.ParseUint(string(digits), 10, 63)
	if err != nil {
		return -1
	}
	return int64(n)
}

// CheckShard refuses a KindSnowflake whose shard is missing, needless or too large for its generator's layout.
func (o *Op) CheckShard(l snowflake.Layout) error {
	if len(o.Arg) == 0 && l.ShardBits == 0 { // short enough to be inlined
		return nil
	}
	return o.checkShard(l)
}

func (o *Op) checkShard(l snowflake.Layout) error {
	switch shard := o.Shard(); {
	case !l.Sharded() && o.HasShard():
		return Refuse(Invalid, fmt.Sprintf("generator %s has no shard field; leave SHARD out, "+
			"or make a generator with a LAYOUT such as time:41,worker:4,seq:10,shard:8", Quote(o.Key)))
	case l.Sharded() && !o.HasShard():
		return Refuse(Invalid, fmt.Sprintf("generator %s has a shard field; give a SHARD from 0 to %d", Quote(o.Key), l.MaxShard()))
	case shard < 0 || shard > l.MaxShard():
		return Refuse(Invalid, fmt.Sprintf("generator %s has no shard %s; give a SHARD from 0 to %d", Quote(o.Key), Quote(o.Arg), l.MaxShard()))
	}
	return nil
}
