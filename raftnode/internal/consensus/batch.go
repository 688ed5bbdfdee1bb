package consensus

import "github.com/hashicorp/raft"

const (
	// MaxAppendEntries is large enough for a member with a much slower disk or link to gain on the leader.
	MaxAppendEntries = 256
	// maxAppendBytes bounds an append's memory, and keeps a follower's writes short, since votes queue behind them.
	maxAppendBytes = 4 << 20
	// raftBatchEntries is the limit given to raft, and is small because raft reads so many entries for an append
	// whatever their size, and queues 128 such batches for the store. extend enlarges the batches.
	raftBatchEntries = 4
)

func lastIndex(req *raft.AppendEntriesRequest) uint64 {
	return req.PrevLogEntry + uint64(len(req.Entries))
}

// extend adds entries up to the index last to a full request. raft continues after the request's last entry. term
// returns this node's term, which rises before a later leader can replace any entry: if the term is unchanged
// afterwards, the entries read were still this leader's.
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

// trim cuts a request down to maxAppendBytes, or to one entry. raft continues after the request's last entry. The
// commit index is cut too, because raft's follower commits up to the given index, even stale entries beyond the ones
// checked by the request.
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

// probeFor returns an empty request to ask whether a member already has the entries just refused, or nil if the
// member's log is too short to have any. After a lost reply, a member that keeps fewer trailing entries than this node
// may have compacted the entry before them. raft would then step ever further back, and finally send a snapshot older
// than the member's own, which the member refuses too.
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
