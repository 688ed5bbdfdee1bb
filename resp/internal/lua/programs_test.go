package lua_test

import (
	"slices"
	"testing"

	"github.com/incrd/incrd/resp/internal/lua"
)

// These scripts do what those of Redisson and Laravel do.
func TestFrameworksFitTheQuickLimits(t *testing.T) {
	t.Parallel()
	const compareAndSet = `local now = redis.call('get', KEYS[1])
		if now == ARGV[1] or (tonumber(ARGV[1]) == 0 and now == false) then redis.call('set', KEYS[1], ARGV[2]) return 1 end
		return 0`
	const allocate = `local size, id = redis.call('get', KEYS[2]), redis.call('get', KEYS[1])
		if size == false then size = 5000 redis.call('set', KEYS[2], size) end
		if id == false then id = redis.call('incr', KEYS[1]) end
		redis.call('incrby', KEYS[1], size)
		return {id, size}`
	const add = `return redis.call('exists', KEYS[1]) < 1 and redis.call('setex', KEYS[1], ARGV[2], ARGV[1])`
	for _, c := range []struct {
		source  string
		replies queuedHost
		want    string
	}{
		{compareAndSet, queuedHost{"$-1", "+OK"}, ":1"},
		{compareAndSet, queuedHost{"$1\r\n7"}, ":0"},
		{allocate, queuedHost{"$-1", "$-1", "+OK", ":1900000000000000001", ":1900000000000005001"}, "*2 :1900000000000000001 :5000"},
		{add, queuedHost{":0", "+OK"}, "+OK"},
		{add, queuedHost{":1"}, "$-1"},
	} {
		in := input(lua.QuickLimits())
		in.Args = words("0 60")
		result, err := compile(t, c.source).Run(&c.replies, in, nil)
		if got := show(c.source, result.Reply); err != nil || got != c.want || len(c.replies) > 0 {
			t.Errorf("%s: got %s, %v, with %q unread", c.source, got, err, c.replies)
		}
	}
}

// A queuedHost gives its replies in turn.
type queuedHost []string

func (h *queuedHost) Call([][]byte, int) ([]byte, error) {
	reply := (*h)[0]
	*h = slices.Delete(*h, 0, 1)
	return []byte(reply + "\r\n"), nil
}
