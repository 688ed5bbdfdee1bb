//go:build deploy && linux

package guest

import "testing"

// followRunbooks takes a running cluster of three through the guide for when something breaks.
func followRunbooks(t *testing.T, machines []*machine, ids *series) {
	first, begin := machines[0], printed(t, runbooks, "When something breaks", 1)[0]
	replace := func(m *machine) {
		m.run(printed(t, runbooks, "Replace a node", 1)[0])
		m.await("curl -fs http://127.0.0.1:8080/readyz")
		ids.take(m, 6379)
	}
	t.Log("A node is replaced.")
	replace(machines[2])

	t.Log("The cluster is restored from a survivor.")
	first.run(begin + "redis-cli -e SEQ.RULE SET 'invoice:*' MODE gapless; redis-cli -e INCR invoice:de")
	for _, m := range machines {
		m.run("systemctl stop incrd")
	}
	steps := printed(t, runbooks, "Restore a cluster", 2)
	requireText(t, first.run(steps[0]), "Held: invoice:de")
	first.await(begin)
	first.run(begin + steps[1])
	if got := first.run(redisCLI(6379) + "INCR invoice:de"); got != "4712" {
		t.Fatalf("the held key goes on with %s", got)
	}
	ids.take(first, 6379)
	replace(machines[1])
	replace(machines[2])

	// redis-cli ends with status 0 after an error reply, so the last reply is what shows success.
	for _, heading := range []string{"The store is full", "Undo a wrong time"} {
		if reply := lastLine(first.run(begin + printed(t, runbooks, heading, 1)[0])); reply != "OK" {
			t.Fatalf("%s ends with %s", heading, reply)
		}
	}
}
