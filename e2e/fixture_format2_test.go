package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// These are the first two codes of each part's key with a given SECRET. No release may write them otherwise.
var fixtureCodes = map[string][2]string{"snapshot": {"C-M31Q7DN", "C-N8PGSAQ"}, "log": {"C-WF9HV8F", "C-E4ZWQT6"}}

// A fiscalYear has a YEARSTART, and the name that {fy}-{fyend:2} gives it.
type fiscalYear struct{ start, name string }

// fiscalYearAround begins months before a time and ends months after it, so no test runs into the next.
func fiscalYearAround(now time.Time) fiscalYear {
	year, month, _ := now.AddDate(0, -6, 0).Date()
	return fiscalYear{fmt.Sprintf("%02d-15", month), fmt.Sprintf("%d-%02d", year, (year+1)%100)}
}

// writeFormat2 stores ledgers, codes, fiscal years, a pause, a script's effects and worker leases.
func (f fixture) writeFormat2(t *testing.T, node *testcluster.Node, part string) {
	t.Helper()
	client := node.Client()
	// The token is sent whether or not the node asks for one, so that the ledger names it.
	writer := clientWith(t, node.Addr, part+"-writer", nil)
	for _, step := range []struct {
		client        *redis.Client
		command, want string
	}{
		{client, "SEQ.RULE SET %:ledger:* LEDGER 36500 FORMAT {key}/{n:3}", "OK"},
		{writer, "SEQ.NEXT %:ledger:acme ONCE request", "acme/001"},
		{client, "INCRBY %:ledger:acme 2", "3"},
		{writer, "SEQ.VOID %:ledger:acme acme/002 misprint", "1"},
		{client, "SEQ.RAISE %:ledger:acme 10", "10"},
		{client, "SEQ.NEXT %:ledger:acme", "acme/011"},
		{writer, "SEQ.NEXT %:share ONCE request", "1"},
		{client, "SEQ.RULE SET %:code FORMAT C-{code:6}{check} ALPHABET base32 SECRET 000102030405060708090a0b0c0d0e0f", "OK"},
		{client, "SEQ.NEXT %:code", fixtureCodes[part][0]},
		{client, "SEQ.RULE SET %:random FORMAT {code:12}", "OK"},
		{client, "SEQ.RULE SET %:fiscal FORMAT {fy}-{fyend:2}/{n} RESET yearly YEARSTART " + f.fiscalYear.start, "OK"},
		{client, "SEQ.NEXT %:fiscal", f.fiscalYear.name + "/1"},
		{client, "SEQ.RAISE %:fiscal 40", "40"},
		{client, "SEQ.RAISE %:paused 7", "7"},
		{client, "SEQ.RULE SET %:paused PAUSED yes", "OK"},
		{client, "EVAL redis.call('SET',KEYS[1],-5);return(redis.call('INCR',KEYS[1])) 1 %:scripted", "-4"},
		{client, fmt.Sprintf("SNOWFLAKE.CREATE %%:pool LAYOUT discord POOL %d %[1]d", len(part)), "OK"},
	} {
		expect(t, step.client, strings.ReplaceAll(step.command, "%", part), step.want)
	}
	// The 1 keeps the code's leading zeros.
	configure(t, client, "SET "+part+":first-random 1"+do(t, client, "SEQ.NEXT "+part+":random"))
	leaseWindow(t, client, part, "released")
	expect(t, client, "SNOWFLAKE.RELEASE "+part+":pool released", "1")
	_, untilMs := leaseWindow(t, client, part, "holder")
	configure(t, client, fmt.Sprintf("SET %s:window-end %d", part, untilMs))
}

// leaseWindow waits for the next window of the only worker in a part's pool.
func leaseWindow(t *testing.T, client *redis.Client, part, holder string) (fromMs, untilMs int64) {
	t.Helper()
	var window map[string]int64
	testcluster.Eventually(t, "a worker lease", func() error {
		reply := do(t, client, "SNOWFLAKE.LEASE "+part+":pool "+holder)
		window = map[string]int64{}
		for field := range strings.FieldsSeq(strings.TrimPrefix(reply, "map[")) {
			var n int64
			name, value, _ := strings.Cut(field, ":")
			if _, err := fmt.Sscanf(value, "%d", &n); err == nil {
				window[name] = n
			}
		}
		if window["worker"] != int64(len(part)) {
			return fmt.Errorf("the reply is %s", reply)
		}
		return nil
	})
	return window["from_ms"], window["until_ms"]
}

// holdsFormat2 checks what writeFormat2 wrote, after counters have jumped by skip.
func (f fixture) holdsFormat2(t *testing.T, node *testcluster.Node, part string, skip int) {
	t.Helper()
	client := node.Client()
	ask := func(command string) string { return do(t, client, strings.ReplaceAll(command, "%", part)) }
	read := func(key string) int64 { return number(t, client, "GET "+part+":"+key) - int64(skip) }
	wants := map[string][]string{
		"SEQ.LEDGER %:ledger:acme COUNT 1":        {"by:" + part + " ", "id:acme/001", "position:1", "request:request", "state:issued"},
		"SEQ.LOOKUP %:ledger:acme acme/002":       {"position:2", "reason:misprint", "state:void", "voided_by:" + part},
		"SEQ.LEDGER %:ledger:acme FROM 4 COUNT 1": {"first:4 ", "last:10 ", "reason:raised", "state:skipped"},
		"SEQ.LOOKUP %:ledger:acme acme/011":       {"position:5", "state:issued"},
		"SEQ.RULE LIST":                           {"ledger:36500", "alphabet:base32", "reset:yearly", "yearstart:" + f.fiscalYear.start},
		"INCR %:paused":                           {"is paused"},
		"DEL %:ledger:acme":                       {"which has a ledger"},
	}
	if skip > 0 {
		reason := map[bool]string{false: "reason:restore", true: "reason:raised"}[f.skipsByRaising]
		wants["SEQ.LEDGER %:ledger:acme FROM 6 COUNT 1"] = []string{"first:12 ", fmt.Sprintf("last:%d ", 11+skip), reason}
	}
	for command, parts := range wants {
		mentions(t, ask(command), parts...)
	}
	expectIn(t, client, part, [][2]string{
		{"SEQ.NEXT %:ledger:acme ONCE request", "acme/001"},
		{"SEQ.NEXT %:ledger:acme", fmt.Sprintf("acme/%03d", 12+skip)},
		{"SEQ.NEXT %:share ONCE request", "1"},
		{"SEQ.DECODE %:code " + fixtureCodes[part][1], "map[number:2]"},
		{"SEQ.DECODE %:code " + ask("SEQ.NEXT %:code"), fmt.Sprintf("map[number:%d]", 2+skip)},
		{"SEQ.DECODE %:random " + fmt.Sprint(read("first-random"))[1:], "map[number:1]"},
		{"SEQ.NEXT %:fiscal", fmt.Sprintf("%s/%d", f.fiscalYear.name, 41+skip)},
		{"GET %:scripted", fmt.Sprint(-4 + skip)},
		{"SNOWFLAKE.RELEASE %:pool released", "0"},
		{"SNOWFLAKE.RELEASE %:pool holder", "1"},
	})
	if fromMs, _ := leaseWindow(t, client, part, "successor"); fromMs < read("window-end") {
		t.Errorf("a window of %s:pool begins at %d, before the last has ended at %d", part, fromMs, read("window-end"))
	}
}
