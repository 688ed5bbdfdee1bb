package e2e

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// steadyLeader keeps a busy machine from causing an election, which skips numbers.
var steadyLeader = testcluster.Options{Flags: []string{"--election-timeout", "1s"}}

// play runs lines of "command => reply", where * in a reply matches any text.
func play(t *testing.T, client *redis.Client, script string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(script)) {
		command, want, _ := strings.Cut(strings.TrimSpace(line), " => ")
		pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(want), `\*`, ".*") + "$"
		if got := do(t, client, command); !regexp.MustCompile(pattern).MatchString(got) {
			t.Errorf("%s: got %q, want %q", command, got, want)
		}
	}
}

func TestSchemes(t *testing.T) {
	t.Parallel()
	client := testcluster.Start(t, 3, steadyLeader).Follower().Client()
	for name, script := range map[string]string{
		"auto-increment": `
			SEQ.RULE SET invoice MODE gapless START 1000 MAX 1003 => OK
			INCR invoice => 1000
			SEQ.NEXT invoice ONCE order-a => 1001
			SEQ.NEXT invoice ONCE order-b => 1002
			SEQ.NEXT invoice ONCE order-a => 1001
			INCRBY invoice 2 => REFUSED invoice would pass its MAX of 1003*
			SEQ.INFO invoice => map[*mode:gapless*remaining:1 reserved:1002*value:1002]
			INCR invoice => 1003
			SEQ.NEXT invoice ONCE order-b => 1002
			SEQ.INFO invoice => map[exhausted_in_seconds:0 *`,
		"tickets": `
			SEQ.RULE SET photo:* INCREMENT 2 OFFSET 1 => OK
			INCR photo:id => 1
			INCR photo:id => 3
			INCRBY photo:id 3 => 9
			SEQ.RULE SET photo:id REWIND ignore => OK
			SET photo:id 0 => OK
			INCR photo:id => 11
			SEQ.RULE SET photo:id INCREMENT 10 OFFSET 0 => OK
			INCR photo:id => 20
			SEQ.RULE DEL photo:id => 1
			INCR photo:id => 21`,
		"segments": `
			SEQ.RULE SET trip STEP 500 CREATE explicit => OK
			INCR trip => REFUSED no such counter trip*
			SEQ.RAISE trip 700 => 700
			SEQ.RAISE trip 5 => 700
			INCR trip => 701
			SEQ.INFO trip => map[*reserved:1200*step:500 value:701]
			SEQ.RANGE trip 100 => [702 801 1]
			INCR trip => 802
			SEQ.RANGE trip 0 => REFUSED*
			DEL trip => REFUSED*SEQ.DROP trip
			SEQ.DROP trip => 1
			SEQ.INFO trip => (nil)`,
		"migration guards": `
			SEQ.RULE SET shop:*:invoice MODE gapless START 100 => OK
			SEQ.RULE SET shop:* CREATE strict CASCADE => OK
			SETNX shop:7:invoice 0 => REFUSED no such counter*
			INCR shop:7:invoice => REFUSED no such counter*
			SEQ.RAISE shop:7:invoice 0 => 99
			INCR shop:7:invoice => 100
			SEQ.INFO shop:7:invoice => map[*mode:gapless*rule:shop:*:invoice*
			SEQ.RULE SET shop:* MAX 50 CASCADE => REFUSED the rule shop:*:invoice would inherit this change: no ID*
			SEQ.RULE SET shop:*:invoice:* MODE gapless => REFUSED*more than one*`,
		"serials": `
			SEQ.RULE SET order FORMAT INV-{yyyy}{mm}{dd}-{n:6} ZONE Asia/Shanghai => OK
			SEQ.NEXT order => INV-2*-000001
			INCR order => REFUSED*SEQ.NEXT
			SEQ.RULE SET yearly FORMAT {yyyy}/{n} => OK
			SEQ.NEXT yearly => 2*/1
			SEQ.RAISE yearly 41 => 41
			SEQ.NEXT yearly => 2*/42
			SEQ.CLOCK => map[lead_ms:* time:2*Z time_ms:*]
			SEQ.CLOCK NOW => ERR syntax error
			SEQ.RULE SET order ZONE UTC => REFUSED FORMAT and ZONE are fixed*
			SEQ.RULE SET other FORMAT {mm}{n} => REFUSED FORMAT has {mm} without {yyyy}*
			SEQ.RULE SET other STEP 5 ZONE Nowhere => REFUSED ZONE*
			SEQ.RULE DEL other => 0
			SEQ.RULE SET member FORMAT M{n:4} => OK
			SEQ.NEXT member => M0001
			INCR member => 2
			SEQ.NEXT member => M0003`,
		"snowflakes": `
			SNOWFLAKE.DECODE 1541815603606036480 => map[sequence:0 time:2022-06-28T16:07:40.105Z timestamp_ms:1656432460105 worker:378]
			SNOWFLAKE.DECODE 175928847299117063 discord => map[sequence:7 time:2016-04-30T11:18:25.796Z * worker:32]
			SNOWFLAKE.DECODE 465233541865341384 sonyflake => map[sequence:123 time:2023-06-15T12:00:00Z * worker:456]
			SNOWFLAKE.CREATE uid LAYOUT time:29,worker:21,seq:13 UNIT 1000 EPOCH 1474300800000 => OK
			SNOWFLAKE.DECODE 180363646902239241 uid => map[sequence:9 time:2017-01-19T04:15:46Z * worker:4]
			SNOWFLAKE.DECODE 180363646902239241 js53 => REFUSED*does not fit*
			SNOWFLAKE.LIST => *layout:time:29,worker:21,seq:13 name:uid runs_out:2033-*worker:2097151*
			SNOWFLAKE baidu => REFUSED*ran out on 2024-11-20*
			SNOWFLAKE nobody => REFUSED no generator is named nobody*
			SNOWFLAKE COUNT 100001 => REFUSED COUNT*100000
			SNOWFLAKE COUNT => ERR syntax error
			SNOWFLAKE.CREATE x LAYOUT time:42,worker:10,seq:12 => REFUSED LAYOUT has 64 bits*
			SNOWFLAKE.CREATE x LAYOUT twitter WORKER 1024 => REFUSED WORKER*
			SNOWFLAKE.CREATE x LAYOUT twitter UNIT fast => REFUSED UNIT*
			SNOWFLAKE.CREATE x LAYOUT baidu => REFUSED*EPOCH*
			SNOWFLAKE x => REFUSED no generator*
			ULID V4 => ERR syntax error
			ULID COUNT 0 => REFUSED COUNT*100000
			TYPEID => ERR wrong number*
			TYPEID user NODASH => ERR syntax error
			TYPEID User => REFUSED a TypeID's prefix*
			UUID V5 => ERR syntax error`,
	} {
		t.Run(name, func(t *testing.T) { play(t, client, script) })
	}

	t.Run("names with the same settings", func(t *testing.T) {
		expect(t, client, "SNOWFLAKE.CREATE mine LAYOUT twitter", "OK")
		var ids []int64
		for range 20 {
			for _, name := range []string{"default", "twitter", "mine"} {
				batch, err := client.Do(t.Context(), "SNOWFLAKE", name, "COUNT", 5000).Int64Slice()
				if err != nil || len(batch) != 5000 {
					t.Fatal(len(batch), err)
				}
				ids = append(ids, batch...)
			}
		}
		if !slices.IsSorted(ids) || len(slices.Compact(ids)) != len(ids) {
			t.Fatal("the IDs do not rise")
		}
		mentions(t, do(t, client, fmt.Sprint("SNOWFLAKE.DECODE ", ids[0])), "worker:1023", fmt.Sprint("time:", time.Now().UTC().Year()))
	})

	t.Run("uuids", func(t *testing.T) {
		for command, shape := range map[string]string{
			"UUID":           `^[0-9a-f]{8}-[0-9a-f]{4}-7[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$`,
			"UUID v4 NODASH": `^[0-9a-f]{12}4[0-9a-f]{3}[89ab][0-9a-f]{15}$`,
			"ulid":           `^0[0-9A-HJKMNP-TV-Z]{25}$`,
			"typeid api_key": `^api_key_0[0-9a-hjkmnp-tv-z]{25}$`,
		} {
			if got := do(t, client, command); !regexp.MustCompile(shape).MatchString(got) {
				t.Errorf("%s: got %q", command, got)
			}
		}
		for _, command := range []string{"UUID", "ULID", "TYPEID user"} {
			ids, err := client.Do(t.Context(), words(command+" COUNT 20000")...).StringSlice()
			if err != nil || !slices.IsSorted(ids) || len(slices.Compact(ids)) != 20_000 {
				t.Fatal(command, "does not rise", err)
			}
		}
		const script = "return {#redis.call('ULID'), #redis.call('typeid', ''), #redis.call('TYPEID', 'a', 'COUNT', 3), redis.pcall('TYPEID').err and 1}"
		if got, err := client.Eval(t.Context(), script, nil).Int64Slice(); err != nil || !slices.Equal(got, []int64{26, 26, 3, 1}) {
			t.Errorf("a script got %v, %v", got, err)
		}
	})
}

