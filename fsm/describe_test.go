package fsm

import (
	"fmt"
	"strings"
)

// DescribeEntry lists the operations of an entry with their results, for a failure of a test outside the package.
func DescribeEntry(data []byte, outcome *Outcome) string {
	const mostLines = 40
	entry, err := decodeEntry(data)
	if err != nil {
		return err.Error()
	}
	lines := []string{fmt.Sprintf("format %d, kind %d, at %d, fenced: %t", entry.Format, entry.Kind, entry.NowMs, outcome.Fenced)}
	for i, results := range outcome.Results {
		for j, res := range results {
			op := entry.Requests[i].Ops[j]
			lines = append(lines, fmt.Sprintf("kind %d, flags %#x, key %q, arg %.80q, %d %d %d → code %d, %d %d %d, %.120q",
				op.Kind, op.Flags, op.Key, op.Arg, op.N, op.M, op.K, res.Code, res.N, res.M, res.K, res.Text))
		}
	}
	return strings.Join(lines[:min(len(lines), mostLines)], "\n")
}
