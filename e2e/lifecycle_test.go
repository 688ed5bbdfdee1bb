package e2e

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testcluster"
)

func TestLoneNodeResumesAtTheNextNumber(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	expect(t, node.Client(), "SET userId 1", "OK")
	for i, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		expect(t, node.Client(), "INCR userId", strconv.Itoa(2+i))
		if node.Signal(signal); node.Wait() != 0 {
			t.Fatalf("%v did not stop it cleanly", signal)
		}
		node.Start()
	}
	expect(t, node.Client(), "INCR userId", "4")

	if log := node.Log.String(); strings.Count(log, "EMPTY DATA FOLDER") != 1 || strings.Count(log, "level=WARN") != 1 {
		t.Errorf("want one warning, about the empty folder at the first start:\n%s", log)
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

// reserveDevPorts returns a --port for which all twelve of incrd dev's ports are free.
func reserveDevPorts(t *testing.T) int {
	t.Helper()
	for range 100 {
		port, free := 10000+rand.IntN(2700), true
		for _, offset := range []int{0, 1000, 2000, 20000} {
			for node := range 3 {
				free = free && testcluster.Reserve(t, fmt.Sprintf("127.0.0.1:%d", port+offset+node))
			}
		}
		if free {
			return port
		}
	}
	t.Fatal("no free ports on loopback")
	return 0
}

func TestDevKeepsItsData(t *testing.T) {
	t.Parallel()
	port := reserveDevPorts(t)
	args := []string{"dev", "--data", t.TempDir(), "--port", strconv.Itoa(port), "--election-timeout", "1s"}
	next := 1
	for _, wholeGroup := range []bool{true, false} {
		log, cmd := new(testcluster.Log), exec.Command(testcluster.Incrd(t), args...)
		cmd.Env = []string{"GORACE=atexit_sleep_ms=0", "INCRD_PASSWORD=meant for a real node"}
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		dev := testcluster.Spawn(t, cmd, log)
		t.Cleanup(func() {
			if dev.Running() {
				_ = syscall.Kill(-dev.Pid(), syscall.SIGKILL) // its nodes too
			}
		})
		testcluster.Eventually(t, "incrd dev", func() error {
			if !dev.Running() {
				t.Fatalf("it ended:\n%s", log)
			} else if !strings.Contains(log.String(), "incrd dev is ready") {
				return errors.New(log.String())
			}
			return nil
		})
		for node := range 3 {
			client := redis.NewClient(&redis.Options{Addr: fmt.Sprintf("127.0.0.1:%d", port+node), ReadTimeout: testcluster.Patience})
			expect(t, client, "INCR orders", strconv.Itoa(next))
			succeeds(t, client.Close())
			next++
		}
		failsInOneLine(t, args, "already in use", "--port")
		if wholeGroup { // as Ctrl-C does
			succeeds(t, syscall.Kill(-dev.Pid(), syscall.SIGINT))
		} else {
			dev.Signal(syscall.SIGTERM)
		}
		if code := dev.Wait(); code != 0 || strings.Count(log.String(), "msg=stopped") != 3 || strings.Contains(log.String(), "DATA RACE") {
			t.Fatalf("want three clean stops, got exit code %d and:\n%s", code, log)
		}
	}
}

func TestInitFoundsOneClusterOnce(t *testing.T) {
	t.Parallel()
	c := testcluster.New(t, 3, unhurried)
	first, last := c.Nodes[0].Start(), c.Nodes[2]
	c.Nodes[1].Start()
	initArgs := []string{"init", "--addr", first.Addr}
	failsInOneLine(t, initArgs, "cannot reach "+last.PeerAddr, "start every node")
	failsInOneLine(t, []string{"status", "--addr", first.Addr}, "in no cluster yet", "incrd init")

	last.Name = first.Name
	last.Start()
	failsInOneLine(t, initArgs, `two nodes are named "n1"`, "--name")
	last.Stop()
	last.Name = "n3"
	last.Start()
	for _, node := range c.Nodes {
		node.AwaitInfo("raft_role", "waiting")
	}

	var logs [3]testcluster.Log
	var inits []*testcluster.Process
	for i, node := range c.Nodes {
		cmd := exec.Command(testcluster.Incrd(t), "init", "--addr", node.Addr)
		cmd.Env = []string{"GORACE=atexit_sleep_ms=0"}
		inits = append(inits, testcluster.Spawn(t, cmd, &logs[i]))
	}
	for i, process := range inits {
		if process.Wait() != 0 || logs[i].String() != logs[0].String() {
			t.Fatalf("inits at the same time disagree:\n%s%s", &logs[0], &logs[i])
		}
	}
	mentions(t, logs[0].String(), "is ready; voters: 3")
	expect(t, last.Client(), "INCR orders", "1")
	if again := testcluster.MustCLI(t, initArgs...); again != logs[0].String() {
		t.Fatalf("a rerun printed %q after %q", again, &logs[0])
	}
	expect(t, first.Client(), "INCR orders", "2")
}

func TestWipedMajorityNeverStartsAgainFromOne(t *testing.T) {
	t.Parallel()
	c := testcluster.Start(t, 3, brisk)
	survivor := c.Follower()
	number(t, survivor.Client(), "INCR orders")
	for _, node := range c.Others(survivor) {
		node.Kill()
		node.Wipe()
	}
	wiped := c.Others(survivor)
	for _, node := range wiped {
		node.Start()
	}
	survivor.AwaitInfo("raft_leader", "")
	for _, node := range c.Nodes {
		failsInOneLine(t, []string{"init", "--addr", node.Addr}, "only some nodes belong to a cluster", "incrd restore")
	}
	mentions(t, do(t, wiped[0].Client(), "INCR orders"), "LOADING")
	wiped[1].AwaitLog("run incrd restore if their data is lost")
	mentions(t, mustFailStatus(t, survivor), "unreachable", "has no leader")

	survivor.Stop()
	failsInOneLine(t, []string{"init", "--addr", wiped[0].Addr}, "cannot reach "+survivor.PeerAddr)
	for _, node := range wiped {
		node.AwaitInfo("raft_role", "waiting")
	}
	survivor.Join = nil
	refusesToStart(t, survivor, "member of a larger cluster", "--join")
}

func mustFailStatus(t *testing.T, node *testcluster.Node) string {
	t.Helper()
	out, ok := testcluster.CLI(t, "status", "--addr", node.Addr)
	if ok {
		t.Fatalf("status succeeded:\n%s", out)
	}
	return out
}

func TestJoinThatReachesAnotherClusterIsRefused(t *testing.T) {
	t.Parallel()
	other := testcluster.Start(t, 1, brisk).Nodes[0]
	node := testcluster.Alone(t, brisk)
	expect(t, node.Client(), "INCR orders", "1")
	node.Stop()
	node.Join = []string{node.PeerAddr, other.PeerAddr}
	refusesToStart(t, node, other.PeerAddr+" belongs to cluster", "correct --join")
	awaitVoters(t, other)

	// The same holds if the other cluster only shows up later.
	other.Stop()
	node.Start()
	other.Start()
	endsRefusing(t, node, other.PeerAddr+" belongs to cluster", "correct --join")

	node.Join = nil
	expect(t, node.Start().Client(), "INCR orders", "2")
}

func TestBadStartsFailInOneLineAndCreateNothing(t *testing.T) {
	t.Parallel()
	running := testcluster.Alone(t, testcluster.Options{})
	node := testcluster.NewNode(t, "second", testcluster.Options{})
	join := "--join=" + node.PeerAddr
	for _, bad := range []struct{ flags, want []string }{
		{[]string{"--listen", running.Addr}, []string{running.Addr + " is already in use", "--listen"}},
		{[]string{"--sentinel", running.Addr}, []string{"already in use", "--sentinel"}},
		{[]string{"--http", running.Addr}, []string{"already in use", "--http"}},
		{[]string{join, "--peer-listen", running.Addr}, []string{"already in use", "--peer-listen"}},
		{[]string{"--listen", "6379"}, []string{`"6379"`, "give --listen a host"}},
		{[]string{"--listen="}, []string{"--listen", "cannot be empty"}},
		{[]string{"--data", running.Dir}, []string{running.Dir + " is locked by another incrd", "--data"}},
		{[]string{"--data", filepath.Join(fileWith(t, ""), "data")}, []string{"cannot create the data folder", "--data"}},
		{[]string{"--data="}, []string{"--data is empty"}},
		{[]string{"--join", "localhost"}, []string{`--join "localhost"`, "a port"}},
		{[]string{join, "--peer-advertise", "0.0.0.0:7379"}, []string{"--peer-advertise", "not 0.0.0.0"}},
		{[]string{"--advertise", "[::]:6379"}, []string{"--advertise", "not 0.0.0.0"}},
		{[]string{"--name", "two\nlines"}, []string{"--name"}},
		{[]string{"--election-timeout", "1ms"}, []string{"--election-timeout must be from 20ms"}},
		{[]string{"--election-timeout", "150"}, []string{"--election-timeout", "incrd serve --help"}},
		{[]string{"--max-clients", "0"}, []string{"--max-clients must be 1 or more"}},
		{[]string{"--log-level", "loud"}, []string{"--log-level", "debug"}},
		{[]string{"--port", "1"}, []string{"unknown flag --port", "incrd serve --help"}},
	} {
		failsInOneLine(t, append(node.Args(), bad.flags...), bad.want...)
		if _, err := os.Stat(node.Dir); err == nil {
			t.Fatalf("%v left a data folder behind", bad.flags)
		}
	}
	failsInOneLine(t, nil, "serve", "incrd --help")
	failsInOneLine(t, []string{"dev", "--port", "60000"}, "--port must be from 1 to 45533")
	failsInOneLine(t, []string{"status", "--addr", node.Addr}, "cannot talk to "+node.Addr, "--addr")
	failsInOneLine(t, []string{"status", "--addr", running.SentinelAddr}, "not an incrd data port", "--listen")
	expect(t, running.Client(), "INCR orders", "1")
}

func TestEnvironmentSetsFlagsAndFlagsWin(t *testing.T) {
	t.Parallel()
	node := testcluster.NewNode(t, "from-the-flag", testcluster.Options{Password: "from the environment"})
	env := []string{
		"GORACE=atexit_sleep_ms=0", "INCRD_NAME=from-the-environment", "INCRD_DATA=" + node.Dir, "INCRD_LISTEN=" + node.Addr,
		"INCRD_ADDR=" + node.Addr, "INCRD_PASSWORD=" + node.Password, "INCRD_LOG_FORMAT=json", "INCRD_JOIN=",
		"INCRD_PORT=tcp://incrd:6379", // Kubernetes sets this for a Service named incrd
	}
	incrd := func(args ...string) *exec.Cmd {
		cmd := exec.Command(testcluster.Incrd(t), args...)
		cmd.Env = env
		return cmd
	}
	node.Process = testcluster.Spawn(t, incrd("serve", "--name", node.Name), node.Log)
	node.AwaitInfo("raft_leader", "from-the-flag")
	node.AwaitLog(`"msg":"listening"`)
	out, err := incrd("status").CombinedOutput()
	mentions(t, string(out), "as seen by from-the-flag")
	succeeds(t, err)
	contentOf(t, filepath.Join(node.Dir, "identity"))

	env = append(env, "INCRD_MAX_CLIENTS=many")
	out, _ = incrd("serve").CombinedOutput()
	mentions(t, string(out), "INCRD_MAX_CLIENTS")
}

func TestHealthyClusterIsQuietInLogsAndOnDisk(t *testing.T) {
	t.Parallel()
	c := testcluster.Start(t, 3, unhurried)
	for _, node := range c.Nodes {
		node.AwaitLog(`msg="new leader"`)
		if line := regexp.MustCompile(`new leader.*`).FindString(node.Log.String()); !strings.Contains(line, " leader=n") {
			t.Errorf("%s does not name its first leader: %s", node.Name, line)
		}
	}
	logs := func() (all string) {
		for _, node := range c.Nodes {
			all += node.Log.String()
		}
		return all
	}
	atStart := logs()
	if strings.Count(atStart, "\n") > 3*5 {
		t.Errorf("founding the cluster logged too much:\n%s", atStart)
	}
	for _, node := range c.Nodes {
		client := node.Client()
		for range 100 {
			number(t, client, "INCR orders")
		}
	}
	// The last writes give the idle key's range back.
	client := c.Leader().Client()
	var state string
	var since time.Time
	testcluster.Eventually(t, "the files to stop changing", func() error {
		expect(t, client, "PING", "PONG")
		var now string
		for _, node := range c.Nodes {
			now += folderDigest(t, node.Dir)
		}
		if now != state {
			state, since = now, time.Now()
		}
		// This outlasts the pause before a give-back, and two leader leases.
		if time.Since(since) < 6*time.Second {
			time.Sleep(200 * time.Millisecond)
			return errors.New("they have just changed")
		}
		return nil
	})
	if now := logs(); now != atStart {
		t.Errorf("serving and idling wrote to the logs; before:\n%s\nafter:\n%s", atStart, now)
	}
	expect(t, client, "INCR orders", "301")
}
