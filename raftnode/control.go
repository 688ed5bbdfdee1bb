package raftnode

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"
)

const (
	// adminTimeout bounds a change of members or of leader.
	adminTimeout = 20 * time.Second
	// controlIdle is how long an unused control connection stays open.
	controlIdle = time.Minute
)

type verb string

const (
	verbStatus   verb = "status"
	verbClaim    verb = "claim"
	verbJoin     verb = "join"
	verbLeaving  verb = "leaving"
	verbTransfer verb = "transfer"
	verbRemove   verb = "remove"
)

// A question is what one node asks of another on a control connection.
type question struct {
	Verb verb `json:"verb"`
	// Cluster is the asker's, or for a blank node the one that it wants to join.
	Cluster  string   `json:"cluster,omitempty"`
	Name     string   `json:"name,omitempty"`
	Founders []Member `json:"founders,omitempty"`
}

type answer struct {
	Error string `json:"error,omitempty"`
	// Final means that asking again will not help.
	Final  bool    `json:"final,omitempty"`
	Report *report `json:"report,omitempty"`
}

// A refusal is an error that asking again will not cure.
type refusal struct{ error }

func refuse(reason string) error { return refusal{errors.New(reason)} }

func isRefusal(err error) bool { return errors.As(err, new(refusal)) }

func readAnswer(r io.Reader) (answer, error) {
	a, err := readMessage[answer](r)
	switch {
	case a.Final:
		err = refuse(a.Error)
	case a.Error != "":
		err = errors.New(a.Error)
	}
	return a, err
}

func exchange(ctx context.Context, conn net.Conn, q question) (answer, error) {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err := writeMessage(conn, q); err != nil {
		return answer{}, err
	}
	return readAnswer(conn)
}

// ask puts one question to the node at an address.
func (n *Node) ask(ctx context.Context, addr string, q question) error {
	conn, err := n.dial(ctx, addr, hello{Purpose: forControl})
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	_, err = exchange(ctx, conn, q)
	return err
}

// askLeader puts a question to whoever leads, until it succeeds or is refused.
func (n *Node) askLeader(q question) error {
	ctx, cancel := context.WithTimeout(n.ctx, adminTimeout)
	defer cancel()
	q.Cluster = n.cluster()
	for {
		patience, stop := context.WithTimeout(ctx, n.cfg.leaderWait())
		view, ok := n.awaitView(patience, func(v *View) bool { return v.Leader != "" })
		stop()
		if !ok {
			return ErrNoLeader
		}
		var err error
		if view.Leader == n.self.ID {
			err = n.obey(n.self, q)
		} else {
			err = n.ask(ctx, n.peerAddr(view.Leader), q)
		}
		if err == nil || isRefusal(err) || !sleep(ctx, retryPause) {
			return err
		}
	}
}

func (n *Node) serveControl(conn net.Conn, h hello) {
	from := h.From
	defer context.AfterFunc(n.ctx, func() { _ = conn.Close() })()
	for conn.SetDeadline(time.Now().Add(controlIdle)) == nil {
		q, err := readMessage[question](conn)
		if err != nil {
			return
		}
		var a answer
		if q.Verb == verbStatus {
			if q.Cluster != "" && q.Cluster == n.cluster() {
				n.directory.learn(from)
			}
			a.Report = new(n.report())
			a.Report.YouAreRemoved = n.removed(from.ID)
		} else if err := n.tooOld(h.reads()); err != nil && q.Verb == verbJoin {
			a.Error, a.Final = err.Error(), true
		} else if err := n.obey(from, q); err != nil {
			a.Error, a.Final = err.Error(), isRefusal(err)
		}
		if writeMessage(conn, a) != nil {
			return
		}
	}
}

func (n *Node) obey(from Member, q question) error {
	if q.Verb == verbClaim {
		return n.claim(q.Founders)
	}
	if q.Cluster != n.cluster() {
		return errors.New("it belongs to another cluster")
	}
	switch q.Verb {
	case verbJoin:
		return n.enrol(from)
	case verbLeaving:
		return n.settleBefore(from)
	case verbTransfer:
		return n.transfer(q.Name)
	case verbRemove:
		return n.remove(q.Name)
	default:
		return refuse(fmt.Sprintf("the leader does not know the request %q; upgrade it", q.Verb))
	}
}
