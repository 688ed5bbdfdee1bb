package peer

import (
	"context"
	"errors"
	"net"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
)

// clusterAt is the data of a node of cluster "c" whose active format is this one.
type clusterAt dataformat.Version

func (clusterAt) Cluster() string                    { return "c" }
func (c clusterAt) ActiveFormat() dataformat.Version { return dataformat.Version(c) }

// A credulous fencer accepts everyone.
type credulous struct{}

func (credulous) Self() Process { return Process{Stage: Running} }

func (credulous) JudgeCaller(Process) (context.Context, error) { return context.Background(), nil }

func (c credulous) ExpectAnswer() func(Process) (context.Context, error) { return c.JudgeCaller }

func newEndpoint(id string) *Endpoint {
	return &Endpoint{
		Self: Member{ID: id}, Data: clusterAt(dataformat.V2), Fencer: credulous{}, Timeout: time.Minute,
		Connect: func(ctx context.Context, addr string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, "tcp", addr)
		},
	}
}

func isGone(id string) bool { return id == "gone" }

func TestAPeerMustReadTheActiveFormatAndSpeakAKnownOne(t *testing.T) {
	newest := uint64(dataformat.Newest())
	for _, c := range []struct {
		format, reads uint64
		admitted      bool
	}{{1, 0, false}, {1, 2, true}, {2, 2, true}, {2, 3, true}, {newest, newest, true}, {newest + 1, newest + 1, false}} {
		err := newEndpoint("n").admit(Hello{Purpose: ForRaft, Format: c.format, Reads: c.reads, Cluster: "c", To: "n"}, isGone)
		if (err == nil) != c.admitted {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestOnlyControlIsOpenToNodesThatAreNotMembers(t *testing.T) {
	for name, h := range map[string]Hello{
		"a blank node":             {To: "n"},
		"another cluster's node":   {Cluster: "other", To: "n"},
		"one that means another":   {Cluster: "c", To: "former"},
		"one that has been barred": {Cluster: "c", To: "n", From: Member{ID: "gone"}},
	} {
		for _, purpose := range []Purpose{ForRaft, ForForwarding, ForControl} {
			h.Purpose, h.Format, h.Reads = purpose, uint64(dataformat.V2), uint64(dataformat.V2)
			if err := newEndpoint("n").admit(h, isGone); (err == nil) != (purpose == ForControl) {
				t.Errorf("%s, for %s: %v", name, purpose, err)
			}
		}
	}
}

func TestTheReleaseOfFormat1IsRefusedAtEitherEnd(t *testing.T) {
	for _, purpose := range []Purpose{ForRaft, ForForwarding, ForControl} {
		if err := newEndpoint("n").admit(Hello{Purpose: purpose, Format: 1, Cluster: "c", To: "n"}, isGone); !errors.Is(err, errFormat1) {
			t.Errorf("its hello for %s: %v", purpose, err)
		}
	}
	dialler := newEndpoint("n")
	dialler.Connect = func(context.Context, string) (net.Conn, error) {
		near, far := net.Pipe()
		go func() {
			if _, err := readMessage[Hello](far); err == nil {
				_ = writeMessage(far, response{}) // a failure shows at the other end
			}
		}()
		return near, nil
	}
	if _, err := dialler.Dial(t.Context(), "old:1", Hello{Purpose: ForControl}); !errors.Is(err, errFormat1) {
		t.Errorf("its welcome: %v", err)
	}
}
