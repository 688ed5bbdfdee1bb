package importer

import (
	"context"
	"fmt"
	"regexp"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// rehearsalScript finds the value that a key counts up from at this moment. No
// read tells that of a dated key, whose value may be that of a period which is
// over, but a raise by nothing does. The script then uses a key that it has not
// declared, for which the server undoes it, and names that key in its error.
const rehearsalScript = `
local value = redis.call('SEQ.RAISE', KEYS[1], '-9223372036854775808')
local mark = string.sub(KEYS[1], 1, 1) == '+' and '=' or '+'
redis.call('GET', mark .. 'rehearsed:' .. tostring(value))`

var rehearsalEnd = regexp.MustCompile(`^ERR the script uses the key [+=]rehearsed:(-?\d+),`)

func newRehearsal(ctx context.Context, key string) *redis.Cmd {
	return redis.NewCmd(ctx, "EVAL", rehearsalScript, 1, key)
}

func rehearsedValue(rehearsal *redis.Cmd) (int64, error) {
	m := rehearsalEnd.FindStringSubmatch(fmt.Sprint(rehearsal.Err()))
	if m == nil {
		return 0, fmt.Errorf("cannot read the answer to a rehearsed raise, %v; use the same version of incrd as the server", rehearsal.Err())
	}
	return strconv.ParseInt(m[1], 10, 64)
}
