package consensus

import (
	"bytes"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"
)

func TestAnInboxAnswersForABusyMainLoopUntilThatIsStuck(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cfg := &Config{ElectionTimeout: time.Second, CommitTimeout: time.Minute}
		in, network := newInbox(cfg, t.Context().Done(), func() {}), make(chan raft.RPC)
		go in.run(network)
		ask := func(call raft.RPC) (raft.RPCResponse, time.Duration) {
			began, answer := time.Now(), make(chan raft.RPCResponse, 1)
			call.RespChan = answer
			network <- call
			return <-answer, time.Since(began)
		}
		heartbeat := raft.RPC{Command: &raft.AppendEntriesRequest{Term: 7}}

		answer, took := ask(heartbeat)
		if resp, ok := answer.Response.(*raft.AppendEntriesResponse); answer.Error != nil || !ok || took > cfg.ElectionTimeout/2 {
			t.Fatalf("got %+v after %v", answer, took)
		} else if resp.Success {
			t.Fatal("THE ANSWER CLAIMS A TERM that the node has not stored")
		}

		snapshot := bytes.NewReader(make([]byte, 100))
		answer, took = ask(raft.RPC{Command: new(raft.InstallSnapshotRequest), Reader: snapshot})
		if answer.Error == nil || took != cfg.CommitTimeout || snapshot.Len() > 0 {
			t.Fatalf("a snapshot got %+v after %v, and %d bytes of it are left in the stream", answer, took, snapshot.Len())
		}
		if answer, _ = ask(heartbeat); answer.Error == nil {
			t.Fatal("a node that is stuck still counts towards its leader's quorum")
		}
	})
}
