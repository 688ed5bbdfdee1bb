package consensus

import "github.com/hashicorp/raft"

const (
	// MaxAppendEntries lets a member gain on the leader even if its disk or its link is much slower.
	MaxAppendEntries = 256
	// maxAppendBytes lets a follower on a slow link take one call's entries in time,
	// and keeps its writes short, since heartbeats queue behind them.
	maxAppendBytes = 4 << 20
	// raftBatchEntries is raft's own limit. It reads that many entries for an append
	// whatever their size, and queues 128 times as many for the store.
	raftBatchEntries = 4
)

func lastIndex(req *raft.AppendEntriesRequest) uint64 {
	return req.PrevLogEntry + uint64(len(req.Entries))
}

// extend adds entries to a request that raft has filled; raft goes on from its last.
// term is this node's, which rises before a later leader replaces any entry.
func extend(req *raft.AppendEntriesRequest, log raft.LogStore, last uint64, term func() uint64) {
	entries, size := req.Entries, 0
	for _, entry := range entries {
		size += len(entry.Data)
	}
	for next := lastIndex(req) + 1; next <= last && size < maxAppendBytes; next++ {
		entry := new(raft.Log)
		if log.GetLog(next, entry) != nil {
			break
		}
		entries, size = append(entries, entry), size+len(entry.Data)
	}
	if term() == req.Term {
		req.Entries = entries
	}
}

// trim cuts a request down to maxAppendBytes, or one entry; raft goes on from
// what is left of it. A follower commits as much of its log as it is told to,
// even a tail that the request has not checked, so the commit index is cut too.
func trim(req *raft.AppendEntriesRequest) {
	size := 0
	for i, entry := range req.Entries {
		size += len(entry.Data)
		if size > maxAppendBytes && i > 0 {
			req.Entries = req.Entries[:i]
			break
		}
	}
	req.LeaderCommitIndex = min(req.LeaderCommitIndex, lastIndex(req))
}

// probeFor returns a request that asks whether a member has the entries that it has
// just refused, or nil if it cannot have any. After a lost reply, one with a shorter tail
// than this node's may lack the entry before them. raft would then go ever further back,
// and end up sending a snapshot that is older than the member's own, which it refuses too.
func probeFor(req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) *raft.AppendEntriesRequest {
	if resp.Success || resp.Term > req.Term || resp.LastLog <= req.PrevLogEntry || len(req.Entries) == 0 {
		return nil
	}
	last := req.Entries[min(resp.LastLog-req.PrevLogEntry, uint64(len(req.Entries)))-1]
	probe := *req
	probe.PrevLogEntry, probe.PrevLogTerm, probe.Entries = last.Index, last.Term, nil
	trim(&probe)
	return &probe
}
