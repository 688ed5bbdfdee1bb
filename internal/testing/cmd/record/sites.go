package main

import (
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/site"
)

// recordSites has a running cluster with thousands of keys take a site, and then take keys over from another.
func (r *recorder) recordSites() {
	c := r.newCluster("taking a site", nil)
	c.turnTo(largeTheme)
	c.found(site.None)
	take := configure(op.Edits{Site: ownSite})
	pool := []byte("pool")

	// Each of these stands in the way for a time: a floor, a worker, recent Snowflakes and leases, and a key's IDs.
	c.each(op.Floor(3*site.ShareSize), take, op.Floor(0))
	c.each(generatorSet("own", "LAYOUT twitter WORKER 7"), take, generatorSet("own", "LAYOUT twitter WORKER 18"))
	c.each(generatorSet("tiny", "LAYOUT time:41,worker:1,seq:12"), generatorSet("pool", "LAYOUT discord POOL 0 40"),
		op.Snowflake([]byte(op.DefaultGenerator), 1), op.WorkerLease(pool, []byte("holder"), secondMs), take)
	c.trueMs += minuteMs
	endsIn(op.Failed, c.send(take))
	c.trueMs += 2 * secondMs
	c.each(next("counted"), take, c.ruleSet("counted", "SITE 2"), c.ruleSet("far:*", "SITE 0 FORMAT {yyyy}{mm}{dd}-{n}"), raise("far:1", 5),
		c.ruleSet("code", "SITE 0 FORMAT {code:6}"), c.ruleSet("anywhere", "SITE any"), next("anywhere"))

	var raises []op.Op
	for i := range manyKeys {
		raises = append(raises, op.Raise(bigKey(i), 3))
	}
	c.send(raises...)
	endsIn(op.OK, c.insist(take))
	c.finishWork()
	c.each(take, configure(op.Edits{Site: site.Numbered(3)}), op.Op{Kind: op.KindSite}, op.Floor(3*site.ShareSize), op.Snowflake([]byte(op.DefaultGenerator), 1),
		op.Snowflake([]byte("tiny"), 1), op.WorkerLease(pool, []byte("holder"), secondMs), next("counted"), next("new"), next("far:1"))

	c.each(c.nextAt("far:1", 0), op.Set([]byte("new"), 5), c.ruleSet("low", "REWIND allow"), op.Set([]byte("low"), 5),
		generatorSet("narrow", "LAYOUT baidu POOL 3 9"), generatorSet("sharded", "LAYOUT time:41,worker:8,seq:6,shard:8 POOL 0 40"))

	c.each(configure(op.Edits{Rules: []op.Op{ruleDel("far:*")}}), c.ruleSet("far:*", "SITE 2"),
		c.ruleSet("far:*", "SITE 2 CREATE strict FORMAT {n}"), c.ruleSet("code", "SITE 2 CREATE strict"),
		c.ruleSet("far:*", "SITE 2 CREATE strict"), next("far:1"), raise("far:1", 9), next("far:1"), raise("far:2", 4), c.nextAt("far:2", 1))
	c.each(c.ruleSet("anywhere", "SITE own"), c.ruleSet("anywhere", "SITE own CREATE strict"), next("anywhere"),
		raise("last", 3*site.ShareSize-2), next("last"), next("last"))
	c.end()
}
