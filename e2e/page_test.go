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
)

// makeOrders sets the counters order:0, order:1 and so on, without using them.
func makeOrders(t *testing.T, client *redis.Client, n int) {
	t.Helper()
	fill := client.Pipeline()
	for i := range n {
		fill.Set(t.Context(), fmt.Sprintf("order:%d", i), 1234567, 0)
	}
	_, err := fill.Exec(t.Context())
	succeeds(t, err)
}

func TestPageInChromium(t *testing.T) {
	t.Parallel()
	b := openBrowser(t, "secret")
	cluster := testcluster.Start(t, 3, testcluster.Options{Password: "secret", Flags: calmElections})
	leader := cluster.Leader()
	viewed, other := cluster.Others(leader)[0], cluster.Others(leader)[1]
	client := other.Client()
	const markup = `<img/src=x/onerror=document.title="run">`
	configure(t, client,
		"SET exact 9007199254740993", "SET "+markup+" 1", "SET bad\xff\u202e 1", "SEQ.RULE SET tickets MAX 100000000", "SET tickets 0",
		"SNOWFLAKE.CREATE <b>wide</b> LAYOUT time:41,worker:10,seq:12",
	)
	fill := client.Pipeline()
	for i := range 60 {
		fill.Incr(t.Context(), fmt.Sprintf("day:%02d", i))
	}
	if _, err := fill.Exec(t.Context()); err != nil {
		t.Fatal(err)
	}

	origin := "http://" + viewed.HTTPAddr + "/"
	b.call("Page.navigate", devtoolsParams{"url": origin})
	b.sees("#health", "Healthy, led by n")
	b.sees("#members", "n1", "n2", "n3", "leader", "follower", other.Addr)
	b.sees("#counters", "9007199254740993", "9,214,364,837,600,034,814", markup, `"bad\xff\u202e"`, "day:20")
	b.sees("#generators", "<b>wide</b>", "time:41,worker:10,seq:12", "2080-07-10", "ran out")
	if made := b.eval(`document.querySelectorAll("main img, main b").length`); made != "0" || b.prompts == 0 {
		t.Fatalf("names made %s elements, and the password was asked for %d times", made, b.prompts)
	}
	b.eval(`document.querySelector("#next").click()`)
	b.sees("#counters tr", "day:21")
	b.eval(`document.querySelector("#previous").click()`)
	b.sees("#counters tr", "exact")
	b.enters("#search", "?")
	b.sees("#counters-note", "No key matches")
	b.enters("#search", "y:59")
	b.sees("#counters tr", "day:59")

	b.enters("#decode-id", "1541815603606036480")
	b.sees("#decoded", "2022-06-28T16:07:40.105Z", "378")
	b.enters("#decode-id", "12x")
	b.sees("#decoded", "decimal integer")

	// The IDs go through another node than the one whose page is open.
	b.enters("#search", "tickets")
	testcluster.Eventually(t, "rates", func() error {
		number(t, client, "INCRBY tickets 100")
		shown := b.eval(`[...document.querySelectorAll("#rate, #counters td:nth-child(4), #counters td:nth-child(6)")].map(e => e.innerText).join("|")`)
		if fields := strings.Split(shown, "|"); len(fields) != 3 || strings.Contains("|"+shown, "|0|") || strings.Contains(shown, "–") {
			return fmt.Errorf("the cluster's rate, the key's and its time left are %s", shown)
		}
		if b.eval(`document.querySelector("#plot-line").getBBox().height > 0`) != "true" {
			return fmt.Errorf("the plot is flat at %s", shown)
		}
		return nil
	})

	leader.Kill()
	b.sees("#health", "1 of 3 members unreachable", " leads")
	b.sees("#members", leader.Addr)
	other.Kill()
	b.sees("#health", "No leader")
	viewed.Kill()
	b.sees("#health", "does not answer")
	for _, url := range b.requested {
		if !strings.HasPrefix(url, origin) {
			t.Errorf("the page loaded %s", url)
		}
	}
	complaints := b.complaints
	if outcome := b.eval(`(() => { try { document.body.innerHTML = "<b>"; } catch (e) { return e.name; } })()`); outcome != "TypeError" {
		t.Errorf("the page's policy lets text become markup: %s", outcome)
	}
	b.eval("0")
	b.complaints = complaints // all but that of the attempt
}

