package e2e

import (
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/internal/testing/torture/faulty"
	"github.com/incrd/incrd/internal/testing/torture/rig"
)

func noonOf(date string) time.Time {
	day, _ := time.Parse(time.DateOnly, date)
	return day.Add(12 * time.Hour)
}

// setDate sets every node's clock to noon of a date.
func setDate(r *rig.Rig, date string) {
	offset := time.Until(noonOf(date))
	for _, n := range r.Nodes {
		n.Change(func(s *faulty.Settings) { s.ClockOffset = offset })
	}
}

// restartOn kills all nodes and starts them on a date, since a running leader takes a while to believe such a step.
func restartOn(r *rig.Rig, date string) *redis.Client {
	for _, n := range r.Awake() {
		n.Kill()
	}
	setDate(r, date)
	r.Revive()
	return r.Others(r.Leader())[0].Client()
}

func TestATAcrossAYearsEndAFailoverAClockResetAndARestore(t *testing.T) {
	t.Parallel()
	// A restore goes by the later of the machine's clock and --not-before, so these dates lie far ahead.
	r := rig.New(t, 3, calmElections...)
	setDate(r, "2096-12-31")
	play(t, r.Found().Leader().Client(), `
		SEQ.RULE SET inv MODE gapless LEDGER yes FORMAT {yyyy}-{n} => OK
		SEQ.NEXT inv ONCE a => 2096-1`)
	play(t, restartOn(r, "2097-01-01"), `
		SEQ.NEXT inv ONCE b => 2097-1
		SEQ.NEXT inv AT 2096-12-31 ONCE c => 2096-2
		SEQ.NEXT inv AT 2095-12-31 => REFUSED 2095-12-31 is in neither*`)
	r.Leader().Kill()
	play(t, r.Leader().Client(), `
		SEQ.NEXT inv AT 2096-12-31 ONCE c => 2096-2
		SEQ.NEXT inv AT 2096-12-30 COUNT 2 ONCE d => [2096-3 2096-4]`)
	play(t, restartOn(r, "2098-06-01"), `
		SEQ.NEXT inv ONCE e => 2098-1
		SEQ.NEXT inv AT 2097-12-31 ONCE f => 2097-2`)
	client := restartOn(r, "2097-01-02")
	configure(t, client, "SEQ.CLOCK RESET")
	play(t, client, `
		SEQ.NEXT inv AT 2096-12-31 ONCE g => 2096-5
		SEQ.NEXT inv ONCE h => 2097-3`)
	backup := filepath.Join(t.TempDir(), "backup")
	testcluster.MustCLI(t, "backup", backup, "--addr", r.Leader().Addr)
	play(t, client, `SEQ.NEXT inv AT 2096-12-31 ONCE lost => 2096-6`)

	heir := rig.New(t, 1)
	setDate(heir, "2097-01-03")
	restored := heir.Nodes[0]
	restored.Dir = filepath.Join(t.TempDir(), "restored")
	testcluster.MustCLI(t, "restore", backup, "--data", restored.Dir, "--skip", "100", "--not-before", "2097-01-03T00:00:00Z")
	play(t, restored.Start().Client(), `
		SEQ.NEXT inv AT 2096-12-31 => REFUSED inv is held*
		SEQ.RAISE inv 3 => 3
		SEQ.NEXT inv AT 2096-12-31 => REFUSED another system may have numbered*at least 5*
		SEQ.RAISE inv 6 AT 2096-12-31 => 6
		SEQ.NEXT inv AT 2096-12-31 => 2096-7
		SEQ.NEXT inv AT 2096-12-30 COUNT 2 ONCE d => [2096-3 2096-4]
		SEQ.LOOKUP inv 2096-6 => map[*state:skipped*
		SEQ.NEXT inv => 2097-4`)
	var got []string
	for row := range strings.Lines(testcluster.MustCLI(t, "ledger", "inv", "--period", "2096", "--addr", restored.Addr)) {
		cells := strings.Split(row, ",")
		got = append(got, cells[0]+":"+cells[3])
	}
	if want := "position:first 1:1 3:2 4:3 5:4 8:5 10:6 11:7"; strings.Join(got, " ") != want {
		t.Errorf("the ledger of 2096 is %q, want %s", got, want)
	}
}

