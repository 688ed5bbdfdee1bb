//go:build deploy && linux

package guest

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
)

// A series is the IDs that the key orders has given, one after another.
type series struct {
	t    *testing.T
	last int64
}

// add requires each line to be a higher ID than any before.
func (s *series) add(lines string) {
	s.t.Helper()
	for _, line := range strings.Split(lines, "\n") {
		id, err := strconv.ParseInt(line, 10, 64)
		if err != nil || id <= s.last {
			s.t.Fatalf("after %d came %q", s.last, line)
		}
		s.last = id
	}
}

func lastLine(output string) string { return output[strings.LastIndexByte(output, '\n')+1:] }

// redisCLI begins a command for a port of the guest, with the guide's password. An error reply makes it fail.
func redisCLI(port int) string {
	return fmt.Sprintf("REDISCLI_AUTH=$(cat deploy/secrets/password) redis-cli -e -p %d ", port)
}

// take waits until a port serves, and adds some of its IDs.
func (s *series) take(m *machine, port int) {
	s.t.Helper()
	s.add(m.await(redisCLI(port) + "-r 20 INCR orders"))
}
