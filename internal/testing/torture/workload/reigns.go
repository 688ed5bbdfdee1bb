package workload

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gomodule/redigo/redis"

	"github.com/incrd/incrd/internal/testing/history"
)

const pollInterval = 50 * time.Millisecond

// watchReigns records when no leader can have been lost, so that the judge need
// not excuse a skipped number then. Elections also happen without any fault, so
// the schedule alone cannot tell. The same polls watch the standby.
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
		infos := poll(clients)
		l.watchStandby(nodes, infos)
		switch leader, term := reigning(nodes, infos); {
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

// poll returns each node's INFO raft, or "" for a node that is silent.
func poll(clients []*client) []string {
	infos := make([]string, len(clients))
	var asking sync.WaitGroup
	for i, c := range clients {
		asking.Go(func() {
			r := c.send(command{"INFO", "raft"})[0]
			infos[i], _ = redis.String(r.value, r.err) // a silent node has no vote
		})
	}
	asking.Wait()
	return infos
}

// reigning returns a leader whose term a majority of the voters is still in, if there is one. No
// later leader can have been elected before the poll began.
func reigning(nodes []Target, infos []string) (leader, term string) {
	votes := map[string]int{}
	for i, info := range infos {
		if !nodes[i].Standby {
			votes[field(info, "raft_term")]++
		}
	}
	for i, info := range infos {
		if term := field(info, "raft_term"); field(info, "raft_role") == "leader" && votes[term] > countVoters(nodes)/2 {
			return nodes[i].Name, term
		}
	}
	return "", ""
}

// watchStandby records a surprise if a standby seeks or has the lead, or a node counts it as a voter.
func (l *Load) watchStandby(nodes []Target, infos []string) {
	for i, info := range infos {
		role := field(info, "raft_role")
		voters, _ := strconv.Atoi(field(info, "raft_voters")) // a silent node counts none
		if nodes[i].Standby && (role == "leader" || role == "candidate") || voters > countVoters(nodes) {
			l.surprise(nodes[i].Name, command{"INFO", "raft"}, fmt.Errorf("the role %s and %d voters, but a standby never leads or votes", role, voters))
		}
	}
}

func countVoters(nodes []Target) (voters int) {
	for _, node := range nodes {
		if !node.Standby {
			voters++
		}
	}
	return voters
}

func field(info, name string) string {
	_, rest, _ := strings.Cut(info, name+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}
