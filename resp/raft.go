package resp

import (
	"encoding/json"
	"errors"
	"io"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/internal/issuer"
	"github.com/incrd/incrd/internal/pipeline"
	"github.com/incrd/incrd/raftnode"
	"github.com/incrd/incrd/resp/internal/wire"
)

const backupChunkBytes = 1 << 20

// A backup is a RAFT.BACKUP that a connection is reading. The stall timer closes the backup if the client stops
// reading.
type backup struct {
	io.Reader
	release func()
	stall   *time.Timer
}

func raftCommands() []command {
	const flags = admin | alone
	return []command{
		{name: "RAFT.STATUS", arity: 1, flags: flags | forObservers, summary: "Describes the members, in JSON", run: runStatus},
		{name: "RAFT.INIT", arity: -1, flags: flags, syntax: "[site]", summary: "Founds a cluster of the nodes in --join", run: runInit},
		{name: "RAFT.TRANSFER", arity: -1, flags: flags, syntax: "[name]", summary: "Moves leadership", run: administer((*raftnode.Node).Transfer)},
		{name: "RAFT.REMOVE", arity: 2, flags: flags, syntax: "name", summary: "Removes a member", run: administer((*raftnode.Node).Remove)},
		{name: "RAFT.SNAPSHOT", arity: 1, flags: flags, summary: "Takes a snapshot on this node and compacts its log", run: runSnapshot},
		container("RAFT.BACKUP", "Copies the cluster's state",
			command{name: "START", arity: 2, flags: flags, summary: "Makes a backup and answers its size", run: runBackupStart},
			command{name: "READ", arity: 2, flags: flags, summary: "Answers the backup's next part, or null after the last", run: runBackupRead},
		),
	}
}

func clusterError(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, pipeline.ErrNoLeader):
		return issuer.ErrLoading
	default:
		return refuseInvalid(err)
	}
}

// administer returns the run function of a command that changes the members or the leader. The command is written to
// the audit log unless it certainly had no effect.
func administer(act func(n *raftnode.Node, name string) error) func(*conn, [][]byte) {
	return func(c *conn, args [][]byte) {
		var name string
		if len(args) > 2 {
			c.fail(wrongArity(string(args[0])))
			return
		} else if len(args) == 2 {
			name = string(clip(args[1], echoBytes))
		}
		err := act(c.server.cfg.Node, name)
		if err == nil || !raftnode.IsRefusal(err) && !c.server.cfg.Node.Status().AwaitsInit {
			c.logChange(withoutSecrets(c.latest, args), err == nil)
		}
		c.OKOr(clusterError(err))
	}
}

func runInit(c *conn, args [][]byte) {
	home := site.None
	if len(args) == 2 {
		var err error
		if home, err = site.Parse(string(args[1])); err != nil {
			c.fail(refuseInvalid(err))
			return
		}
	}
	administer(func(n *raftnode.Node, _ string) error { return n.Init(home) })(c, args)
}

func runSnapshot(c *conn, _ [][]byte) { c.OKOr(clusterError(c.server.cfg.Node.Snapshot())) }

func runStatus(c *conn, _ [][]byte) {
	text, _ := json.Marshal(c.server.cfg.Node.FreshStatus()) // strings and numbers always encode
	c.Bulk(string(text))
}

func (c *conn) endBackup() {
	if c.backup != nil {
		c.backup.stall.Stop()
		c.backup.release()
		c.backup = nil
	}
}

func runBackupStart(c *conn, _ [][]byte) {
	c.endBackup()
	content, release, err := c.server.cfg.Node.Backup()
	if err != nil {
		c.fail(clusterError(err))
		return
	}
	c.backup = &backup{content, release, time.AfterFunc(wire.StallTimeout, release)}
	c.Integer(content.Size())
}

func runBackupRead(c *conn, _ [][]byte) {
	if c.backup == nil {
		c.fail(op.Refuse(op.Invalid, "this connection has no backup; send RAFT.BACKUP START"))
		return
	}
	if !c.reserve(3 * backupChunkBytes) { // the part, and its copies on the way to Out
		c.fail(errNoRoomForReply)
		return
	}
	defer c.Unreserve()
	c.backup.stall.Reset(wire.StallTimeout)
	part, err := io.ReadAll(io.LimitReader(c.backup, backupChunkBytes))
	switch {
	case err != nil:
		c.fail(refuseInvalid(err))
	case len(part) == 0:
		c.Null()
	default:
		c.Bulk(string(part))
		return
	}
	c.endBackup()
}
