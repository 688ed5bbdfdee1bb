package fsm

import (
	"fmt"
	"strings"

	"github.com/incrd/incrd/fsm/op"
)

// DescribeEntry lists the operations of an entry with their results, for a failure of a test outside the package.
func DescribeEntry(data []byte, outcome *Outcome) string {
	const mostLines = 40
	entry, err := op.DecodeEntry(data)
	if err != nil {
		return err.Error()
	}
	lines := []string{fmt.Sprintf("format %d, kind %d, at %d, fenced: %t", entry.Format, entry.Kind, entry.NowMs, outcome.WrongTerm)}
	for i, results := range outcome.Results {
		for j, res := range results {
			lines = append(lines, fmt.Sprintf("%.200s → %.200s", fmt.Sprint(entry.Requests[i].Ops[j]), fmt.Sprint(res)))
		}
	}
	return strings.Join(lines[:min(len(lines), mostLines)], "\n")
}
