package importer

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

// rehearsalScript finds the values that keys count up from at this moment. No
// read tells that of a dated key, whose value may be that of a period which is
// over, but a raise by nothing does. The script then uses a key that it has not
// declared, for which the server undoes it, and names that key in its error.
const rehearsalScript = `
local undeclared, declared = 'rehearsed', {}
for _, key in ipairs(KEYS) do
	undeclared = undeclared .. ':' .. tostring(redis.call('SEQ.RAISE', key, '-9223372036854775808'))
	declared[key] = true
end
while declared[undeclared] do undeclared = undeclared .. '!' end
redis.call('GET', undeclared)`

// rehearsalKeys of the longest values still make a valid key.
const rehearsalKeys = 40

var rehearsalEnd = regexp.MustCompile(`^ERR the script uses the key rehearsed:([-\d:]+)!*,`)

// rehearse sets the current value of each standing, and changes no counter.
func rehearse(ctx context.Context, client *redis.Client, standings []*standing) error {
	var cmds []redis.Cmder
	for group := range slices.Chunk(standings, rehearsalKeys) {
		args := []any{"EVAL", rehearsalScript, len(group)}
		for _, st := range group {
			args = append(args, st.key)
		}
		cmds = append(cmds, redis.NewCmd(ctx, args...))
	}
	if err := send(ctx, client, cmds...); err != nil {
		return err
	}
	var values []int64
	for _, cmd := range cmds {
		if m := rehearsalEnd.FindStringSubmatch(fmt.Sprint(cmd.Err())); m != nil {
			for text := range strings.SplitSeq(m[1], ":") {
				if value, err := strconv.ParseInt(text, 10, 64); err == nil {
					values = append(values, value)
				}
			}
		}
	}
	if len(values) != len(standings) {
		return fmt.Errorf("rehearsing the raises of %d keys gave %d values; use the same version of incrd as the server", len(standings), len(values))
	}
	for i, st := range standings {
		st.current = values[i]
	}
	return nil
}
