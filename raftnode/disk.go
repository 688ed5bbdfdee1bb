package raftnode

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/internal/sleep"
	"github.com/incrd/incrd/raftnode/internal/peer"
)

// Every member measures its own disk, and reports how far the store and the log may grow. The cluster may go as far as
// a majority of the voters can, so one small disk limits nobody, and that member ends when its disk is full. A voter
// that does not answer has no room, so from then on the others' limits hold, and they keep the quorum.

const (
	diskInterval = 250 * time.Millisecond
	// diskHandoverPause keeps a leader that is short of disk from undoing every other reason for its leading.
	diskHandoverPause = time.Minute
)

// A DiskState is a member's room on disk.
type DiskState = peer.DiskState

// Disk is this node's room on disk.
func (n *Node) Disk() DiskState { return n.dir.Disk() }

// Room is how far the store and the log may grow, as of the latest poll.
func (n *Node) Room() pipeline.Room {
	room := n.majorityRoom.Load()
	if room == nil {
		room, _ = roomOfMajority([]DiskState{n.Disk()}, 1)
	}
	limits := *room
	limits.MaxKeys = n.cfg.MaxKeys
	return limits
}

// Full says which limits of Room this node's copy of the store has reached.
type Full struct{ Keys, Disk bool }

// Full reports why this node, as the leader, would refuse to grow the store.
func (n *Node) Full() Full {
	room, state := n.Room(), n.Store().State()
	if state.Format < dataformat.V3 {
		return Full{}
	}
	return Full{Keys: op.Reached(state.Keys, room.MaxKeys), Disk: room.MaxGrownBytes == op.NoRoom}
}

// roomOfMajority returns the highest limits that a majority of some voters can meet, given the disks of those that
// answer. The result is false if too few answer.
func roomOfMajority(disks []DiskState, voters int) (*pipeline.Room, bool) {
	if len(disks) <= voters/2 {
		return nil, false
	}
	ofMajority := func(limit func(DiskState) int64) int64 {
		rank := func(disk DiskState) int64 { return cmp.Or(limit(disk), math.MaxInt64) }
		return limit(slices.SortedFunc(slices.Values(disks), func(a, b DiskState) int { return cmp.Compare(rank(b), rank(a)) })[voters/2])
	}
	return &pipeline.Room{
		Room:           op.Room{MaxGrownBytes: ofMajority(func(disk DiskState) int64 { return disk.MaxGrownBytes })},
		MaxLoggedBytes: ofMajority(func(disk DiskState) int64 { return disk.MaxLoggedBytes }),
		MaxCallBytes:   ofMajority(func(disk DiskState) int64 { return disk.MaxCallBytes }),
	}, true
}

// A diskWatch keeps a node's Room up to date, logs what changes, and moves leadership off a disk that is running full.
type diskWatch struct {
	*Node
	// These are as last logged.
	short bool
	full  Full

	handedOverAt time.Time
}

// watchDisk runs until the node stops.
func (n *Node) watchDisk() {
	for w := (diskWatch{Node: n}); sleep.For(n.ctx, diskInterval); {
		n.dir.MeasureDisk()
		roomiest := w.agree()
		w.logOwnDisk()
		w.logRefusals()
		w.handOverIfShort(roomiest)
	}
}

// agree updates the majority's room, and returns the report of the voter that has the most. A voter with a slow disk is
// passed over, since it would give the lead up again.
func (w *diskWatch) agree() (roomiest peer.Report) {
	voters := w.raft.Members().Voters()
	var disks []DiskState
	for _, m := range voters {
		if m.ID == w.self.ID {
			disks = append(disks, w.Disk())
		} else if p, up := w.roster.LastSeen(m.ID); up {
			if disks = append(disks, p.Disk); p.Disk.MaxStoreBytes > roomiest.Disk.MaxStoreBytes && p.SyncUs < w.cfg.ElectionTimeout.Microseconds() {
				roomiest = p.Report
			}
		}
	}
	// Without a majority's answers the former limits stay. They are on sums, so they allow no more as they age.
	if room, ok := roomOfMajority(disks, len(voters)); ok {
		w.majorityRoom.Store(room)
	}
	return roomiest
}

func (w *diskWatch) logOwnDisk() {
	disk := w.Disk()
	if disk.Short == w.short {
		return
	}
	log := w.cfg.Log.With("free_bytes", disk.FreeBytes, "store_bytes", disk.StoreBytes, "max_store_bytes", disk.MaxStoreBytes)
	if w.short = disk.Short; w.short {
		log.Warn("this node is short of disk; enlarge the disk, or delete keys")
	} else {
		log.Info("this node has room on disk again")
	}
}

func (w *diskWatch) logRefusals() {
	full, log, limit := w.Full(), w.cfg.Log, w.cfg.MaxKeys
	// Keys that expire at the limit let others in all the time, so the limit counts as met until a twentieth is free.
	full.Keys = full.Keys || w.full.Keys && w.Store().State().Keys > limit-max(limit/20, 1)
	if full.Disk && !w.full.Disk {
		log.Warn("refusing to grow the store, since no majority has room on disk; enlarge the disks, or delete keys")
	} else if w.full.Disk && !full.Disk {
		log.Info("the store may grow again")
	}
	if full.Keys && !w.full.Keys {
		log.Warn("refusing new keys; raise --max-keys, or delete keys", "max_keys", limit)
	} else if w.full.Keys && !full.Keys {
		log.Info("there is room for new keys again", "max_keys", limit)
	}
	w.full = full
}

// handOverIfShort spares clients the failover and the skipped IDs when the store outgrows only the leader's disk. If
// the disks are alike, the others are about to be short too, and the leader stays.
func (w *diskWatch) handOverIfShort(to peer.Report) {
	own := w.Disk()
	if !own.Short || w.full.Disk || to.Disk.MaxStoreBytes < 2*max(own.StoreBytes, own.MaxStoreBytes) ||
		w.View().Leader != w.self.ID || time.Since(w.handedOverAt) < diskHandoverPause {
		return
	}
	w.handedOverAt = time.Now()
	w.cfg.Log.Warn("handing leadership to a member that has more room on disk", "member", to.Name)
	w.workers.Go(func() { // a handover may take seconds, and the limits must stay up to date
		if err := w.Transfer(to.Name); err != nil && w.ctx.Err() == nil {
			w.cfg.Log.Warn("the handover has failed", "cause", err)
		}
	})
}
