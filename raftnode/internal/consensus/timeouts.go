package consensus

import (
	"time"

	"github.com/hashicorp/raft"
)

// maxFittedSync is the slowest sync that the timeouts allow for. No request succeeds on such disks.
const maxFittedSync = 2 * time.Second

// A Pace is what has been measured of the voters' links, and of the disks of a quorum.
type Pace struct{ RoundTrip, Sync time.Duration }

// Commit is how long a commit takes: the leader's sync, and then a call with a follower's.
func (p Pace) Commit() time.Duration { return p.RoundTrip + 2*p.Sync }

// timeouts are the configured election timeout, stretched to fit a Pace. Only service depends on them, never safety.
type timeouts struct {
	// silence is how long a follower does without a leader, and a leader without a quorum. Heartbeats touch no disk.
	silence time.Duration
	// election is how long a candidate waits for its votes.
	election time.Duration
}

// leastTimeouts are those on fast links and disks.
func (c *Config) leastTimeouts() timeouts {
	switch {
	case c.Alone:
		return timeouts{10 * time.Millisecond, c.ElectionTimeout} // there is nobody to wait for
	case c.Self.Standby:
		return timeouts{c.ProbeTimeout, c.ProbeTimeout} // a standby calls no election, so it need not hurry
	default:
		return timeouts{c.ElectionTimeout, c.ElectionTimeout}
	}
}

// SetPace fits the timeouts to the links and disks. Only one goroutine may call it.
func (r *Raft) SetPace(p Pace) {
	// A call over a new connection takes four round trips. The candidate and then its voter each store a term and a
	// vote, with two syncs for each.
	silence, sync := 5*p.RoundTrip, min(max(p.Sync, r.Disk().Sync), maxFittedSync)
	old, least := *r.timeouts.Load(), r.cfg.leastTimeouts()
	fitted := timeouts{refit(old.silence, silence, least.silence), refit(old.election, silence+8*sync, least.election)}
	if fitted == old {
		return
	}
	r.timeouts.Store(&fitted)
	r.retime(r.instance().Raft, fitted.election < old.election)
}

// ElectionTimeout is how long this node does without a leader, or as the leader without a quorum.
func (r *Raft) ElectionTimeout() time.Duration {
	return max(r.timeouts.Load().silence, r.cfg.ElectionTimeout)
}

// refit ignores small changes, since lowering a timeout restarts a candidate's timer.
func refit(old, wanted, least time.Duration) time.Duration {
	switch {
	case wanted <= least:
		return least
	case wanted > old*2/3 && wanted < old*5/4:
		return old
	default:
		return wanted
	}
}

// retime gives raft the timeouts for its present role. With recheck, a follower looks at once whether it has missed the
// leader, and a candidate drops a timer of an outdated length. raft has no call for that, but does both whenever its
// HeartbeatTimeout is lowered.
func (r *Raft) retime(running *raft.Raft, recheck bool) {
	r.retimeMu.Lock()
	defer r.retimeMu.Unlock()
	fitted, conf := r.timeouts.Load(), running.ReloadableConfig()
	conf.HeartbeatTimeout, conf.ElectionTimeout = fitted.silence, max(fitted.election, fitted.silence)
	if running.State() == raft.Leader {
		conf.HeartbeatTimeout = r.cfg.leastTimeouts().silence // this spaces the heartbeats; see vouch
	}
	if recheck {
		raised := conf
		raised.HeartbeatTimeout++
		raised.ElectionTimeout++
		_ = running.ReloadConfig(raised) // valid, like conf
	}
	_ = running.ReloadConfig(conf)
}

// A beat is a heartbeat that is under way.
type beat struct {
	began time.Time
	done  chan struct{}
	err   error // set before done is closed
}

// vouch sends a heartbeat over slow links. raft deposes a leader that has not heard from a quorum for the configured
// timeout, which cannot be changed while raft runs. So vouch tells raft that the member has answered, for as long as
// the answer is not overdue by the fitted timeout, and raft's next heartbeat goes on waiting for the same answer. The
// leader lease rests on commits, and never on heartbeats.
func (t *transport) vouch(key termPeer, grace time.Duration, send func() error) error {
	stored, underWay := t.beats.LoadOrStore(key, &beat{began: time.Now(), done: make(chan struct{})})
	b := stored.(*beat)
	if !underWay {
		go func() {
			b.err = send()
			t.beats.Delete(key)
			close(b.done)
		}()
	}
	select {
	case <-b.done:
	case <-time.After(t.cfg.ElectionTimeout / 4):
		if time.Since(b.began) < grace {
			return nil
		}
		<-b.done
	}
	return b.err
}
