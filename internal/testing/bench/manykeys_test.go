package bench

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// mostKeysToSurvey is the largest store in which BenchmarkManyKeys times a rule change.
const mostKeysToSurvey = 10_000_000

// chatKey gives each number below 2^60 its own name of 20 bytes, in no order.
func chatKey(i int) string {
	const end = 1 << 60
	x := uint64(i)
	// Both steps can be undone modulo 2^60, so no two names collide.
	for _, odd := range []uint64{0xbf58476d1ce4e5b9, 0x94d049bb133111eb} {
		x = x * odd % end
		x ^= x >> 30
	}
	return "chat:" + strconv.FormatUint(end+x, 16)[1:]
}

// A largeStore is one node or three, with a gapless key for each of many conversations.
type largeStore struct {
	*testing.B
	keys int
	// patience bounds each wait, and grows with the keys.
	patience time.Duration
	nodes    []*testcluster.Node
	// leader finds the node that leads now.
	leader func() *testcluster.Node

	// mu guards the rest, which the sampler of memory shares.
	mu        sync.Mutex
	processes []*testcluster.Process
	// stepPeak covers the time since the last row of the table, and peak the whole run.
	stepPeak, peak memory
}

// memory is what one process has resident, in MB: without its mapped files, and with them.
type memory struct{ anonymous, resident float64 }

func (m *memory) raiseTo(other memory) {
	m.anonymous, m.resident = max(m.anonymous, other.anonymous), max(m.resident, other.resident)
}

// BenchmarkManyKeys fills a store with -keys keys, and then does all that takes longer in a large store. It
// prints each row as soon as it has it, so a run that is cut short still tells something.
func BenchmarkManyKeys(b *testing.B) {
	s := startLargeStore(b)
	stopSampling := repeat(50*time.Millisecond, s.sampleMemory)
	defer stopSampling()
	fmt.Printf("\n%d gapless keys of %d bytes; nodes: %d; memory is the peak of any node, and CPU that of all\n\n", s.keys, len(chatKey(0)), len(s.nodes))
	fmt.Println("| Work | Seconds | Worst wait of a hot key, ms | Elections | RssAnon, MB | VmRSS, MB | Result |\n|---|--:|--:|--:|--:|--:|---|")

	for tenth := range 10 {
		first, end := s.keys*tenth/10, s.keys*(tenth+1)/10
		s.measure(fmt.Sprintf("Creating keys up to %d", end), func(leader *testcluster.Node) string {
			cpu := cpuSeconds(s.processes)
			incrementEach(b, leader.Addr, first, end, chatKey, 1)
			return fmt.Sprintf("%.1f µs of CPU a key", (cpuSeconds(s.processes)-cpu)*1e6/float64(end-first))
		})
	}
	s.checkKeys()
	s.measure("INCR of random keys, 50 clients, depth 16", func(leader *testcluster.Node) string {
		rate, err := s.incrementAtRandom(leader, time.Duration(scaled(10_000))*time.Millisecond)
		must(b, err)
		return fmt.Sprintf("%.0f a second", rate)
	})
	s.measure("A snapshot", func(leader *testcluster.Node) string {
		s.do(leader, "RAFT.SNAPSHOT")
		return s.diskUse()
	})
	s.measure("A backup", s.backUp)
	if len(s.nodes) > 1 {
		s.measure("Replacing a member", s.replaceMember)
	}
	if s.keys <= mostKeysToSurvey {
		s.measure("A rule change that checks every key", func(leader *testcluster.Node) string {
			s.do(leader, "SEQ.RULE", "SET", "chat:*", "PROTECT", "yes")
			return ""
		})
	}
	s.restart("From a start to an ID, after a clean stop", s.stopCleanly)
	s.restart("From a start to an ID, after kill -9 under load", s.killUnderLoad)
	stopSampling()
	s.stepPeak = s.peak
	s.printRow("The whole run", "", "", "", fmt.Sprintf("%.0f bytes of RssAnon a key", s.peak.anonymous*1e6/float64(s.keys)))
}

func startLargeStore(b *testing.B) *largeStore {
	const patiencePerKey = 30 * time.Microsecond
	if *storeKeys < 10 {
		b.Fatalf("-keys is %d; give at least 10", *storeKeys)
	}
	s := &largeStore{B: b, keys: *storeKeys, patience: testcluster.Patience + time.Duration(*storeKeys)*patiencePerKey}
	opts := testcluster.Options{
		Flags: []string{"--max-keys", strconv.Itoa(s.keys + 1)}, // one for the hot key
		Dial:  func(o *redis.Options) { o.ReadTimeout = s.patience },
	}
	switch *nodeCount {
	case 1:
		alone := testcluster.Alone(b, opts)
		s.nodes, s.leader = []*testcluster.Node{alone}, func() *testcluster.Node { return alone }
	case 3:
		cluster := testcluster.Start(b, 3, opts)
		s.nodes, s.leader = cluster.Nodes, cluster.Leader
	default:
		b.Fatalf("-nodes is %d; give 1 or 3", *nodeCount)
	}
	s.trackProcesses()
	admin := s.leader().Client()
	testcluster.Eventually(b, "the rule", func() error { return admin.Do(b.Context(), "SEQ.RULE", "SET", "chat:*", "MODE", "gapless").Err() })
	s.do(s.leader(), "INCR", "hot")
	return s
}

// trackProcesses must follow each start of a node.
func (s *largeStore) trackProcesses() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.processes = nil
	for _, n := range s.nodes {
		s.processes = append(s.processes, n.Process)
	}
}

func (s *largeStore) sampleMemory() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range s.processes {
		if usage, err := p.Usage(); err == nil { // it may have ended
			now := memory{float64(usage.Anonymous) / 1e6, float64(usage.Resident) / 1e6}
			s.stepPeak.raiseTo(now)
			s.peak.raiseTo(now)
		}
	}
}

