package e2e

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/internal/testing/torture/faulty"
	"github.com/incrd/incrd/internal/testing/torture/rig"
)

const pageIsDimmed = `getComputedStyle(document.querySelector("main")).opacity < 1`

func TestPageFollowsAnIdleClusterWithoutWriting(t *testing.T) {
	t.Parallel()
	b := openBrowser(t, "")
	cluster := testcluster.Start(t, 3, testcluster.Options{Flags: calmElections})
	client := cluster.Leader().Client()
	configure(t, client, "SET orders 1000")
	b.visits(cluster.Follower())
	b.sees("#counters", "1000")
	testcluster.Eventually(t, "polls without a read of the counters", func() error {
		reads := func() int { return b.requestsFor("counters") + b.requestsFor("rankings") }
		before := reads()
		if b.polls(2); reads() > before {
			return fmt.Errorf("there were %d", reads()-before)
		}
		return nil
	})

	configure(t, client, "SET orders 2000")
	before := b.requestsFor("overview")
	b.sees("#counters", "2000")
	if polls := b.requestsFor("overview") - before; polls > 10 {
		t.Errorf("a SET took %d polls to show", polls)
	}
}

func TestPageShowsNothingStaleAsLive(t *testing.T) {
	t.Parallel()
	b := openBrowser(t, "first")
	password := fileWith(t, "first")
	node := testcluster.Alone(t, testcluster.Options{Flags: []string{"--password-file", password}, Dial: func(o *redis.Options) { o.Password = "first" }})
	client := node.Client()
	b.visits(node)
	b.sees("#health", "Healthy")
	const line = `document.querySelector("#plot-line")`
	b.awaits(line + `.getAttribute("d").includes("L")`)

	// What is issued while the page is hidden belongs to no point of the plot.
	b.setHidden(true)
	b.is("health.innerText.includes('Healthy') + ' ' + rate.innerText", "false –")
	number(t, client, "INCRBY orders 1000000")
	b.setHidden(false)
	b.awaits(line + `.getAttribute("d").split("M").length > 2`)
	b.is(line+".getBBox().height", "0")

	rewrite(t, password, fileWith(t, "second"))
	reload(t, node)
	prompts := b.prompts
	b.sees("#health", "The password has changed")
	b.sees("#notices", "Reload")
	b.is(pageIsDimmed, "true")
	if b.prompts != prompts {
		t.Error("a poll made the browser ask for the password")
	}
	b.password = "second"
	b.reloads()
	b.sees("#health", "Healthy")

	// The page does not wait for its request to fail.
	b.eval(`(window.failures = 0, window.fetch = (original => (...args) => original(...args).catch(error => { failures++; throw error }))(fetch))`)
	b.eval(`new MutationObserver(() => window.failuresThen = failures).observe(health, { childList: true })`)
	node.Signal(syscall.SIGSTOP)
	b.sees("#health", "This node does not answer")
	b.sees("#notices", "frozen", "All below is as of")
	b.is("[failuresThen, rate.innerText, "+pageIsDimmed+"]", "0,–,true")
	node.Signal(syscall.SIGCONT)
	b.sees("#health", "Healthy")
	b.is(pageIsDimmed, "false")
}

func TestPageInAPartition(t *testing.T) {
	t.Parallel()
	b := openBrowser(t, "")
	cluster := rig.New(t, 3, calmElections...).Found()
	former := cluster.Leader()
	makeOrders(t, former.Client(), 30)
	b.visits(former.Node)
	b.sees("#health", "Healthy, led by "+former.Name)

	// A node learns the others' client addresses from its regular survey.
	for _, node := range cluster.Nodes {
		awaitSeries(t, node.Node, map[string]float64{"raft_voters_reachable": 3})
	}
	cluster.Isolate(former)
	others := cluster.Others(former)
	b.sees("#health", "No leader", former.Name+" led last")
	b.sees("#notices", "counters and Snowflakes have stopped", "reaches 1 of 3 voters", "cut off", others[0].Addr, others[1].PeerAddr)
	b.sees("#members", others[0].Addr, others[1].Addr)
	b.sees("#busiest-note", "Only a leader")
	b.sees("#rate-scope", "1 of 3 members")
	b.sees("#counters-panel", "not exact", "Reserved", "1234567")
	for _, row := range []string{"0", "24"} {
		b.eval("counters.rows[" + row + "].scrollIntoView()")
		b.is(`(box => box.top >= 0 && box.bottom < innerHeight)(document.querySelector("#counters-note").getBoundingClientRect())`, "true")
	}

	leader := cluster.Leader()
	b.visits(cluster.Others(former, leader)[0].Node)
	b.sees("#health", "1 of 3 members unreachable", leader.Name+" leads")
	b.sees("#notices", former.Addr, "IDs are still issued", "another voter would stop them")
	b.sees("#members", former.Addr)
	cluster.Mend()
	b.sees("#health", "Healthy")
	b.is("notices.children.length", "0")
}

func TestPageWarnsOfALeadOfTheClock(t *testing.T) {
	t.Parallel()
	b := openBrowser(t, "")
	node := rig.New(t, 1).Nodes[0]
	node.Change(func(s *faulty.Settings) { s.ClockOffset = 72 * time.Hour })
	configure(t, node.Start().Client(), "SET orders 1")
	node.Stop()
	node.Change(func(s *faulty.Settings) { s.ClockOffset = 0 })
	b.visits(node.Start())
	b.sees("#health", "The store's clock is ahead")
	b.sees("#notices", "2 days", "SEQ.CLOCK RESET")
	b.sees("#facts", "2 days ahead", "No scheduled backups")
	configure(t, node.Client(), "SEQ.CLOCK RESET")
	b.sees("#health", "Healthy")
}
