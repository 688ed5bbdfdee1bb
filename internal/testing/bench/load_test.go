package bench

import (
	"encoding/csv"
	"fmt"
	"net"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// A target is an address to load, and every process that serves it.
type target struct {
	addr      string
	processes []*testcluster.Process
	// leases says whether keys in use get range leases, as they do in incrd unless they are gapless.
	leases bool
}

// peerTarget starts Redis or Valkey.
func peerTarget(s *scope, binary string, flags ...string) target {
	addr, process := testcluster.Redis(s, binary, flags...)
	return target{addr: addr, processes: []*testcluster.Process{process}}
}

func clusterTarget(c *testcluster.Cluster, via *testcluster.Node) target {
	t := target{addr: via.Addr, leases: true}
	for _, n := range c.Nodes {
		t.processes = append(t.processes, n.Process)
	}
	return t
}

// A load is one run of redis-benchmark, with 50 clients.
type load struct {
	command         string
	depth, requests int
	// keys is how many values __rand_int__ takes.
	keys int
}

// anyKey makes nearly every random key a new one.
const anyKey = 2_000_000_000

type measurement struct{ perSecond, p99Ms, cpuNs float64 }

// issued counts the IDs that a server has given to this load, from its own state.
func (l load) issued(b *testing.B, addr string) int64 {
	client := redis.NewClient(&redis.Options{Addr: addr, ReadTimeout: testcluster.Patience})
	defer func() { _ = client.Close() }()
	words := strings.Fields(l.command)
	if len(words) == 1 {
		n, _ := strconv.ParseInt(client.InfoMap(b.Context(), "stats").Item("Stats", "ids_issued"), 10, 64)
		return n
	}
	if l.keys == anyKey {
		return client.DBSize(b.Context()).Val()
	}
	var sum atomic.Int64
	work, name := batches(0, max(l.keys, 1)), l.keyNamer()
	must(b, inParallel(bulkConnections, func() error {
		for from, to := range work {
			keys := make([]string, to-from)
			for i := range keys {
				keys[i] = name(from + i)
			}
			values, err := client.MGet(b.Context(), keys...).Result()
			if err != nil {
				return err
			}
			for _, value := range values {
				text, _ := value.(string) // a missing key counts as 0
				n, _ := strconv.ParseInt(text, 10, 64)
				sum.Add(n)
			}
		}
		return nil
	}))
	return sum.Load()
}

// keyNamer returns a function that names the keys of a load as redis-benchmark does.
func (l load) keyNamer() func(int) string {
	prefix, random := strings.CutSuffix(strings.Fields(l.command)[1], "__rand_int__")
	return func(i int) string {
		if !random {
			return prefix
		}
		const padding = 1_000_000_000_000 // gives twelve digits after the leading 1
		return prefix + strconv.Itoa(padding + i)[1:]
	}
}

// activate makes the keys of a load look as if they had long been in use. Where keys get range leases, each has
// one, and they are evenly spread over the first one's 32 IDs, so a run pays for its full share of extensions.
func (l load) activate(b *testing.B, t target) {
	if l.keys == 0 || l.keys == anyKey {
		return
	}
	spreads := []int{1}
	if t.leases {
		spreads = []int{1, 1, 32}
	}
	incrementEach(b, t.addr, 0, l.keys, l.keyNamer(), spreads...)
}

// dailyScript is what the command "EVALSHA key" of a load runs.
const dailyScript = `local n = redis.call('INCR', KEYS[1]); redis.call('EXPIRE', KEYS[1], ARGV[1]); return n`

// once reports whether the command ends with a random request ID.
func (l load) once() bool { return strings.HasSuffix(l.command, " ONCE __rand_int__") }

func (l load) scripted() bool { return strings.HasPrefix(l.command, "EVALSHA ") }

// words returns the command, once the server has any script that it needs.
func (l load) words(b *testing.B, addr string) []string {
	words := strings.Fields(l.command)
	if l.once() { // redis-benchmark seeds with the time xor its process ID, which two runs can share
		words[len(words)-1] += "-" + strconv.FormatInt(time.Now().UnixMilli(), 36)
	}
	if !l.scripted() {
		return words
	}
	client := redis.NewClient(&redis.Options{Addr: addr, ReadTimeout: testcluster.Patience})
	defer func() { _ = client.Close() }()
	sha, err := client.ScriptLoad(b.Context(), dailyScript).Result()
	if err != nil {
		b.Fatal(err)
	}
	return []string{words[0], sha, "1", words[1], "86400"}
}

// run measures one run, and checks it.
func (l load) run(b *testing.B, t target) measurement {
	before := l.issued(b, t.addr)
	m := l.measure(b, t)
	l.checkMoved(b, t, before, 1)
	return m
}

// checkMoved fails unless the counters have moved since before by as much as some runs asked.
func (l load) checkMoved(b *testing.B, t target, before int64, runs int) {
	asked := int64(l.requests) * int64(runs)
	least := asked
	if l.keys == anyKey || l.once() {
		least -= least / 100 // random keys and request IDs sometimes coincide
	}
	if moved := l.issued(b, t.addr) - before; moved < least {
		b.Fatalf("%s: %d requests moved the counters by %d", l.command, asked, moved)
	}
}

// measure runs redis-benchmark. The caller must follow it with checkMoved, since an error is a fast reply too.
func (l load) measure(b *testing.B, t target) measurement {
	host, port, _ := net.SplitHostPort(t.addr)
	args := strings.Fields(fmt.Sprintf("-h %s -p %s --csv -c 50 -P %d -n %d", host, port, l.depth, l.requests))
	if l.keys > 0 {
		args = append(args, "-r", strconv.Itoa(l.keys))
	} else if l.once() {
		args = append(args, "-r", strconv.Itoa(anyKey))
	}
	cpu := cpuSeconds(t.processes)
	out, err := exec.CommandContext(b.Context(), needProgram(b, "redis-benchmark"), append(args, l.words(b, t.addr)...)...).Output()
	cpu = cpuSeconds(t.processes) - cpu
	table, _ := csv.NewReader(strings.NewReader(string(out))).ReadAll()
	if err != nil || len(table) != 2 || len(table[1]) < 7 {
		b.Fatalf("redis-benchmark %v: %v\n%s", args, err, out)
	}
	m := measurement{cpuNs: cpu * 1e9 / float64(l.requests)}
	m.perSecond, _ = strconv.ParseFloat(table[1][1], 64)
	m.p99Ms, _ = strconv.ParseFloat(table[1][6], 64)
	return m
}

func medianOf(runs []measurement) measurement {
	var rates, p99s, cpus []float64
	for _, m := range runs {
		rates, p99s, cpus = append(rates, m.perSecond), append(p99s, m.p99Ms), append(cpus, m.cpuNs)
	}
	return measurement{median(rates), median(p99s), median(cpus)}
}
