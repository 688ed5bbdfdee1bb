package e2e

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

func TestLoneNodeResumesAtTheNextNumber(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{Flags: fewClients})
	expect(t, node.Client(), "SET userId 1", "OK")
	for i, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		expect(t, node.Client(), "INCR userId", strconv.Itoa(2+i))
		if node.Signal(signal); node.Wait() != 0 {
			t.Fatalf("%v did not stop it cleanly", signal)
		}
		node.Start()
	}
	expect(t, node.Client(), "INCR userId", "4")

	if log := node.Log.String(); strings.Contains(log, "level=WARN") {
		t.Errorf("want no warning:\n%s", log)
	}
	files, _ := filepath.Glob(filepath.Join(node.Dir, "*"))
	for _, path := range append(files, node.Dir) {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is not private: %v, %v", path, info, err)
		}
	}
	peerPort, err := net.Listen("tcp", node.PeerAddr)
	if err != nil {
		t.Fatalf("a node that stands alone has opened its peer port: %v", err)
	}
	succeeds(t, peerPort.Close())
}

func TestClusterResumesAtTheNextNumber(t *testing.T) {
	t.Parallel()
	inTurn := func(nodes []*testcluster.Node) {
		for _, node := range nodes {
			node.Stop()
		}
	}
	c := testcluster.Start(t, 3, unhurried)
	next := int64(1)
	takeFromEach := func(after string) {
		for _, node := range c.Nodes {
			if got := number(t, node.Client(), "INCR orders"); got != next {
				t.Fatalf("after %s: got %d, want %d", after, got, next)
			}
			next++
		}
	}
	takeFromEach("init")
	for order, stop := range map[string]func(leader *testcluster.Node){
		"all at once": func(*testcluster.Node) {
			for _, node := range c.Nodes {
				node.Signal(syscall.SIGTERM)
			}
			inTurn(c.Nodes)
		},
		"followers first": func(leader *testcluster.Node) { inTurn(append(c.Others(leader), leader)) },
		"leader first":    func(leader *testcluster.Node) { inTurn(slices.Insert(c.Others(leader), 0, leader)) },
	} {
		stop(c.Leader())
		for _, node := range c.Nodes {
			node.Start()
		}
		awaitVoters(t, c.Nodes...)
		takeFromEach("stopping " + order)
	}
}

func TestHealthyClusterIsQuietInLogsAndOnDisk(t *testing.T) {
	t.Parallel()
	// The default needs more open files than some machines allow, which a node rightly logs.
	c := testcluster.Start(t, 3, testcluster.Options{Flags: append([]string{"--max-clients", "100"}, unhurried.Flags...)})
	for _, node := range c.Nodes {
		node.AwaitLog(`msg="new leader"`)
		node.AwaitLog("a newer data format is active") // which can come after init has returned
		if line := regexp.MustCompile(`new leader.*`).FindString(node.Log.String()); !strings.Contains(line, " leader=n") {
			t.Errorf("%s does not name its first leader: %s", node.Name, line)
		}
	}
	c.Nodes[0].AwaitLog("command=RAFT.INIT")
	// On a slow machine a node may wait long enough for its first leader to say so. The raftnode
	// package tests in virtual time that the reminder comes no earlier.
	reminders := 0
	for _, node := range c.Nodes {
		if regexp.MustCompile(`msg="(no leader|waiting for a cluster);`).MatchString(node.Log.String()) {
			reminders++
		}
	}
	logs := func() (all string) {
		for _, node := range c.Nodes {
			all += node.Log.String()
		}
		return all
	}
	atStart := logs()
	if strings.Count(atStart, "\n") > 3*5+reminders {
		t.Errorf("founding the cluster logged too much:\n%s", atStart)
	}
	for _, node := range c.Nodes {
		client := node.Client()
		for range 100 {
			number(t, client, "INCR orders")
		}
	}
	// A client that only pings causes no write. TestIdleClusterWritesNothing covers the nodes' own timers.
	client := c.Leader().Client()
	digests := func() (all string) {
		for _, node := range c.Nodes {
			all += folderDigest(t, node.Dir)
		}
		return all
	}
	testcluster.Eventually(t, "the files to stop changing", func() error {
		before := digests()
		for range 100 {
			expect(t, client, "PING", "PONG")
		}
		if digests() != before {
			return errors.New("they have just changed")
		}
		return nil
	})
	if now := logs(); now != atStart {
		t.Errorf("serving and idling wrote to the logs; before:\n%s\nafter:\n%s", atStart, now)
	}
	expect(t, client, "INCR orders", "301")
}
