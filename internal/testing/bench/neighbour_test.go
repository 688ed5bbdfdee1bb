package bench

import (
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

const (
	activeKeys = 60_000
	// The bounds that a neighbour may count on.
	worstWait   = 250 * time.Millisecond
	worstHeapMB = 512
	longTime    = 5 * time.Minute
)

// A neighbourhood is a cluster in which one tenant does heavy work.
type neighbourhood struct {
	*testing.B
	cluster                 *testcluster.Cluster
	leader, follower, spare *testcluster.Node
	// admin sends the heavy commands, through the follower.
	admin *redis.Client
	// names is in no order, which costs the disk most.
	names []string
}

// BenchmarkNeighbour runs everything that is heavy beside two hot keys, and fails if they notice.
func BenchmarkNeighbour(b *testing.B) {
	h := &neighbourhood{B: b, cluster: testcluster.Start(b, 3, testcluster.Options{Dial: func(o *redis.Options) { o.ReadTimeout = longTime }})}
	h.leader = h.cluster.Leader()
	others := h.cluster.Others(h.leader)
	h.follower, h.spare, h.admin = others[0], others[1], others[0].Client()
	for _, i := range rand.Perm(*storeKeys) {
		h.names = append(h.names, fmt.Sprintf("key:%012d", i))
	}
	h.do("SEQ.RULE SET * REWIND allow", "SEQ.RULE SET gapless MODE gapless REWIND allow")
	create := func() { h.each(h.names, "INCR") }

	fmt.Println("\n| Work | Seconds | Commits a second | Worst wait of the hot key, ms | Of a gapless one | Peak heap of a node, MB | Largest folder after it, MB |")
	fmt.Println("|---|--:|--:|--:|--:|--:|--:|")
	h.measure("Creating the keys", create)
	h.measure("KEYS and a whole SCAN", h.list)
	h.measure("A backup", func() {
		testcluster.MustCLI(b, "backup", filepath.Join(b.TempDir(), "backup"), "--addr", h.leader.Addr)
	})
	h.measure("500 rule changes, and a MAX for all keys, with 60,000 active", h.changeRules)
	// A new MAX looks at no key. PROTECT has to, in search of deadlines.
	h.measure("A rule change that checks every key", func() { h.do("SEQ.RULE SET key:* PROTECT yes", "SEQ.RULE DEL key:*") })
	h.measure("MGET, DEL and MULTI at their limits", h.sendLargest)
	h.measure("A refused FLUSHALL and a refused FORMAT", h.beRefused)
	h.measure("Replacing a member", h.replaceMember)
	h.measure("Giving every key a deadline", func() { h.each(h.names, "EXPIRE", "86400") })
	h.measure("PROTECT, which cancels the deadlines, and its end", func() {
		h.do("SEQ.RULE SET key:* PROTECT yes", "SEQ.RULE SET key:* PROTECT no")
	})
	h.measure("FLUSHALL, and creating the keys again", func() { h.do("FLUSHALL"); create() })
	h.measure("All keys expire at once", h.expireAll)
}

// measure fails if a hot key gets an error or waits too long, a heap grows too large, or there is an election.
func (h *neighbourhood) measure(what string, work func()) {
	term, index := raftTerm(h.B, h.leader), h.commitIndex()
	viaLeader, viaFollower := watchKey(h.B, what, h.leader.Client(), "hot"), watchKey(h.B, what, h.follower.Client(), "hot")
	gapless := watchKey(h.B, what, h.leader.Client(), "gapless")
	defer func() { viaLeader(); viaFollower(); gapless() }() // in case the work ends the benchmark
	began := time.Now()
	heap := peakHeapMB(work, h.cluster.Nodes...)
	hot, gaplessWait, seconds := max(viaLeader(), viaFollower()), gapless(), time.Since(began).Seconds()
	folderMB := largestOnDisk(h.cluster.Nodes, ".", fs.FileInfo.Size) / 1e6
	fmt.Printf("| %s | %.1f | %.0f | %d | %d | %.0f | %.0f |\n",
		what, seconds, float64(h.commitIndex()-index)/seconds, hot.Milliseconds(), gaplessWait.Milliseconds(), heap, folderMB)
	if elections := raftTerm(h.B, h.leader) - term; hot > worstWait || heap > worstHeapMB || elections > 0 {
		h.Errorf("%s: a wait of %v, a heap of %.0f MB and %d elections", what, hot, heap, elections)
	}
}

func (h *neighbourhood) commitIndex() int64 { return infoNumber(h.B, h.leader, "raft_commit_index") }

func (h *neighbourhood) command(words ...string) *redis.Cmd {
	args := make([]any, len(words))
	for i, word := range words {
		args[i] = word
	}
	return redis.NewCmd(h.Context(), args...)
}

// run sends commands in one pipeline, and returns the first error.
func (h *neighbourhood) run(pipe redis.Pipeliner, commands ...[]string) error {
	for _, words := range commands {
		_ = pipe.Process(h.Context(), h.command(words...)) // Exec reports any error
	}
	_, err := pipe.Exec(h.Context())
	return err
}

func (h *neighbourhood) must(err error) {
	if err != nil {
		h.Error(err)
	}
}

func (h *neighbourhood) do(lines ...string) {
	var commands [][]string
	for _, line := range lines {
		commands = append(commands, strings.Fields(line))
	}
	h.must(h.run(h.admin.Pipeline(), commands...))
}

func onEach(keys []string, command string, args ...string) (commands [][]string) {
	for _, key := range keys {
		commands = append(commands, append([]string{command, key}, args...))
	}
	return commands
}

// each runs a command on some keys, over four connections.
func (h *neighbourhood) each(keys []string, command string, args ...string) {
	var senders sync.WaitGroup
	for share := range slices.Chunk(keys, len(keys)/4+1) {
		senders.Go(func() {
			for chunk := range slices.Chunk(share, 1000) {
				h.must(h.run(h.admin.Pipeline(), onEach(chunk, command, args...)...))
			}
		})
	}
	senders.Wait()
}

func (h *neighbourhood) list() {
	for _, client := range []*redis.Client{h.admin, h.leader.Client()} {
		if keys, err := client.Keys(h.Context(), "*:000000001234").Result(); len(keys) != 1 {
			h.Error(keys, err)
		}
	}
	found := 0
	for range h.admin.Scan(h.Context(), 0, "key:*", 100_000).Iterator().Vals(h.Context()) {
		found++
	}
	if found != len(h.names) {
		h.Errorf("SCAN found %d keys", found)
	}
}

func (h *neighbourhood) changeRules() {
	var lines []string
	for i := range 500 {
		lines = append(lines, fmt.Sprintf("SEQ.RULE SET t%d:* MAX 999", i))
	}
	h.each(h.names[:min(len(h.names), activeKeys)], "INCR")
	h.do(append(lines, "SEQ.RULE SET * MAX 1000000000000")...)
}

func (h *neighbourhood) sendLargest() {
	keys := h.names[:min(len(h.names), 99_999)]
	h.must(h.run(h.admin.Pipeline(), append([]string{"MGET"}, keys...), append([]string{"DEL"}, keys...)))
	h.must(h.run(h.admin.TxPipeline(), onEach(keys[:len(keys)/2], "INCR")...))
}

func (h *neighbourhood) beRefused() {
	h.do("SEQ.RULE SET zz PROTECT yes", "INCR zz") // the last key that a flush looks at
	for _, line := range []string{"FLUSHALL", "SEQ.RULE SET * FORMAT {n}{check}"} {
		if err := h.run(h.admin.Pipeline(), strings.Fields(line)); !errors.As(err, new(redis.Error)) {
			h.Errorf("%s: got %v", line, err)
		}
	}
	h.do("SEQ.RULE DEL zz")
}

// replaceMember commits as fast as it can meanwhile, so that the log runs away from the new member.
func (h *neighbourhood) replaceMember() {
	var replaced atomic.Bool
	var writers sync.WaitGroup
	for range 2 {
		client := h.leader.Client()
		writers.Go(func() {
			for !replaced.Load() && !h.Failed() {
				h.must(client.Incr(h.Context(), "gapless").Err())
			}
		})
	}
	defer writers.Wait()
	defer replaced.Store(true)
	startBlank(h.spare)
	await(h.B, h.spare.Name+" to be ready", longTime, h.spare.Ready)
}

func (h *neighbourhood) expireAll() {
	began := time.Now()
	h.each(h.names, "EXPIRE", "86400")
	at := time.Now().Add(time.Since(began) * 3 / 2)
	h.each(h.names, "PEXPIREAT", fmt.Sprint(at.UnixMilli()))
	await(h.B, "the keys to go", longTime, func() error {
		if left, err := h.admin.DBSize(h.Context()).Result(); err != nil || left > 2 {
			return errors.Join(err, fmt.Errorf("%d are left", left))
		}
		return nil
	})
}
