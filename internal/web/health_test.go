package web

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/incrd/incrd/raftnode"
)

type fakeHealth struct {
	stopping, leaderServes, awaitsInit bool
	leader                             string
	applied, leaderApplied             uint64
	role                               raftnode.Role
}

func (h fakeHealth) Status() raftnode.Status {
	return raftnode.Status{AwaitsInit: h.awaitsInit, Leader: h.leader, Role: h.role}
}
func (h fakeHealth) Stopping() bool                { return h.stopping }
func (h fakeHealth) ServingLeader() (uint64, bool) { return h.leaderApplied, h.leaderServes }
func (h fakeHealth) CaughtUp(index uint64) bool    { return h.applied >= index }

func TestReadinessSaysWhatIsWrong(t *testing.T) {
	for name, tc := range map[string]struct {
		health                    fakeHealth
		withQuorum, withoutQuorum error
	}{
		"caught up":          {fakeHealth{leaderServes: true, applied: 7, leaderApplied: 7}, nil, nil},
		"behind":             {fakeHealth{leaderServes: true, applied: 6, leaderApplied: 7}, errBehind, nil},
		"standby behind":     {fakeHealth{leaderServes: true, leaderApplied: 7, role: raftnode.RoleStandby}, errStandbyBehind, nil},
		"no leader":          {fakeHealth{}, errNoLeader, nil},
		"no link":            {fakeHealth{leader: "n1"}, errNoLink, nil},
		"no cluster":         {fakeHealth{awaitsInit: true}, errNoCluster, nil},
		"stopping":           {fakeHealth{stopping: true, leaderServes: true}, errStopping, errStopping},
		"stopping, and last": {fakeHealth{stopping: true}, errStopping, errStopping},
	} {
		for query, problem := range map[string]error{"": tc.withQuorum, "?quorum=true": tc.withQuorum, "?quorum=false": tc.withoutQuorum} {
			status, text := http.StatusOK, "ok"
			if problem != nil {
				status, text = http.StatusServiceUnavailable, problem.Error()
			}
			reply := httptest.NewRecorder()
			serveReadiness(reply, httptest.NewRequest(http.MethodGet, "/readyz"+query, nil), &backend{Sources: Sources{Health: tc.health}})
			if reply.Code != status || strings.TrimSpace(reply.Body.String()) != text {
				t.Errorf("%s, /readyz%s: got %d %s, want %d %s", name, query, reply.Code, reply.Body, status, text)
			}
		}
	}
}
