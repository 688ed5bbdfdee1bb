package history

import (
	"strings"
	"testing"
	"time"
)

func took(node string, call, ret time.Duration, ids ...int64) *Take {
	return &Take{Span: Span{call, ret}, Node: node, IDs: ids}
}

func lost(call time.Duration, n int) *Take { return &Take{Span: Span{call, call + 1}, Maybe: n} }

// verdict requires an error that contains want, or none if want is empty.
func verdict(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Fatalf("got %v, want %q", err, want)
	}
}

func TestStreamJudge(t *testing.T) {
	for name, c := range map[string]struct {
		promise Promise
		takes   []*Take
		want    string
	}{
		"skips are ordered":           {Ordered, []*Take{took("a", 0, 1, 1, 2), took("b", 2, 3, 9)}, ""},
		"overlapping takes may cross": {Ordered, []*Take{took("a", 0, 5, 2, 4), took("b", 4, 6, 1, 3)}, ""},
		"repeat across nodes":         {Ordered, []*Take{took("a", 0, 5, 1, 2), took("b", 0, 5, 2)}, "twice"},
		"repeat in a pipeline":        {Ordered, []*Take{took("a", 0, 5, 1, 1)}, "twice"},
		"not positive":                {Ordered, []*Take{took("a", 0, 5, 0)}, "not positive"},
		"back in a pipeline":          {Ordered, []*Take{took("a", 0, 5, 2, 1)}, "backwards"},
		"back across nodes":           {Ordered, []*Take{took("b", 2, 3, 5, 20), took("a", 0, 1, 1, 9)}, "backwards"},
		"back behind a slow take":     {Ordered, []*Take{took("a", 0, 1, 9), took("b", 0, 3, 1), took("c", 4, 5, 2)}, "backwards"},
		"local nodes may cross":       {Local, []*Take{took("a", 0, 1, 9), took("b", 2, 3, 1)}, ""},
		"local back on one node":      {Local, []*Take{took("a", 0, 1, 9), took("a", 2, 3, 1)}, "backwards"},
		"local repeat":                {Local, []*Take{took("a", 0, 1, 9), took("b", 2, 3, 9)}, "twice"},
		"gapless":                     {Gapless, []*Take{took("a", 0, 3, 1, 3), took("b", 2, 3, 2)}, ""},
		"gapless out of order":        {Gapless, []*Take{took("a", 0, 1, 2), took("b", 2, 3, 1)}, "backwards"},
		"gap":                         {Gapless, []*Take{took("a", 0, 1, 1, 3)}, "skipped"},
		"gap at the start":            {Gapless, []*Take{took("a", 0, 1, 2)}, "skipped"},
		"gap for a lost reply":        {Gapless, []*Take{lost(0, 2), took("a", 4, 5, 1, 4)}, ""},
		"gap beyond the lost replies": {Gapless, []*Take{lost(0, 1), took("a", 4, 5, 2), took("a", 6, 7, 4)}, "skipped"},
		"gap before the lost reply":   {Gapless, []*Take{took("a", 0, 1, 2), lost(2, 1), took("a", 4, 5, 3)}, "skipped"},
	} {
		t.Run(name, func(t *testing.T) { verdict(t, (&Stream{Promise: c.promise, Takes: c.takes}).Judge(), c.want) })
	}
}

func TestEchoesMustAgree(t *testing.T) {
	verdict(t, JudgeEchoes([]Echo{{"a", 1, 1}}), "")
	verdict(t, JudgeEchoes([]Echo{{"a", 1, 1}, {"b", 2, 3}}), "b: the answers 2 and 3 differ")
}
