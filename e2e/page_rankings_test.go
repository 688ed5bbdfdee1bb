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
	configure(t, client, "SEQ.RULE SET order:3800 MAX 1300000")
	b.visits(cluster.Follower())
	b.sees("#health", "Healthy")
	b.sees("#busiest-note", "No counter is in use")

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
	mentions(t, do(t, client, "INCR order:3800"), "would pass its MAX")
	b.sees("#health", "A counter has run out")
	b.clicks("#notices button")
	b.sees("#details", "order:3800", "MAX 1300000", "ran out")
	configure(t, client, "SEQ.RULE SET order:3800 MAX none")
	b.sees("#health", "Healthy")

	configure(t, client, "SEQ.RULE SET tickets MODE local MAX 3")
	expect(t, client, "INCRBY tickets 3", "3")
	mentions(t, do(t, client, "INCR tickets"), "would pass its MAX")
	b.sees("#notices", "tickets has lent its last IDs")
}