func TestLocalCountersOutliveTheQuorum(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, 3, testcluster.Options{})
	expect(t, cluster.Nodes[0].Client(), "SEQ.RULE SET k MODE local STEP 200", "OK")
	seen, latest := map[int64]bool{}, map[*testcluster.Node]int64{}
	note := func(n *testcluster.Node, id int64) {
		t.Helper()
		if seen[id] || id <= latest[n] {
			t.Fatalf("%s gave %d after %d", n.Name, id, latest[n])
		}
		seen[id], latest[n] = true, id
	}
	take := func(n *testcluster.Node, count int) {
		t.Helper()
		client := n.Client()
		for range count {
			note(n, number(t, client, "INCR k"))
		}
	}
	for _, n := range cluster.Nodes {
		take(n, 300)
		// A transaction goes through the log, and the node's own IDs must then pass it.
		replies, err := n.Client().TxPipelined(t.Context(), func(p redis.Pipeliner) error { return p.Incr(t.Context(), "k").Err() })
		if err != nil {
			t.Fatal(err)
		}
		note(n, replies[0].(*redis.IntCmd).Val())
		take(n, 1)
	}
	survivor := cluster.Follower()
	mentions(t, do(t, survivor.Client(), "SEQ.RULE SET k MODE ordered"), "cannot leave local")
	for _, n := range cluster.Others(survivor) {
		n.Kill()
	}
	survivor.AwaitInfo("raft_leader", "")
	take(survivor, 199)
	mentions(t, do(t, survivor.Client(), "INCRBY k 1000"), "LOADING")
	mentions(t, do(t, survivor.Client(), "UUID"), "-7")
	mentions(t, do(t, survivor.Client(), "TYPEID user"), "user_0")

	survivor.Kill()
	for _, n := range cluster.Nodes {
		n.Start()
	}
	cluster.Leader()
	for _, n := range cluster.Nodes {
		take(n, 300)
	}
}

func TestARuleWhosePeriodsSummerTimeMergesIsWarnedOf(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	play(t, node.Client(), `
		SEQ.RULE SET hourly FORMAT {yy}{mm}{dd}{hh}{n} ZONE Europe/Berlin => OK
		SEQ.RULE SET steady FORMAT {yy}{mm}{dd}{hh}{mi}{n} ZONE Asia/Shanghai => OK
		SEQ.RULE SET fine FORMAT {yy}{mm}{dd}{hh}{mi}{n} => OK
		SEQ.RULE SET f* ZONE Europe/Berlin CASCADE => OK`)
	node.AwaitLog("rule=fine zone=Europe/Berlin")
	if log := node.Log.String(); strings.Count(log, "the whole repeated hour is one period") != 1 {
		t.Fatalf("want one warning in:\n%s", log)
	}
}
