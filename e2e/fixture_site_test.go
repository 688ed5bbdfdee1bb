package e2e

import (
	"fmt"
	"strconv"
	"testing"

	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

// A site changes what nearly every key issues, so a cluster with a site is a fixture of its own. It has no dates.

const fixtureSite = 2

func inFixtureShare(n int) string { return strconv.Itoa(fixtureSite*site.ShareSize + n) }

// writeSite stores a key for each SITE, one that is held since a takeover, and a site's generator.
func writeSite(t *testing.T, node *testcluster.Node, part string) {
	t.Helper()
	expectIn(t, node.Client(), part, [][2]string{
		{"INCR %.shared", inFixtureShare(1)},
		{"SEQ.RULE SET %:invoice MODE gapless LEDGER yes FORMAT INV-{site}-{n:4}", "OK"},
		{"SEQ.NEXT %:invoice", "INV-2-0001"},
		{"SEQ.RULE SET %.anywhere SITE any", "OK"},
		{"INCR %.anywhere", "1"},
		{"SEQ.RULE SET %.far.* SITE 0", "OK"},
		{"SEQ.RAISE %.far.taken 5", "5"},
		{"SEQ.RULE SET %.far.taken SITE 2 CREATE strict", "OK"},
		{"SNOWFLAKE.CREATE %.flakes LAYOUT twitter", "OK"},
	})
}

// holdsSite checks what writeSite wrote, after counters have jumped by skip.
func holdsSite(t *testing.T, node *testcluster.Node, part string, skip int) {
	t.Helper()
	client := node.Client()
	mentionsIn(t, client, part, [][2]string{
		{"INCR %.far.other", "is issued by site 0 alone"},
		{"INCR %.far.taken", "is held"},
		{"SEQ.LOOKUP %:invoice INV-2-0001", "state:issued"},
		{"SEQ.RULE SET %.shared SITE 2", "has issued IDs"},
	})
	expectIn(t, client, part, [][2]string{
		{"SEQ.SITE", strconv.Itoa(fixtureSite)},
		{"INCR %.shared", inFixtureShare(2 + skip)},
		{"INCR %.new", inFixtureShare(1 + skip)},
		{"SEQ.NEXT %:invoice", fmt.Sprintf("INV-2-%04d", 2+skip)},
		{"INCR %.anywhere", strconv.Itoa(2 + skip)},
		{"SEQ.RAISE %.far.taken 9", "9"},
		{"INCR %.far.taken", "10"},
	})
	for _, generator := range []string{"default", part + ".flakes"} {
		if worker := number(t, client, "SNOWFLAKE "+generator) >> 12 & 1023; worker != 1023-fixtureSite {
			t.Errorf("%s has the worker %d", generator, worker)
		}
	}
}
