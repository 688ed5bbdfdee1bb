package e2e

import (
	"fmt"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

func TestPageRanksAllKeysAndWarns(t *testing.T) {
	t.Parallel()
	b := openBrowser(t, "")
	cluster := testcluster.Start(t, 3, testcluster.Options{Flags: calmElections})
	client := cluster.Leader().Client()
	makeOrders(t, client, 5000)
	node := cluster.Follower()
	b.visits(node)
	b.sees("#health", "Healthy")

	// The badge is not green while a new leader checks the counters.
	b.eval(`window.badges = [], new MutationObserver(() => badges.push(health.textContent)).observe(health, { childList: true })`)
	testcluster.MustCLI(t, "transfer", node.Name, "--addr", node.Addr)
	b.sees("#health", "Healthy, led by "+node.Name)
	b.is(`badges.includes("Checking the counters · `+node.Name+` leads")`, "true")
	client = node.Client()
	b.sees("#busiest-note", "No counter is in use")
	configure(t, client, "SEQ.RULE SET order:3800 MAX 1300000")

	traffic := func() {
		number(t, client, "INCRBY order:2500 1000")
		for i := range 8 {
			number(t, client, fmt.Sprintf("INCR order:%d", 3800+i))
		}
	}
	b.seesDuring(traffic, "#busiest tr", "order:2500")
	b.seesDuring(traffic, "#nearest tr", "order:3800")
	b.seesDuring(traffic, "#health", "A counter runs out within a day", " leads")
	b.seesDuring(traffic, "#notices", "order:3800", "Raise its MAX")
	b.is("[health.className, busiest.rows.length]", "badge bad,5")
	b.clicks("#busiest-more")
	b.seesDuring(traffic, "#busiest", "order:3800", "order:3801", "order:3802", "order:3803", "order:3804", "order:3807")

	expect(t, client, "SEQ.RAISE order:3800 1300000", "1300000")
	b.sees("#health", "A counter has run out")
	b.clicks("#notices button")
	b.sees("#details", "order:3800", "MAX 1300000", "ran out")
	configure(t, client, "SEQ.RULE SET order:3800 MAX none")
	b.sees("#health", "Healthy")

	configure(t, client, "SEQ.RULE SET tickets MODE local MAX 3")
	expect(t, client, "INCRBY tickets 3", "3")
	mentions(t, do(t, client, "INCR tickets"), "would pass its MAX")
	b.sees("#notices", "tickets has lent its last IDs")
	configure(t, client, "SEQ.RULE SET tickets PAUSED yes", "SEQ.RULE SET idle MAX 5000", "SET idle 4999")
	b.sees("#health", "A counter is nearly spent")
	b.sees("#nearest tr", "idle", "1 ID")
	b.is("health.className", "badge warn")
	configure(t, client, "SEQ.RULE SET padded FORMAT A{n:3}", "SET padded 999")
	b.sees("#notices", "padded outgrows the width of its FORMAT with its next ID", "idle reaches its end after 1 ID")

	configure(t, client, "SEQ.RULE SET hits TALLY yes")
	b.seesDuring(func() { number(t, client, "INCRBY hits 1000000") }, "#busiest tr", "hits", "tally")
	b.is(`busiest.closest("table").innerText.includes("IDs/s")`, "false")
}
