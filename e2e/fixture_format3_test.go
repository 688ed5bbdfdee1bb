package e2e

import (
	"crypto/sha256"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// These keys have a dot after their part, unless they are gapless.
const fixtureFile = `
rules:
  "%.family.*": {start: 100}
  "%.family.child": {max: 5000}
  "%.stock": {tally: yes}
  "%.week": {format: "{wyyyy}W{ww}-{n}", reset: weekly, zone: ` + fixtureZone + `}
  "%.consonants": {format: "{code:6}{check}", alphabet: consonants}
  "%.hex": {format: "{code:6}", alphabet: "chars:0123456789ABCDEF"}
generators:
  "%.sharded": {layout: "time:41,worker:4,seq:10,shard:8"}
tokens:
  "%-reader": {sha256: HASH, patterns: ["%.*"], access: read}
`

func (f fixture) date(t *testing.T) time.Time {
	date, err := time.Parse("20060102", f.day)
	succeeds(t, err)
	return date
}

// lastYear returns the option AT for a day of the fiscal year before the fixture's, and the start of that day's serials.
func (f fixture) lastYear(t *testing.T) (at, prefix string) {
	date := f.date(t).AddDate(-1, 0, 0)
	return " AT " + date.Format(time.DateOnly), date.Format("20060102-")
}

// writeFormat3 applies a file, and stores young and old keys, a key's database, a rotated token and backdated IDs.
func (f fixture) writeFormat3(t *testing.T, node *testcluster.Node, part string) {
	t.Helper()
	hash := fmt.Sprintf("%x", sha256.Sum256([]byte(part+"-reading")))
	applies(t, node, strings.NewReplacer("%", part, "HASH", hash).Replace(fixtureFile), "", 0)
	client := node.Client()
	at, late := f.lastYear(t)
	expectIn(t, client, part, [][2]string{
		{"INCR %.family.child", "100"},
		{"INCRBY %.stock 5", "5"},
		{"INCR %.young", "1"},
		{"SEQ.RAISE %.old 1", "1"},
		{"SEQ.NEXT %.batch COUNT 3 ONCE request", "[1 2 3]"},
		{"MSET %.gone.1 1 %.gone.2 2", "OK"},
		{"SEQ.DROPALL %.gone.* FORCE", "OK"},
		{"SEQ.RULE SET %:late LEDGER yes FORMAT {yyyy}{mm}{dd}-{n} RESET yearly YEARSTART " + f.fiscalYear.start, "OK"},
		{"SEQ.RAISE %:late 7" + at, "7"},
		{"SEQ.TOKEN ADD %-first %:late NAME %-app MAXCOUNT 5 MAXKEYS 1", "OK"},
		{"SEQ.TOKEN ADDPATTERN %-app %.metered.*", "1"},
	})
	expectIn(t, clientWith(t, node.Addr, part+"-first", nil), part, [][2]string{
		{"SEQ.NEXT %:late COUNT 2 ONCE request" + at, "[" + late + "8 " + late + "9]"},
		{"SEQ.NEXT %:late" + at, late + "10"},
		{"SEQ.VOID %:late " + late + "10 misprint", "1"},
		{"INCR %.metered.1", "1"},
	})
	expectIn(t, client, part, [][2]string{
		{"SEQ.NEXT %:late" + at, late + "11"},
		{"SEQ.TOKEN ROTATE %-app %-second", "OK"},
		{"SEQ.TOKEN DEL %-first", "1"},
		{"SEQ.TOKEN ROTATE %-app %-third", "OK"},
	})
	expectIn(t, clientWith(t, node.Addr, "", nil), part, [][2]string{{"SELECT 3", "OK"}, {"INCR %.owned", "1"}})
	f.isOfTheWeek(t, do(t, client, "SEQ.NEXT "+part+".week"), 1)
	for _, key := range []string{part + ".consonants", part + ".hex"} {
		expect(t, client, "SEQ.DECODE "+key+" "+do(t, client, "SEQ.NEXT "+key+" ONCE request"), "map[number:1]")
	}
	configure(t, client, "SET "+part+".last-sharded "+do(t, client, "SNOWFLAKE "+part+".sharded SHARD 255"))
}

// isOfTheWeek requires the nth serial of the fixture's week, or any serial if midnight has passed since.
func (f fixture) isOfTheWeek(t *testing.T, got string, n int) {
	t.Helper()
	year, week := f.date(t).ISOWeek()
	if want := fmt.Sprintf("%dW%02d-%d", year, week, n); got != want && dayInFixtureZone(t) <= f.day {
		t.Fatalf("got the serial %q, want %q", got, want)
	}
}

// holdsFormat3 checks what writeFormat3 wrote, after counters have jumped by skip.
func (f fixture) holdsFormat3(t *testing.T, node *testcluster.Node, part string, skip int) {
	t.Helper()
	client := node.Client()
	at, late := f.lastYear(t)
	expectIn(t, client, part, [][2]string{
		{"SEQ.RULE SET %.family.* INCREMENT 2 OFFSET 0 MAX 101", "OK"}, // the child inherits all but its own MAX
		{"INCR %.family.child", strconv.Itoa(102 + skip)},
		{"DECR %.stock", "4"},
		{"EXPIRE %.young 60", "1"},
		{"SEQ.NEXT %.batch COUNT 3 ONCE request", "[1 2 3]"},
		{"SEQ.NEXT %:late COUNT 2 ONCE request" + at, "[" + late + "8 " + late + "9]"},
	})
	backdated := late + "12"
	if skip > 0 {
		backdated = "another system may have numbered"
	}
	mentionsIn(t, client, part, [][2]string{
		{"EXPIRE %.old 60", "is not a new key"},
		{"DEL %.family.child", "refusing to delete"},
		{"SEQ.NEXT %.batch ONCE request", "first made with COUNT 3"},
		{"SEQ.LOOKUP %:late REQUEST request", "id:" + late + "8"},
		{"SEQ.LOOKUP %:late " + late + "10", "voided_by:%-app"},
		{"SEQ.NEXT %:late" + at, backdated},
		{"SNOWFLAKE %.sharded", "give a SHARD from 0 to 255"},
	})
	mentionsIn(t, clientWith(t, node.Addr, node.Password, nil), part, [][2]string{{"SELECT 4", "OK"}, {"INCR %.owned", "belongs to database 3"}})
	f.isOfTheWeek(t, do(t, client, "SEQ.NEXT "+part+".week"), 2+skip)
	if id, last := number(t, client, "SNOWFLAKE "+part+".sharded SHARD 5"), number(t, client, "GET "+part+".last-sharded")-int64(skip); id <= last || id&255 != 5 {
		t.Errorf("%s.sharded gave %d after %d", part, id, last)
	}
	holdsCodesOfFormat3(t, client, part, skip)
	holdsTokensOfFormat3(t, node, part, late)
}

func holdsCodesOfFormat3(t *testing.T, client *redis.Client, part string, skip int) {
	t.Helper()
	for _, key := range []string{part + ".consonants", part + ".hex"} {
		expect(t, client, "SEQ.DECODE "+key+" "+do(t, client, "SEQ.NEXT "+key+" ONCE request"), "map[number:1]")
		expect(t, client, "SEQ.DECODE "+key+" "+do(t, client, "SEQ.NEXT "+key), fmt.Sprintf("map[number:%d]", 2+skip))
	}
	// A rule that is made anew gets its secret from the cluster's seed.
	first := do(t, client, "SEQ.NEXT "+part+".hex ONCE request")
	expectIn(t, client, part, [][2]string{
		{"SEQ.DROP %.hex", "1"},
		{"SEQ.RULE DEL %.hex", "1"},
		{"SEQ.RULE SET %.hex FORMAT {code:6} ALPHABET chars:0123456789ABCDEF", "OK"},
		{"SEQ.DECODE %.hex " + first, "map[number:1]"},
	})
}

// holdsTokensOfFormat3 requires a token to have kept its limits, its keys and its numbers beyond its first secret.
func holdsTokensOfFormat3(t *testing.T, node *testcluster.Node, part, late string) {
	t.Helper()
	mentionsIn(t, clientWith(t, node.Addr, part+"-second", nil), part, [][2]string{
		{"INCRBY %.metered.1 6", "MAXCOUNT is 5"},
		{"INCR %.metered.2", "MAXKEYS of 1"},
		{"SEQ.VOID %:late " + late + "11 misprint", "did not take"},
	})
	expectIn(t, clientWith(t, node.Addr, part+"-third", nil), part, [][2]string{{"SEQ.VOID %:late " + late + "9 misprint", "1"}})
	mentionsIn(t, clientWith(t, node.Addr, part+"-first", nil), part, [][2]string{{"GET %:late", "WRONGPASS"}})
	reader := clientWith(t, node.Addr, part+"-reading", nil)
	expectIn(t, reader, part, [][2]string{{"GET %.stock", "4"}})
	mentionsIn(t, reader, part, [][2]string{{"INCR %.stock", "NOPERM"}})
}
