package e2e

import (
	"fmt"
	"net/http"
	"os"
	"testing"

	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

// fewClients spares a node the warning about this machine's limit on open files.
var fewClients = []string{"--max-clients", "100"}

// withFileLimit returns a program that runs incrd under a limit on open files.
func withFileLimit(t *testing.T, limit int) string {
	script := fileWith(t, fmt.Sprintf("#!/bin/sh\nulimit -n %d && exec '%s' \"$@\"\n", limit, testcluster.Incrd(t)))
	succeeds(t, os.Chmod(script, 0o700))
	return script
}

func TestIdleStrangersOnEveryPortHarmNobody(t *testing.T) {
	const limit, password = 256, "the password"
	options := testcluster.Options{Password: password, Flags: unhurried.Flags, Binary: withFileLimit(t, limit)}
	starved := withFileLimit(t, 32)
	// Only now: a script cannot run while another test's fork holds it open for writing.
	t.Parallel()
	out, _ := testcluster.CLIOf(t, starved, testcluster.NewNode(t, "starved", options).Args()...)
	mentions(t, out, "the limit of 32 open files", "ulimit -n")

	c := testcluster.Start(t, 2, options)
	node := c.Follower()
	node.AwaitLog("raise it to 32768 with ulimit -n")
	node.AwaitInfo("maxclients", "92")
	regular, subscriber := resptest.Dial(t, node.Addr), resptest.Dial(t, node.SentinelAddr)
	regular.Expect(`AUTH "`+password+`"`, "+OK")
	regular.Expect("CONFIG GET maxclients", `…"92"]`)
	subscriber.Expect("SUBSCRIBE +switch-master", "…:1]")

	for _, addr := range []string{node.Addr, node.SentinelAddr, node.HTTPAddr, node.PeerAddr} {
		for range limit + 20 {
			resptest.Dial(t, addr)
		}
	}
	regular.Expect("INCR orders", ":…")
	number(t, node.Client(), "INCR orders")
	regular.Expect("RAFT.SNAPSHOT", "+OK")
	subscriber.Expect("PING", `…"pong"…`)
	resptest.Dial(t, node.SentinelAddr).Expect("SENTINEL GET-MASTER-ADDR-BY-NAME incrd", `*["127.0.0.1"…`)
	expectWeb(t, node, "GET /livez", "ok\n")
	awaitWeb(t, node, "GET /readyz", http.StatusOK)
	webBody(t, node, "GET /metrics", http.StatusOK, bearerHeader(password))
	node.Stop()
}