func TestACountServesEveryKindOfKey(t *testing.T) {
	t.Parallel()
	opts := steadyLeader
	opts.Password = "admin"
	node := testcluster.Start(t, 3, opts).Follower()
	client, ctx := node.Client(), t.Context()
	for _, mode := range []string{"ordered", "gapless", "local"} {
		for name, format := range map[string]string{"plain": "N{n:4}", "coded": "C{code:8}{check}"} {
			key := mode + ":" + name
			configure(t, client, "SEQ.RULE SET "+key+" MODE "+mode+" FORMAT "+format)
			// The first requests go through the log, and later ones are served from a range if the mode has one.
			var last int64
			for range 5 {
				ids, err := client.Do(ctx, "SEQ.NEXT", key, "COUNT", 3).StringSlice()
				if err != nil || len(ids) != 3 {
					t.Fatalf("%s gave %q, %v", key, ids, err)
				}
				for i, id := range ids {
					decoded := redis.NewMapStringIntCmd(ctx, "SEQ.DECODE", key, id)
					succeeds(t, client.Process(ctx, decoded))
					n := decoded.Val()["number"]
					if n <= last || n != last+1 && (i > 0 || mode == "gapless") {
						t.Fatalf("%s gave %q, in which %d follows %d", key, ids, n, last)
					}
					last = n
				}
			}
			once := "SEQ.NEXT " + key + " ONCE a COUNT 2"
			expect(t, client, once, do(t, client, once))
			play(t, client, "SEQ.NEXT "+key+" AT 2026-12-31 => REFUSED*has no date*")
		}
	}
	play(t, client, `
		SEQ.RULE SET inv MODE gapless LEDGER yes FORMAT R{n} => OK
		SEQ.NEXT inv count 1 => [R1]
		EVAL return(redis.call('SEQ.NEXT',KEYS[1],'COUNT',2,'ONCE','s')) 1 inv => [R2 R3]
		EVAL return(redis.call('SEQ.LOOKUP',KEYS[1],'REQUEST','s')[6]) 1 inv => R2
		EVAL return(redis.call('SEQ.NEXT',KEYS[1],'ONCE','')) 1 inv => REFUSED*not empty*
		SEQ.LOOKUP inv REQUEST t => (nil)
		SEQ.LOOKUP inv ONCE s => ERR syntax error
		SEQ.NEXT inv COUNT 1001 => REFUSED*at most 1000*
		SEQ.NEXT inv COUNT 0 => REFUSED COUNT must be from 1 to 100000
		SEQ.NEXT inv COUNT x => ERR value is not an integer*
		SEQ.NEXT inv COUNT 1 COUNT 2 => ERR syntax error
		SEQ.NEXT inv COUNT => ERR syntax error
		SEQ.NEXT inv AT 2026-02-30 => REFUSED AT needs a day*
		SEQ.RAISE inv 5 AT 31.12.2026 => REFUSED AT needs a day*
		SEQ.TOKEN ADD till-token * MAXCOUNT 2 => OK`)
	block := client.TxPipeline()
	first, second := block.Do(ctx, "SEQ.NEXT", "inv", "COUNT", 2), block.Do(ctx, "SEQ.NEXT", "inv")
	if _, err := block.Exec(ctx); err != nil || flat(first.Val())+" "+flat(second.Val()) != "R4 R5 R6" {
		t.Errorf("got %v and %v", first, second)
	}
	if ids := client.Do(ctx, "SEQ.NEXT", "many", "COUNT", 100_000).Val(); !strings.HasSuffix(flat(ids), " 99999 100000") {
		t.Errorf("the largest count gave %.100v", flat(ids))
	}
	till := redis.NewClient(&redis.Options{Addr: node.Addr, Password: "till-token"})
	t.Cleanup(func() { _ = till.Close() })
	play(t, till, `
		SEQ.NEXT inv COUNT 2 => [R7 R8]
		SEQ.NEXT inv COUNT 3 => *MAXCOUNT*
		SEQ.NEXT local:plain COUNT 3 => *MAXCOUNT*
		SEQ.RAISE inv 9 AT 2026-12-31 => NOPERM*`)
}

func TestCountsAndDatesWaitForDataFormat3(t *testing.T) {
	t.Parallel()
	play(t, testcluster.Alone(t, testcluster.Options{Flags: []string{"--max-format", "2"}}).Client(), `
		SEQ.NEXT inv COUNT 2 => REFUSED*format 3*
		SEQ.NEXT inv AT 2026-12-31 => REFUSED*format 3*
		SEQ.RAISE inv 1 AT 2026-12-31 => REFUSED*format 3*
		SEQ.LOOKUP inv REQUEST a => REFUSED*format 3*
		SEQ.NEXT inv ONCE a => 1`)
}

func TestAPatternExportsTheLedgersThatATokenCanRead(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{Password: "admin"})
	configure(t, node.Client(), "SEQ.RULE SET [a]:* MODE gapless LEDGER yes", "SEQ.RULE SET [a]:plain LEDGER no", "SEQ.TOKEN ADD reader [a]:* ACCESS read",
		"SEQ.RULE SET a:* MODE gapless LEDGER yes")
	play(t, node.Client(), `
		INCR [a]:y => 1
		INCRBY [a]:x;=1 2 => 2
		INCR [a]:plain => 1
		INCR a:z => 1`)
	export := func(args ...string) (string, bool) {
		return testcluster.CLI(t, append([]string{"ledger", "--addr", node.Addr, "--password", "reader"}, args...)...)
	}
	output, _ := export("[a]:*")
	if rows := strings.Split(output, "\n"); len(rows) != 5 || !strings.HasPrefix(rows[0], "key,position,state,") ||
		!strings.HasPrefix(rows[2], "[a]:x;'=1,2,issued,2,") || !strings.HasPrefix(rows[3], "[a]:y,1,issued,1,") {
		t.Errorf("got %s", output)
	}
	output, _ = export("*y", "--json")
	mentions(t, output, `{"key":"[a]:y","position":1,`)
	output, _ = export("[a]:y", "--json")
	mentions(t, output, `{"position":1,`)
	if output, ok := export("a:*"); ok || !strings.Contains(output, "no key that matches a:* has a ledger") {
		t.Errorf("got %s", output)
	}
}
