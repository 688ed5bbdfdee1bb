package workload

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/incrd/incrd/internal/testing/history"
)

const pollInterval = 50 * time.Millisecond

// watchReigns records when no leader can have been lost, so that the judge need
// not excuse a skipped number then. Elections also happen without any fault, so
// the schedule alone cannot tell.
func (l *Load) watchReigns(ctx context.Context, nodes []Target) {
	var clients []*client
	for _, node := range nodes {
		c := &client{Target: node, timeout: 2 * pollInterval}
		defer c.close()
		clients = append(clients, c)
	}
	var reigns []history.Reign
	for lastTerm := ""; ctx.Err() == nil; time.Sleep(pollInterval) {
		asked := l.Now()
		switch leader, term := poll(clients); {
		case leader == "":
		case term == lastTerm:
			reigns[len(reigns)-1].To = asked
		default:
			reigns, lastTerm = append(reigns, history.Reign{From: l.Now(), Leader: leader}), term
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.record.Reigns = append(l.record.Reigns, reigns...)
}

// poll returns a leader whose term a majority is still in, if there is one. No
// later leader can have been elected before the poll began.
func poll(clients []*client) (leader, term string) {
	infos := make([]string, len(clients))
	var asking sync.WaitGroup
	for i, c := range clients {
		asking.Go(func() {
			r := c.send(command{"INFO", "raft"})[0]
			infos[i], _ = redis.String(r.value, r.err) // a silent node has no vote
		})
	}
	asking.Wait()
	votes := map[string]int{}
	for _, info := range infos {
		votes[field(info, "raft_term")]++
	}
	for i, info := range infos {
		if term := field(info, "raft_term"); field(info, "raft_role") == "leader" && votes[term] > len(clients)/2 {
			return clients[i].Name, term
		}
	}
	return "", ""
}

func field(info, name string) string {
	_, rest, _ := strings.Cut(info, name+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}