func TestPageOpensDetailsOnDemand(t *testing.T) {
	t.Parallel()
	b := openBrowser(t, "")
	node := testcluster.Alone(t, testcluster.Options{Flags: []string{"--backup-to", t.TempDir()}})
	client := node.Client()
	const secret = "000102030405060708090a0b0c0d0e0f"
	configure(t, client,
		"SEQ.RULE SET invoice:* MODE gapless LEDGER yes FORMAT <i>{key}-{yyyy}-{n:4}", "SEQ.RULE SET coupons FORMAT C{code:8}{check} SECRET "+secret,
		"SEQ.RULE SET serials FORMAT {yyyy}{mm}{dd}/{n}", "SNOWFLAKE.CREATE fleet LAYOUT twitter WORKER 7 POOL 100 199", "SET visits 5 EX 7300",
	)
	var invoice, coupon string
	for range 12 {
		invoice, coupon = do(t, client, "SEQ.NEXT invoice:acme"), do(t, client, "SEQ.NEXT coupons")
	}
	serial := do(t, client, "SEQ.NEXT serials")
	expect(t, client, "SEQ.VOID invoice:acme "+invoice+" <b>misprint", "1")
	mentions(t, do(t, client, "SNOWFLAKE.LEASE fleet <b>pod-1 600000"), "worker:100")

	b.visits(node)
	b.sees("#facts", "Data format "+formatText(dataformat.Newest()), "Last backup", "clock on time")
	b.sees("#counters", "invoice:acme")
	if n := b.requestsFor("counter") + b.requestsFor("rules") + b.requestsFor("workers"); n > 0 {
		t.Errorf("the page made %d requests for details that are closed", n)
	}
	for key, parts := range map[string][]string{
		"coupons":      {"Value in the FORMAT\n" + coupon, "FORMAT C{code:8}{check}"},
		"serials":      {serial, "Period", serial[:8]},
		"visits":       {"the defaults", "Expires in", "2 hours"},
		"invoice:acme": {"Last ID in the ledger\n" + invoice, "invoice:*", "MODE gapless", "LEDGER yes", "9,987", "void", "<b>misprint", "-0003"},
	} {
		b.clicks(fmt.Sprintf("#counters [data-key=%q]", key))
		b.sees("#details", parts...)
		b.is(`document.querySelectorAll("#ledger tr").length`, map[bool]string{true: "10", false: "0"}[key == "invoice:acme"])
		b.presses("Escape")
		b.awaits(fmt.Sprintf("!details.open && !location.hash.includes('key') && document.activeElement.dataset.key === %q", key))
	}

	b.clicks(`[data-key="invoice:acme"]`)
	expect(t, client, "SEQ.RAISE invoice:acme 20", "20")
	b.sees("#ledger tr", "13 to 20", "skipped", "raised")
	b.reloads()
	b.sees("#ledger tr", "13 to 20")
	checkLastIDs(t, b, client)
	checkLedger(t, b, node)
	b.clicks("#details-close")

	b.clicks("#rules-panel summary")
	b.sees("#rules", "coupons", "invoice:*", "FORMAT <i>{key}-{yyyy}-{n:4}")
	configure(t, client, "SEQ.RULE SET visits PAUSED yes")
	b.sees("#rules", "PAUSED yes")
	b.sees("#counters", "paused")
	b.clicks("#workers-panel summary")
	b.sees("#workers-panel", "<b>pod-1", "100", "minutes", "fleet has leased 1 of its 100 workers")
	expect(t, client, "SNOWFLAKE.RELEASE fleet <b>pod-1", "1")
	b.sees("#workers-panel", "fleet has leased 0 of")
	b.is(`document.querySelectorAll("b, i").length`, "0")
	for _, route := range []string{"rules", "counter?key=coupons"} {
		if body := webBody(t, node, "GET /status/"+route, http.StatusOK); strings.Contains(body, "SECRET") || strings.Contains(body, secret) {
			t.Errorf("%s shows the secret: %s", route, body)
		}
	}
}

