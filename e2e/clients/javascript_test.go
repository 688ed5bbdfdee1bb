//go:build clients

package clients

import (
	"fmt"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/resptest"
)

// takeIDs follows a connection example, so its INCR is the first command after the client's handshake.
const takeIDs = `
const key = "order:id", show = (...values) => console.log(values.join(" "));
for (let i = 0; i < 110; i++) show(await client.incr(key));
show(await incrBy(key, 2));
show(...await block(client.multi().incr(key).incr(key)));
show(...await send("SEQ.RANGE", key, "3"));
show(await send("EVAL", "return redis.call('INCR', KEYS[1])", "1", key));
show(JSON.stringify(await send("EVAL", "return {':9007199254740993\\r\\n', {redis.call('INCR', KEYS[1])}, 7}", "1", key)));
process.exit();
`

// jsDialects define what takeIDs needs beyond each section's example.
var jsDialects = map[string]string{
	"ioredis": `const send = (...args) => client.call(...args), incrBy = (key, n) => client.incrby(key, n);
const block = async (multi) => (await multi.exec()).map(([, reply]) => reply);`,
	"node-redis": `const incrBy = (key, n) => client.incrBy(key, n), block = (multi) => multi.exec();`,
}

func idsAfter(last int64) string {
	var want strings.Builder
	for range 110 {
		last++
		fmt.Fprint(&want, last, " ")
	}
	fmt.Fprintf(&want, `%d %d %d %d %d 1 %d [":9007199254740993\r\n",["%d"],7]`, last+2, last+3, last+4, last+5, last+7, last+8, last+9)
	return want.String()
}

func TestJavaScriptGetsExactIDs(t *testing.T) {
	t.Parallel()
	page := examples(t)
	withAndWithoutPassword(t, func(t *testing.T, password string) {
		cluster := stableCluster(t, password)
		admin := resptest.Dial(t, cluster.Follower().Addr)
		admin.Do("AUTH", "default", password)
		for _, l := range libraries {
			dialect, ok := jsDialects[l.section]
			if !ok {
				continue
			}
			for mode, block := range modes {
				for name, last := range map[string]int64{"across 2^53": 1<<53 - 101, "far above": 1_900_000_000_000_000_000} {
					t.Run(l.name()+"/"+mode+"/"+name, func(t *testing.T) {
						admin.Expect(fmt.Sprint("SET ", t.Name(), " ", last), "+OK")
						code := aim(t, page[l.section][block]+dialect+takeIDs, cluster, t.Name())
						expectWords(t, output(t, l.runtime(t, t.TempDir(), code), password), idsAfter(last))
					})
				}
			}
		}
	})
}
