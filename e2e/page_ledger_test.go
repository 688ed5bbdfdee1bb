package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/internal/testing/torture/rig"
)

// opens shows a counter's details by their address.
func (b *browser) opens(key string) {
	b.t.Helper()
	b.eval(fmt.Sprintf("location.hash = new URLSearchParams({ key: %q })", key))
	b.awaits(fmt.Sprintf(`document.querySelector("#details-key").innerText === %q && !!details.querySelector("dd")`, key))
}

// listsPositions waits until the ledger shows exactly some positions, given with commas.
func (b *browser) listsPositions(want string) {
	b.t.Helper()
	b.awaits(fmt.Sprintf(`[...ledger.querySelectorAll('[data-label="Position"]')].map(e => e.innerText).join() === %q`, want))
}

// checkLastIDs goes on in the session of TestPageOpensDetailsOnDemand, as does checkLedger.
func checkLastIDs(t *testing.T, b *browser, client *redis.Client) {
	play(t, client, `
		SEQ.RULE SET raised FORMAT B-{n:5} => OK
		SEQ.NEXT raised => B-00001
		SEQ.RAISE raised 49 => 49
		SEQ.RULE SET hits TALLY yes => OK
		INCRBY hits 7 => 7
		SEQ.RULE SET audited MODE gapless LEDGER yes FORMAT OLD-{n:6} => OK
		SEQ.NEXT audited => OLD-000001
		SEQ.RULE SET audited FORMAT NEW-{n:6} => OK`)
	for n := range 12 {
		number(t, client, fmt.Sprint("SEQ.RAISE audited ", 38+n))
	}
	b.opens("raised")
	b.sees("#details", "Value\n49", "need not be an ID that anyone got", "Value in the FORMAT\nB-00049")
	b.is(`details.innerText.includes("Last ID")`, "false")
	b.opens("hits")
	b.is(`details.innerText.includes("ID")`, "false")
	b.opens("audited")
	b.sees("#details", "Last ID in the ledger\nOLD-000001", "Value\n49")
	b.is(`details.innerText.includes("NEW-0")`, "false")
	expect(t, client, "SEQ.VOID audited OLD-000001 torn", "1")
	b.sees("#details-fields", "OLD-000001 (void)")
}

func checkLedger(t *testing.T, b *browser, node *testcluster.Node) {
	as := func(token string) *redis.Client {
		client := redis.NewClient(&redis.Options{Addr: node.Addr, Password: token})
		t.Cleanup(func() { _ = client.Close() })
		return client
	}
	configure(t, node.Client(), "SEQ.RULE SET bills MODE gapless LEDGER yes FORMAT BILL-{yyyy}-{n:5}",
		"SEQ.TOKEN ADD till-token bills NAME till", "SEQ.TOKEN ADD books-token bills NAME books ACCESS write")
	till := as("till-token")
	first := do(t, till, "SEQ.NEXT bills ONCE order-1")
	prefix := strings.TrimSuffix(first, "00001")
	do(t, till, "SEQ.NEXT bills COUNT 3 ONCE run-2")
	do(t, till, "SEQ.NEXT bills ONCE "+first) // a request that looks like an ID
	do(t, till, "SEQ.NEXT bills COUNT 14 ONCE run-3")
	expect(t, node.Client(), "SEQ.RAISE bills 30", "30")
	reason := strings.Repeat("cancelled ", 7) + "by telephone"
	succeeds(t, as("books-token").Do(t.Context(), "SEQ.VOID", "bills", prefix+"00019", reason).Err())
	_, voided, _ := strings.Cut(do(t, till, "SEQ.LOOKUP bills "+prefix+"00019"), "voided_time:")

	b.opens("bills")
	b.listsPositions("20,19,18,17,16,15,14,13,12,11")
	b.sees("#ledger tr", "20 to 30", "in period "+prefix[5:9], "Reason: raised")
	b.sees("#ledger tr:nth-child(2)", "UTC by till", "Voided "+strings.Replace(voided[:19], "T", " ", 1)+" UTC by books", "Reason: "+reason)
	b.is(`[...ledger.querySelectorAll(".id")].filter(id => id.offsetHeight > 25).length`, "0")

	b.clicks("#older")
	b.listsPositions("10,9,8,7,6,5,4,3,2,1")
	b.is("[older.ariaDisabled, newer.ariaDisabled]", "true,false")
	do(t, till, "SEQ.NEXT bills")
	b.sees("#ledger-note", "Positions 1 to 10 of 21")
	b.clicks("#newer")
	b.listsPositions("20,19,18,17,16,15,14,13,12,11")
	b.clicks("#newer")
	b.listsPositions("21,20,19,18,17,16,15,14,13,12")

	for _, c := range []struct{ text, positions string }{
		{`"` + prefix + `00003"`, "3"}, {"run-2", "4,3,2"}, {first, "5,1"}, {prefix + "00025", "20"}, {"BILL-1999-00003", ""},
		{"order-1", "1"}, {strings.Repeat("k", 3000), ""}, {"run-3", "15,14,13,12,11,10,9,8,7,6"},
	} {
		b.enters("#ledger-search", c.text)
		b.listsPositions(c.positions)
	}
	b.sees("#ledger-note", "took more IDs")
	b.enters("#ledger-search", "run-9")
	b.sees("#ledger-note", "no entry with this ID or request")
	b.enters("#ledger-search", prefix+"00012")
	b.listsPositions("12")
	b.clicks("#ledger button")
	b.listsPositions("17,16,15,14,13,12,11,10,9,8")
}

func TestThePagesLedgerMindsPeriodsAndRemovedEntries(t *testing.T) {
	t.Parallel()
	r := rig.New(t, 1)
	setDate(r, "2026-12-30")
	node := r.Nodes[0].Start()
	awaitFormat(dataformat.Newest(), node)
	play(t, node.Client(), `
		SEQ.RULE SET bill MODE gapless LEDGER 2 FORMAT {yyyy}-{n} => OK
		SEQ.NEXT bill COUNT 5 ONCE old => *`)
	r.Nodes[0].Stop()
	setDate(r, "2027-01-05")
	play(t, r.Nodes[0].Start().Client(), `
		SEQ.NEXT bill COUNT 12 => *
		SEQ.NEXT bill AT 2026-12-31 => 2026-6`)
	for query, want := range map[string]string{
		"upTo=8": "2027-3 2027-2 2027-1", "upTo=2": "2027-1", "find=2026-6": "2026-6", "find=2027-6": "2027-6", "find=2026-5": "", "find=old": "",
		"upTo=99": "2026-6 2027-12 2027-11 2027-10 2027-9 2027-8 2027-7 2027-6 2027-5 2027-4",
	} {
		testcluster.Eventually(t, query, func() error {
			var view struct {
				Entries     []struct{ ID string }
				First, Last int
			}
			succeeds(t, json.Unmarshal([]byte(webBody(t, node, "GET /status/ledger?key=bill&"+query, http.StatusOK)), &view))
			var ids []string
			for _, e := range view.Entries {
				ids = append(ids, e.ID)
			}
			if strings.Join(ids, " ") != want || view.First != 6 || view.Last != 18 {
				return fmt.Errorf("got %+v, want %s", view, want)
			}
			return nil
		})
	}
	mentions(t, webBody(t, node, "GET /status/counter?key=bill", http.StatusOK), `"period":"2027"`, `"id":"2026-6"`)
	mentions(t, webBody(t, node, "GET /status/ledger?key=bill&upTo=x", http.StatusBadRequest), "position")
}
