package torture

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/internal/testing/torture/rig"
)

// bodyOf returns the body of a GET, or the text of its error.
func bodyOf(n *rig.Node, path string) string {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: testcluster.Patience}
	reply, err := client.Get("http://" + n.HTTPAddr + path)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = reply.Body.Close() }()
	body, err := io.ReadAll(reply.Body)
	if err != nil {
		return err.Error()
	}
	return string(body)
}

func leaderWasLost(body string) bool {
	return strings.Contains(body, "LOADING") || strings.Contains(body, "UNKNOWN")
}

func TestLaggingFollowerShowsNoNumberBehindACode(t *testing.T) {
	arrange(t, func(t *testing.T) bool {
		r := rig.New(t, 3, "--election-timeout", "1s").Found()
		leader := r.Leader()
		behind := r.Others(leader)[0]
		insist(t, leader, "SEQ.TOKEN", "ADD", "tok", "*")
		insist(t, leader, "SEQ.RULE", "SET", "local", "MODE", "local")
		for _, key := range []string{"gapless", "local"} {
			insist(t, leader, "SET", key, 41)
		}
		testcluster.Eventually(t, behind.Name+" to have both keys", func() error {
			if info, err := behind.Info(); !strings.HasPrefix(info["db0"], "keys=2,") {
				return fmt.Errorf("it has %q, %w", info["db0"], err)
			}
			return nil
		})
		freeze(t, behind, func() { insist(t, leader, "SEQ.RULE", "SET", "gapless", "MODE", "gapless", "FORMAT", "{code:8}") })
		insist(t, leader, "SEQ.RULE", "SET", "local", "FORMAT", "{code:8}")
		if rules := bodyOf(behind, "/status/rules"); !strings.Contains(rules, "local") || strings.Contains(rules, "{code:8}") {
			t.Fatalf("%s does not lag: %s", behind.Name, rules)
		}
		for _, key := range []string{"gapless", "local"} {
			for _, route := range []string{"/api/segment/get/", "/tinyid/id/nextId?token=tok&bizType=", "/tinyid/id/nextSegmentId?token=tok&bizType="} {
				body := bodyOf(behind, route+key)
				if leaderWasLost(body) {
					return false
				} else if !strings.Contains(body, "REFUSED "+key) {
					t.Fatalf("THE NUMBER BEHIND A CODE WAS SHOWN by %s: %s", route+key, body)
				}
			}
			if value := take(t, leader, "GET", key); value != 41 {
				t.Fatalf("AN ID WAS SPENT UNSEEN: %s went from 41 to %d", key, value)
			}
		}
		return true
	})
}
