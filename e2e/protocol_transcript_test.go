package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

// A transcriptStep is a request and the indented replies below it:
//
//	[@connection] [until] [raw] word "quoted as in Go"...
//	  a reply as resptest.Reply writes it, with … for anything; or: closed
//
// "until" repeats the request until it has that reply, and "raw" sends one word
// as it is. Connections go to a follower, except @leader, and have sent the
// password unless their name starts with "guest".
type transcriptStep struct {
	line       int
	connection string
	until      bool
	request    string
	replies    []string
}

func readTranscript(t *testing.T, path string) (steps []transcriptStep) {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for i, line := range strings.Split(string(text), "\n") {
		if line == "" || line[0] == '#' {
			continue
		} else if reply, ok := strings.CutPrefix(line, "  "); ok {
			last := &steps[len(steps)-1]
			last.replies = append(last.replies, reply)
			continue
		}
		step := transcriptStep{line: i + 1}
		if line[0] == '@' {
			step.connection, line, _ = strings.Cut(line[1:], " ")
		}
		line, step.until = strings.CutPrefix(line, "until ")
		if words := resptest.Words(line); words[0] == "raw" {
			step.request = words[1]
		} else {
			step.request = resptest.Encode(words...)
		}
		steps = append(steps, step)
	}
	return steps
}

func (step *transcriptStep) check(c *resptest.Conn) error {
	for _, want := range step.replies {
		if want == "closed" {
			c.ExpectClosed()
		} else if got := c.Reply().String(); !resptest.Matches(want, got) {
			return fmt.Errorf("line %d:\n got %s\nwant %s", step.line, got, want)
		}
	}
	return nil
}

// playTranscript pipelines, if asked, all it can without changing the order of events.
func playTranscript(t *testing.T, steps []transcriptStep, pipelined bool, dial func(name string) *resptest.Conn) {
	conns := map[string]*resptest.Conn{}
	for len(steps) > 0 {
		first, size := steps[0], 1
		if conns[first.connection] == nil {
			conns[first.connection] = dial(first.connection)
		}
		c, request := conns[first.connection], first.request
		for ; pipelined && !first.until && size < len(steps) && !steps[size].until && steps[size].connection == first.connection; size++ {
			request += steps[size].request
		}
		if first.until {
			testcluster.Eventually(t, "the reply", func() error { c.Send(request); return first.check(c) })
		} else {
			c.Send(request)
			for _, step := range steps[:size] {
				if err := step.check(c); err != nil {
					t.Error(err)
				}
			}
		}
		steps = steps[size:]
	}
}

func dropRulesAndKeys(c *resptest.Conn) {
	for _, rule := range c.Do("SEQ.RULE", "LIST").Items {
		c.Do("SEQ.RULE", "DEL", rule.Field("pattern").Text)
	}
	for _, key := range c.Do("KEYS", "*").Items {
		c.Do("SEQ.DROP", key.Text)
	}
	c.Expect("KEYS *", "*[]")
}

func TestProtocolTranscripts(t *testing.T) {
	t.Parallel()
	paths, _ := filepath.Glob("testdata/protocol/*.txt")
	if len(paths) == 0 {
		t.Fatal("there are no transcripts")
	}
	cluster := testcluster.Start(t, 3, testcluster.Options{Password: "secret", Flags: []string{"--election-timeout", "1s"}})
	leader, follower := cluster.Leader(), cluster.Follower()
	for _, path := range paths {
		for _, pipelined := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s/pipelined=%t", filepath.Base(path), pipelined), func(t *testing.T) {
				dial := func(name string) *resptest.Conn {
					node := follower
					if name == "leader" {
						node = leader
					}
					c := resptest.Dial(t, node.Addr)
					if !strings.HasPrefix(name, "guest") {
						c.Expect("AUTH secret", "+OK")
					}
					return c
				}
				dropRulesAndKeys(dial(""))
				playTranscript(t, readTranscript(t, path), pipelined, dial)
			})
		}
	}
}
