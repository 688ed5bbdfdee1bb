package peer

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"slices"

	"github.com/incrd/incrd/fsm/site"
)

const maxMessageBytes = 64 << 10

// A Purpose says what a connection carries after the handshake.
type Purpose string

// The purposes.
const (
	ForRaft       Purpose = "raft"
	ForForwarding Purpose = "forward"
	ForControl    Purpose = "control"
)

// A Hello opens a connection, and gets a response.
type Hello struct {
	Purpose Purpose `json:"purpose"`
	// Format is the data format of the entries and requests that the dialler sends.
	Format uint64 `json:"format"`
	// Reads is the newest data format that the dialler reads.
	Reads   uint64 `json:"reads,omitempty"`
	Cluster string `json:"cluster"`
	From    Member `json:"from"`
	// To is the ID of the node that the dialler means to reach. Term is the Raft term of a connection for forwarding.
	To   string `json:"to,omitempty"`
	Term uint64 `json:"term,omitempty"`
	// Process describes the dialler.
	Process Process `json:"standing,omitzero"`
}

// A Verb says what a Request asks for.
type Verb string

// The verbs. Any node answers the first three, and the leader the others.
const (
	VerbStatus   Verb = "status"
	VerbClaim    Verb = "claim"
	VerbEpoch    Verb = "epoch"
	VerbJoin     Verb = "join"
	VerbLeaving  Verb = "leaving"
	VerbTransfer Verb = "transfer"
	VerbRemove   Verb = "remove"
)

// A Request is what one node asks of another on a control connection.
type Request struct {
	Verb Verb `json:"verb"`
	// Cluster is the asker's cluster, or the one that a blank asker wants to join.
	Cluster  string   `json:"cluster,omitempty"`
	Name     string   `json:"name,omitempty"`
	Founders []Member `json:"founders,omitempty"`
	// Site is the one that the Founders' cluster is to have.
	Site  site.Site `json:"site,omitempty"`
	Epoch int64     `json:"epoch,omitempty"`
	// Process describes the asker, and is set by the ControlClient.
	Process Process `json:"standing,omitzero"`
}

// A response answers a Hello or a Request.
type response struct {
	Error string `json:"error,omitempty"`
	// Final means that asking again will not help.
	Final  bool    `json:"final,omitempty"`
	Report *Report `json:"report,omitempty"`
	// Fenced means that Error is the fencer's reason for refusing the asker.
	Fenced bool `json:"disowned,omitempty"`
	// Process describes the answering process, unless Error is set.
	Process Process `json:"standing,omitzero"`
}

// A Role is what a node does in its cluster.
type Role string

// The roles that a node may report.
const (
	RoleLeader    Role = "leader"
	RoleFollower  Role = "follower"
	RoleCandidate Role = "candidate"
	// RoleWaiting is a node that is in no cluster yet.
	RoleWaiting Role = "waiting"
)

// A Report is what a node says about itself when asked.
type Report struct {
	Member
	Cluster  string `json:"cluster"`
	Client   string `json:"client"`
	Sentinel string `json:"sentinel,omitempty"`
	Version  string `json:"version"`
	// Format is the newest data format that the node lets the cluster activate. Active is the one it has applied.
	Format uint64 `json:"format"`
	Active uint64 `json:"active_format,omitempty"`
	Role   Role   `json:"role"`
	// LeaderPeer is the leader's peer address, if the node knows of a leader.
	LeaderPeer string `json:"leader_peer,omitempty"`
	Applied    uint64 `json:"applied"`
	Issued     uint64 `json:"issued"`
	WallMs     int64  `json:"wall_ms"`
	Stopping   bool   `json:"stopping,omitempty"`
	// Epoch is the highest store epoch that the node has applied or been told of.
	Epoch int64 `json:"epoch,omitempty"`
	// Serving means that the node leads, and is ready for requests.
	Serving bool `json:"serving,omitempty"`
	// SyncUs is how long the node's latest write to its log took, in microseconds.
	SyncUs int64 `json:"sync_us,omitempty"`
	// CutOff means that the node has a leader, and keeps failing to reach that leader's peer port.
	CutOff bool `json:"cut_off,omitempty"`
	// Founders is set while the node is claimed for a cluster that has not begun.
	Founders []Member `json:"founders,omitempty"`
	// MemberAt is the address of a cluster's member that this blank node has heard from, if any.
	MemberAt string `json:"member_at,omitempty"`
	// Committed is the node's term, and the last entry in its log known to be committed.
	Committed Position    `json:"committed,omitzero"`
	Backups   BackupState `json:"backups,omitzero"`
	Disk      DiskState   `json:"disk,omitzero"`
	// Process is copied from the response that carried the report.
	Process Process `json:"-"`
	// YouAreRemoved says that the asker has been removed from the cluster.
	YouAreRemoved bool `json:"you_are_removed,omitempty"`
}

// A BackupState is what a node knows of its cluster's scheduled backups.
type BackupState struct {
	// EveryMs is 0 on a node that has no schedule.
	EveryMs int64 `json:"every_ms"`
	// LastMs is when the last verified backup was begun, by any member, or 0.
	LastMs int64 `json:"last_ms"`
	// Running means that this node is making a backup.
	Running bool `json:"running,omitempty"`
}

// A message is a frame of JSON, so that releases can add fields.
type message interface{ Hello | Request | response }

func writeMessage[M message](w io.Writer, m M) error {
	body, err := json.Marshal(m)
	if err == nil {
		_, err = w.Write(EndFrame(append(BeginFrame(nil), body...)))
	}
	return err
}

func readMessage[M message](r io.Reader) (m M, err error) {
	body, err := ReadFrame(r, nil, maxMessageBytes)
	if err == nil && json.Unmarshal(body, &m) != nil {
		err = errNotPeer
	}
	return m, err
}

// readResponse returns a response, or the error that it carries.
func readResponse(r io.Reader) (response, error) {
	resp, err := readMessage[response](r)
	switch {
	case resp.Fenced:
		err = FencedError{resp.Error}
	case resp.Final:
		err = Refuse(resp.Error)
	case resp.Error != "":
		err = errors.New(resp.Error)
	}
	return resp, err
}

// Everything on the peer port but Raft's own stream is a frame: a four-byte length, and then so many bytes.
const frameHeaderBytes = 4

// BeginFrame empties b and reserves room for a frame's length, which EndFrame fills in.
func BeginFrame(b []byte) []byte { return append(b[:0], 0, 0, 0, 0) }

// EndFrame completes a frame whose content has been appended to BeginFrame's result.
func EndFrame(b []byte) []byte {
	binary.BigEndian.PutUint32(b, uint32(len(b)-frameHeaderBytes))
	return b
}

// ReadFrame reads a frame's content into buf, growing it if need be.
func ReadFrame(r io.Reader, buf []byte, limit int) ([]byte, error) {
	buf = slices.Grow(buf[:0], frameHeaderBytes)[:frameHeaderBytes]
	if _, err := io.ReadFull(r, buf); err != nil {
		return nil, err
	}
	size := int(binary.BigEndian.Uint32(buf))
	if size > limit {
		return nil, errNotPeer
	}
	buf = slices.Grow(buf[:0], size)[:size]
	_, err := io.ReadFull(r, buf)
	return buf, err
}
