package main

import (
	"slices"
	"strings"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/site"
)

// A theme leans the draws towards one use of the store. Without that, few operations would meet the state that they need.
type theme struct {
	// name also begins its keys.
	name string
	// rules are options that go together. A format leaves out those that it lacks, and must have one of them.
	rules []string
	// favours has the names of the draws that come more often.
	favours string
	// leapsMs bounds the longer steps of time.
	leapsMs []int64
	// site is the one that its cluster is founded with.
	site site.Site
}

var (
	shortLeaps = []int64{minuteMs, 10 * minuteMs}
	allLeaps   = []int64{minuteMs, hourMs, 6 * hourMs, dayMs, 3 * dayMs, 60 * dayMs}
)

// ownSite is the site that the rules name as SITE 2.
var ownSite = site.Numbered(2)

var themes = []theme{
	{"plain", []string{"STEP 10", "STEP adaptive", "START 1001", "INCREMENT 3 OFFSET 2", "MAX 300", "REWIND ignore", "CREATE strict START 50"},
		"incr lease extend giveBack floor del", shortLeaps, site.None},
	{"limiter", []string{"REWIND allow", "REWIND allow INCREMENT 2", "REWIND allow START -20", "REWIND allow FORMAT L{n:3}", "REWIND allow STEP 5"},
		"incr set expire del flush sweep lease giveBack guard incrWithin setIf guardSettable", shortLeaps, site.None},
	{"local", []string{"MODE local", "MODE local STEP 20", "MODE local INCREMENT 2", "MODE local FORMAT L-{n:4}", "MODE local FORMAT L/{n:6}", "MODE local MAX 900"},
		"range raise set info drop rule", shortLeaps, site.None},
	{"dated", []string{
		"FORMAT {yyyy}{mm}{dd}-{n:4} START 1001", "FORMAT D{yyyy}{mm}{dd}/{n:6}", "FORMAT {yy}{mm}{dd}{hh}-{n} ZONE America/New_York",
		"FORMAT {yyyy}{mm}{dd}{hh}{mi}-{n} ZONE America/New_York", "MODE gapless FORMAT {yyyy}{mm}-{n:3} ZONE Asia/Shanghai", "FORMAT none",
	}, "next once raise drop rule current resetClock", allLeaps, site.None},
	{"fiscal", []string{
		"FORMAT {yyyy}-{n}", "FORMAT {yyyy}{mm}{dd}{hh}{mi}{ss}-{n} ZONE Asia/Shanghai", "FORMAT {fy}-{fyend:2}/{n:5} YEARSTART 04-01",
		"FORMAT {yyyy}{mm}{dd}-{n} RESET never", "FORMAT {yyyy}{mm}{dd}-{n} RESET monthly", "FORMAT {yyyy}{mm}{dd}-{n} RESET yearly YEARSTART 02-15",
		"FORMAT {yyyy}{mm}{dd}{hh}{mi}-{n} RESET hourly", "FORMAT {yyyy}{mm}{dd}{hh}-{n} RESET daily",
	}, "next raise drop rule current resetClock", allLeaps, site.None},
	{"coded", []string{
		"FORMAT C{n:2}", "FORMAT C-{n:5}", "FORMAT INV{key}{n:3}", "FORMAT {key}-1{n:2}", "FORMAT {code:6}", "FORMAT K-{code:6}", "FORMAT {key}/{code:8}{check} ALPHABET base32",
		"FORMAT {yyyy}{mm}{dd}-{code:4} ALPHABET base62 SECRET " + secret, "FORMAT {code:6} START 999990", "FORMAT {n:4}{check}",
		"FORMAT {code:7}{check} ALPHABET consonants", "FORMAT X-{code:5}{check} ALPHABET chars:0123456789ABCDEF",
	}, "next once nextWith drop rule spec", allLeaps, site.None},
	{"invoice", []string{
		"MODE gapless", "MODE gapless PROTECT yes", "MODE gapless LEDGER yes", "MODE gapless LEDGER 1", "MODE gapless LEDGER 30 INCREMENT 2",
		"MODE gapless LEDGER yes FORMAT INV-{n:4}", "MODE gapless LEDGER 2 FORMAT INV/{n:6}", "LEDGER no",
	}, "next once nextWith incr raise sweep lookUp lookUpRequest void voidOwn", allLeaps, site.None},
	{"receipt", []string{
		"MODE gapless FORMAT {yyyy}{mm}{dd}-{n:3}", "MODE gapless LEDGER yes FORMAT {yyyy}{mm}{dd}-{n:3}", "MODE gapless LEDGER 3 FORMAT R{yyyy}{mm}{dd}/{n:5}",
		"MODE gapless LEDGER yes FORMAT {yyyy}{mm}{dd}{hh}-{code:6}", "LEDGER no",
	}, "next once raise sweep lookUp void resetClock", allLeaps, site.None},
	{"tenant", []string{
		"START 100", "MODE gapless", "INCREMENT 2", "INCREMENT 5 OFFSET 1", "PROTECT yes", "PROTECT no", "CREATE explicit", "CREATE auto",
		"MODE gapless LEDGER yes", "PAUSED yes", "PAUSED no", "CREATE strict START 7 FORMAT T{key}-{n}",
	}, "rule option ruleDel configure info token tokenDel namedToken revoke", shortLeaps, site.None},
	{"flake", []string{"STEP 100"},
		"generator snowflake reserve giveBackPositions pool leaseWorker releaseWorker resetClock shardedGenerator shard", shortLeaps, site.None},
	{"tally", []string{"TALLY yes", "TALLY yes", "TALLY no", "TALLY yes START 5", "TALLY no MODE gapless", "PROTECT auto", "TALLY inherit", "REWIND allow"},
		"incr set expire del guardSettable rule ruleDel dropAll", allLeaps, site.None},
	{"backdated", []string{
		"FORMAT {yyyy}{mm}{dd}-{n}", "FORMAT {wyyyy}-W{ww}-{n:3} ZONE America/New_York", "FORMAT {yyyy}{mm}{dd}-{n} RESET weekly",
		"MODE gapless LEDGER yes FORMAT {yyyy}{mm}{dd}-{n:3}", "MODE gapless LEDGER 2 FORMAT {yyyy}{mm}-{n}", "FORMAT {yyyy}{mm}{dd}-{code:6}",
	}, "next nextWith nextAt raise raiseAt lookUpRequest sweep", []int64{hourMs, dayMs, 3 * dayMs, 10 * dayMs}, site.None},
	{"metered", []string{"TALLY yes", "PROTECT no", "MODE gapless LEDGER yes", "MODE local STEP 1000"},
		"namedToken limitedToken changeToken revoke tokenDel configureTokens range guardSettable room database", shortLeaps, site.None},
	{"sited", []string{
		"SITE own", "SITE own CREATE strict", "SITE any", "SITE 0", "SITE 2 CREATE strict", "SITE 2 MODE gapless LEDGER yes", "TALLY yes", "MODE local",
		"MODE gapless FORMAT INV-{site}-{n:4}", "FORMAT {yyyy}{mm}{dd}{site:2}-{n}", "FORMAT {site}/{code:6}", "SITE 0 FORMAT {yyyy}{mm}{dd}-{n}",
	}, "next raise raiseInShare rule ruleDel configure", allLeaps, ownSite},
	{"fleet", []string{"MAX 500", "INCREMENT 3 OFFSET 1"},
		"siteGenerator configureGenerators snowflake leaseWorker floor", shortLeaps, ownSite},
}

func (t theme) favoured(name string) bool { return slices.Contains(strings.Fields(t.favours), name) }

// turnTo makes the cluster draw from a theme. Its keys are few and its patterns overlap, so that operations bear on each other.
func (c *cluster) turnTo(t theme) {
	c.theme, c.keys, c.patterns = t, nil, []string{"*", "*:n"}
	for _, end := range []string{"", ":1", ":1", ":11", ":2", ":1:n", ":2:n", ":*:n"} {
		c.keys = append(c.keys, t.name+end)
	}
	for _, end := range []string{"*", "*", ":*", ":*", ":*", ":1*", ":1", ":2", ":*:n", ":*:n", ":1*n", ":*:*"} {
		c.patterns = append(c.patterns, t.name+end)
	}
}

// play commits about a number of entries of a theme, after giving its keys some rules.
func (c *cluster) play(t theme, entries int) {
	c.turnTo(t)
	c.send(c.ruleSet(t.name+"*", c.themedRule()), c.ruleSet(t.name+":1*", c.themedRule()), op.Op{Kind: op.KindDrop, Key: c.key()})
	for range entries {
		c.step()
	}
}