func TestPageTakesPastedInput(t *testing.T) {
	t.Parallel()
	b := openBrowser(t, "")
	node := testcluster.Alone(t, testcluster.Options{})
	makeOrders(t, node.Client(), 5000)
	const family, flag = "👩\u200d👩\u200d👧", "🏴\U000e0067\U000e0062\U000e0077\U000e006c\U000e0073\U000e007f"
	// Only within an emoji does a joiner or a selector show.
	shownNames := map[string]string{
		"odd:" + family: "odd:" + family, "odd:❤\ufe0f" + flag: "odd:❤\ufe0f" + flag, "odd:\u202e" + family: `"odd:\u202e` + family + `"`,
		"odd:🍎\u200d🍎": `"odd:🍎\u200d🍎"`, "odd:a\ufe0f": `"odd:a\ufe0f"`, `odd:👩\u200d👧` + "\u200d": `"odd:👩\\u200d👧\u200d"`,
		"odd:" + family + " ": `"odd:` + family + ` "`,
	}
	for name := range shownNames {
		succeeds(t, node.Client().Set(t.Context(), name, 1, 0).Err())
	}
	configure(t, node.Client(), "SET OrDeR:4 1")
	b.visits(node)
	b.sees("#counters tr", "order:0")
	for _, shown := range shownNames {
		b.enters("#search", shown)
		b.awaits(fmt.Sprintf(`document.querySelector("#counters button")?.innerText === %s`, jsString(t, shown)))
	}

	b.eval(`location.hash += "&key=odd:a%EF%B8%8F"`)
	b.sees("#details-key", `"odd:a\ufe0f"`)
	b.clicks("#details-close")
	b.awaits(`!location.hash.includes("key")`)

	const id = "1541815603606036480"
	for _, pasted := range []string{`"` + id + `"`, strings.Repeat(" ", 50) + id, "1) (integer) " + id, id + ","} {
		b.enters("#decode-id", "x")
		b.sees("#decoded", "decimal integer")
		b.enters("#decode-id", pasted)
		b.sees("#decoded", "2022-06-28T16:07:40.105Z", "378")
	}

	for _, c := range []struct{ pasted, first, rows string }{
		{" order:4321", "order:4321", "1"}, {`2) "order:4323"`, "order:4323", "1"}, {"ORDER:4322", "order:4322", "1"},
		{"*:4999", "order:4999", "1"}, {"ORDER:4", "OrDeR:4", "25"}, {"order:4", "order:4", "25"}, {"order:43*", "order:43", "25"},
	} {
		b.enters("#search", c.pasted)
		b.awaits(fmt.Sprintf(`document.querySelector("#counters button")?.innerText === %q && counters.rows.length === %s`, c.first, c.rows))
	}
	b.reloads()
	b.sees("#counters tr", "order:43")
	b.is("search.value", "order:43*")

	b.enters("#search", strings.Repeat("k", 2000))
	b.sees("#counters-note", "longer than the limit")
	b.is("counters.rows.length", "0")
	b.enters("#search", "order:1")
	b.sees("#counters tr", "order:1")
	node.Kill()
	b.enters("#search", "order:2")
	b.sees("#counters-note", "does not answer")
	b.is("counters.rows.length", "0")
	b.enters("#decode-id", id)
	b.sees("#decoded", "does not answer")
	node.Start()
	b.sees("#decoded", "2022-06-28T16:07:40.105Z")
}

func jsString(t *testing.T, text string) []byte {
	quoted, err := json.Marshal(text)
	succeeds(t, err)
	return quoted
}

func TestPageFitsAPhoneAndServesAKeyboard(t *testing.T) {
	t.Parallel()
	b := openBrowser(t, "")
	node := testcluster.Alone(t, testcluster.Options{})
	client := node.Client()
	configure(t, client, "SET tenant:northwind-traders:invoice:outgoing:wholesale 9007199254740993", "SET "+strings.Repeat("k", 200)+" 1")
	makeOrders(t, client, 30)
	b.resize(360, 740)
	b.visits(node)
	b.sees("#health", "Healthy")
	b.sees("#counters", "9007199254740993", "1234567")
	b.is(`[...document.querySelectorAll("html, .scroll")].filter(e => e.scrollWidth > e.clientWidth).length + " " + innerWidth`, "0 360")
	b.is(`[...document.querySelectorAll('#counters [data-label="Runs out in"]')].filter(e => e.offsetWidth && e.getBoundingClientRect().right < 360).length`, "25")
	const linesOf = `text => { const range = new Range(); range.selectNode(text); return [...range.getClientRects()] }`
	// The long key wraps, and each of its words is on one line.
	b.is(`(lines => [lines.length, new Set(lines.flat().map(box => box.top)).size > 1, lines.every(boxes => boxes.length === 1)])(
		[...counters.querySelector("button").childNodes].filter(node => node.data).map(`+linesOf+`))`, "6,true,true")

	b.clicks(`[data-key="order:0"]`)
	b.sees("#details", "9,223,372,036,853,541,240")
	b.is(`[...details.querySelectorAll("dd")].flatMap(dd => [...dd.childNodes]).filter(node => node.data && (`+linesOf+`)(node).length > 1).length`, "0")
	b.eval("history.back()")
	b.awaits(`window.details?.open === false`)
	b.eval("history.forward()")
	b.awaits("details.open")
	b.clicks("#details-close")
	b.awaits("navigation.canGoForward") // so one Back leaves the site, however many counters have been open

	configure(t, client, "SEQ.RULE SET order:1 PAUSED yes")
	b.sees(`#counters tr:has([data-key="order:1"])`, "paused")

	b.eval("next.focus()")
	b.presses("Enter")
	b.sees("#counters", "order:29")
	b.is("document.activeElement.id + next.ariaDisabled", "nexttrue")
	b.eval("previous.focus()")
	b.presses("Enter")
	b.sees("#counters tr", "tenant:")
	b.is("document.activeElement.id", "previous")

	b.eval(`(window.announced = 0, document.querySelectorAll("[role=status], [aria-live]").forEach(region =>
		new MutationObserver(() => announced++).observe(region, { subtree: true, childList: true, characterData: true, attributes: true })))`)
	b.eval(`document.querySelector('[data-key="order:3"]').focus()`)
	configure(t, client, "SET order:3 7654321")
	b.sees("#counters", "7654321")
	b.polls(2)
	b.is("announced + ' ' + document.activeElement.innerText", "0 order:3")
}
