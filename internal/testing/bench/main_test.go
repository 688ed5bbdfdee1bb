// Package bench measures a real three-node cluster beside Redis, Valkey and the
// latest release. Each benchmark runs once and prints a table: see make bench.
package bench

import (
	"cmp"
	"flag"
	"math"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

var (
	rounds    = flag.Int("rounds", 5, "runs of each case, of which the median counts")
	only      = flag.String("case", "", "run only the cases with these IDs, separated by commas")
	scale     = flag.Float64("scale", 1, "multiplies the requests in each run")
	storeKeys = flag.Int("keys", 2_000_000, "how many keys Neighbour and ManyKeys create")
	nodeCount = flag.Int("nodes", 3, "how many nodes ManyKeys starts: 1 or 3")
	plotFile  = flag.String("plot", "", "write the throughput ratios to this SVG file")
	soak      = flag.Duration("soak", 30*time.Second, "how long to run at full load and count elections")
)

func TestMain(m *testing.M) {
	defer testcluster.RemoveBuilds()
	m.Run()
}

// findProgram prefers what scripts/bench-peers.sh has installed. It returns "" if there is none.
func findProgram(name string) string {
	installed, _ := filepath.Glob("../../../.tools/bench-*/bin/" + name)
	for _, candidate := range append(installed, name) {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	return ""
}

func needProgram(b *testing.B, name string) string {
	path := findProgram(name)
	if path == "" {
		b.Fatalf("%s is not installed; install Redis, or micromamba so that make bench can", name)
	}
	return path
}

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// A label gives a case an ID for -case, and a name for the tables.
type label struct{ id, name string }

func (l label) caseID() string { return l.id }

// chosen applies -case to the cases of a benchmark.
func chosen[C interface{ caseID() string }](b *testing.B, cases []C) (picked []C) {
	if *only == "" {
		return cases
	}
	var ids []string
	for _, c := range cases {
		ids = append(ids, c.caseID())
	}
	for id := range strings.SplitSeq(*only, ",") {
		i := slices.Index(ids, id)
		if i < 0 {
			b.Fatalf("-case: %s has no case %q; choose from %s", b.Name(), id, strings.Join(ids, ", "))
		}
		picked = append(picked, cases[i])
	}
	return picked
}

// scaled applies -scale.
func scaled(requests int) int { return int(float64(requests) * *scale) }

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }

// used adds up one figure of some processes. It is NaN on other systems than Linux.
func used(figure func(testcluster.Usage) float64, processes ...*testcluster.Process) (total float64) {
	for _, p := range processes {
		usage, err := p.Usage()
		if err != nil {
			return math.NaN()
		}
		total += figure(usage)
	}
	return total
}

func cpuSeconds(processes []*testcluster.Process) float64 {
	return used(func(u testcluster.Usage) float64 { return u.CPU.Seconds() }, processes...)
}

func raftTerm(b *testing.B, n *testcluster.Node) int64 { return infoNumber(b, n, "raft_term") }

func infoNumber(b *testing.B, n *testcluster.Node, field string) int64 {
	info, err := n.Info()
	if err != nil {
		b.Fatal(err)
	}
	value, err := strconv.ParseInt(info[field], 10, 64)
	if err != nil {
		b.Fatal(err)
	}
	return value
}

// A scope ends the processes that were started in it before the benchmark ends.
type scope struct {
	*testing.B
	cleanups []func()
}

func (s *scope) Cleanup(f func()) { s.cleanups = append(s.cleanups, f) }

func within(b *testing.B, run func(*scope)) {
	s := &scope{B: b}
	defer func() {
		for _, cleanup := range slices.Backward(s.cleanups) {
			cleanup()
		}
	}()
	run(s)
}