func (s *largeStore) printRow(what, seconds, wait, elections, result string) {
	s.sampleMemory()
	s.mu.Lock()
	defer s.mu.Unlock()
	fmt.Printf("| %s | %s | %s | %s | %.0f | %.0f | %s |\n", what, seconds, wait, elections, s.stepPeak.anonymous, s.stepPeak.resident, result)
	s.stepPeak = memory{}
}

func secondsSince(began time.Time) string { return fmt.Sprintf("%.2f", time.Since(began).Seconds()) }

// measure runs work beside a hot ordered key, and prints a row with the result that work returns.
func (s *largeStore) measure(what string, work func(leader *testcluster.Node) string) {
	leader := s.leader()
	term := raftTerm(s.B, leader)
	stopWatching := watchKey(s.B, what, leader.Client(), "hot")
	defer stopWatching()
	began := time.Now()
	result := work(leader)
	seconds, wait := secondsSince(began), stopWatching()
	s.printRow(what, seconds, fmt.Sprint(wait.Milliseconds()), fmt.Sprint(raftTerm(s.B, leader)-term), result)
}

func (s *largeStore) do(n *testcluster.Node, args ...any) {
	must(s.B, n.Client().Do(s.Context(), args...).Err())
}

func (s *largeStore) checkKeys() {
	if size, err := s.leader().Client().DBSize(s.Context()).Result(); size != int64(s.keys)+1 {
		s.Fatalf("DBSIZE is %d, %v; want %d and the hot key", size, err, s.keys)
	}
}

// diskUse counts allocated blocks, since the store's file may have holes.
func (s *largeStore) diskUse() string {
	perKey := func(path string) float64 {
		const blockBytes = 512
		return largestOnDisk(s.nodes, path, func(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Blocks * blockBytes }) / float64(s.keys)
	}
	return fmt.Sprintf("%.0f bytes a key in counters.db, %.0f in the folder", perKey("counters.db"), perKey("."))
}

// incrementAtRandom loads a node for a time, or until its connections fail, and returns the INCRs a second.
func (s *largeStore) incrementAtRandom(n *testcluster.Node, duration time.Duration) (float64, error) {
	const clients, depth = 50, 16
	var served atomic.Int64
	began := time.Now()
	err := overWires(n.Addr, clients, func(w *wire) error {
		for time.Since(began) < duration {
			for range depth {
				w.queue("INCR", chatKey(rand.N(s.keys)))
			}
			if err := w.exchange(); err != nil {
				return err
			}
			served.Add(depth)
		}
		return nil
	})
	return float64(served.Load()) / time.Since(began).Seconds(), err
}

// backUp reads a backup as incrd backup does, and keeps none of it.
func (s *largeStore) backUp(leader *testcluster.Node) string {
	conn := leader.Client().Conn()
	defer func() { _ = conn.Close() }()
	size, err := conn.Do(s.Context(), "RAFT.BACKUP", "START").Int()
	read := 0
	for err == nil {
		var part string
		part, err = conn.Do(s.Context(), "RAFT.BACKUP", "READ").Text()
		read += len(part)
	}
	if !errors.Is(err, redis.Nil) || read != size {
		s.Fatalf("the backup ended after %d of %d bytes: %v", read, size, err)
	}
	return fmt.Sprintf("%.0f bytes a key", float64(size)/float64(s.keys))
}

func (s *largeStore) replaceMember(leader *testcluster.Node) string {
	member := s.nodes[0]
	if member == leader {
		member = s.nodes[1]
	}
	startBlank(member)
	s.trackProcesses()
	await(s.B, member.Name+" to be ready", s.patience, member.Ready)
	return ""
}

// restart ends all nodes with stop, which returns the row's result, and times them from their start to an ID.
func (s *largeStore) restart(what string, stop func() string) {
	result, client := stop(), s.nodes[0].Client()
	began := time.Now()
	for _, n := range s.nodes {
		n.Launch()
	}
	s.trackProcesses()
	await(s.B, "an ID", s.patience, func() error {
		for _, n := range s.nodes {
			if !n.Running() {
				s.Fatalf("%s ended at its start", n.Name)
			}
		}
		return client.Incr(s.Context(), chatKey(0)).Err()
	})
	s.printRow(what, secondsSince(began), "", "", result)
	for _, n := range s.nodes {
		await(s.B, n.Name+" to be ready", s.patience, n.Ready) // a majority gave the ID, and the third node may still be starting
	}
	s.checkKeys()
}

func (s *largeStore) stopCleanly() string {
	began := time.Now()
	for _, n := range s.nodes {
		n.Signal(syscall.SIGTERM)
	}
	for _, n := range s.nodes {
		await(s.B, n.Name+" to stop", s.patience, func() error {
			if n.Running() {
				return errors.New("it still runs")
			}
			return nil
		})
		if code := n.Wait(); code != 0 {
			s.Fatalf("%s ended with status %d after SIGTERM", n.Name, code)
		}
	}
	return "the stop took " + secondsSince(began) + " s"
}

func (s *largeStore) killUnderLoad() string {
	leader, loaded := s.leader(), time.Duration(scaled(5000))*time.Millisecond
	ended := make(chan error, 1)
	go func() {
		_, err := s.incrementAtRandom(leader, s.patience)
		ended <- err
	}()
	select {
	case err := <-ended:
		s.Fatalf("the load ended before the kill: %v", err)
	case <-time.After(loaded):
	}
	for _, n := range s.nodes {
		n.Kill()
	}
	<-ended
	return fmt.Sprintf("the load had run for %v", loaded)
}
