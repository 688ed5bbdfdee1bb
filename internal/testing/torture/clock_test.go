package torture

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/internal/testing/torture/faulty"
	"github.com/incrd/incrd/internal/testing/torture/rig"
)

const decade = 10 * 365 * 24 * time.Hour

func setClocks(r *rig.Rig, offset time.Duration) {
	for _, n := range r.Nodes {
		n.Change(func(s *faulty.Settings) { s.ClockOffset = offset })
	}
}

// A calendar takes serials that show their year, and requires them not to repeat.
type calendar struct {
	t      *testing.T
	issued map[string]bool
}

func newCalendar(t *testing.T, n *rig.Node) calendar {
	insist(t, n, "SEQ.RULE", "SET", "inv", "FORMAT", "{yyyy}-{n}")
	return calendar{t, map[string]bool{}}
}

// isAhead reports whether the next serial is years ahead.
func (c calendar) isAhead(n *rig.Node) bool {
	c.t.Helper()
	serial, err := n.Client().Do(c.t.Context(), "SEQ.NEXT", "inv").Text()
	if err != nil || c.issued[serial] {
		c.t.Fatalf("ID REPEATED OR WENT BACK: got %q, %v", serial, err)
	}
	c.issued[serial] = true
	return serial > strconv.Itoa(time.Now().Year()+2)
}

func TestAShortGlitchOfAllClocksDoesNoHarm(t *testing.T) {
	for _, size := range []int{1, 3} {
		t.Run(fmt.Sprint(size, " nodes"), func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, size).Found()
			n := r.Leader()
			serials := newCalendar(t, n)
			check := func(want int64) {
				t.Helper()
				id := take(t, n, "INCR", "daily")
				if id < want || serials.isAhead(n) {
					t.Fatalf("THE GLITCH WAS FOLLOWED: got %d, and the serials %v", id, serials.issued)
				}
				insist(t, n, "EXPIREAT", "daily", time.Now().Add(24*time.Hour).Unix())
			}
			check(1)
			setClocks(r, decade)
			n.AwaitLog("clocks have stepped")
			check(2)
			setClocks(r, 0)
			check(3)
			for _, n := range r.Nodes {
				n.Kill()
			}
			r.Revive()
			check(4)
		})
	}
}

func TestALeadIsShownAndUndone(t *testing.T) {
	for _, size := range []int{1, 3} {
		t.Run(fmt.Sprint(size, " nodes"), func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, size).Found()
			n := r.Nodes[size-1]
			serials, client := newCalendar(t, n), n.Client()
			until := func(what string, done func() bool) {
				t.Helper()
				testcluster.Eventually(t, what, func() error {
					if !done() {
						return fmt.Errorf("the clock is %v", client.Do(t.Context(), "SEQ.CLOCK").Val())
					}
					return nil
				})
			}
			leadMs := func() int64 {
				fields, _ := client.Do(t.Context(), "SEQ.CLOCK").Val().(map[any]any)
				ms, _ := fields["lead_ms"].(int64)
				return ms
			}
			shown := func() bool {
				return strings.Contains(testcluster.MustCLI(t, "status", "--addr", n.Addr), "SEQ.CLOCK RESET")
			}
			serials.isAhead(n)
			setClocks(r, decade)
			until("the step to be followed", func() bool { return serials.isAhead(n) })
			flake := take(t, n, "SNOWFLAKE")
			setClocks(r, 0)
			until("the lead to show", func() bool {
				return leadMs() > decade.Milliseconds()/2 && n.Number("raft_clock_lead_ms") > 0 && shown()
			})
			r.Leader().AwaitLog("the store's time is ahead")
			if told := client.Time(t.Context()).Val(); time.Until(told) < decade/2 || !serials.isAhead(n) {
				t.Fatalf("TIME says %v", told)
			}

			insist(t, n, "SEQ.CLOCK", "RESET")
			for range 2 {
				if serials.isAhead(n) || leadMs() > decade.Milliseconds()/2 {
					t.Fatalf("the lead is still there: %v", serials.issued)
				}
				follows(t, take(t, n, "SNOWFLAKE"), flake)
				until("the warning to go", func() bool { return !shown() })
				r.Leader().Kill()
				r.Revive()
				insist(t, n, "GET", "inv")
			}
		})
	}
}
