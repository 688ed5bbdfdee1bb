package resp

import (
	"fmt"
	"testing"
)

func TestHotIncrExNeedsFewCommits(t *testing.T) {
	t.Parallel()
	cfg := nodeConfig(t)
	_, dial := servePipes(t, Serve, cfg)
	c := dial()
	const calls, limit = 300, 200
	for key, expiry := range map[string]string{"fixed": "EX 1000 ENX", "sliding": "EX 1000", "lasting": ""} {
		c.Expect("SET "+key+" 0", "+OK")
		before := cfg.Store.State().Applied
		for i := 1; i <= calls; i++ {
			c.Expect(fmt.Sprintf("INCREX %s UBOUND %d %s", key, limit, expiry), fmt.Sprintf("*[:%d :%d]", min(i, limit), count(i <= limit)))
		}
		if commits := cfg.Store.State().Applied - before; commits > calls/5 {
			t.Errorf("%d calls on the %s key took %d commits", calls, key, commits)
		}
		c.Expect("INCREX "+key+" BYINT 0", fmt.Sprintf("*[:%d :0]", limit))
	}
}
