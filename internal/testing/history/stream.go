// Package history holds what clients saw, and judges it. It does no I/O.
package history

import (
	"cmp"
	"fmt"
	"slices"
	"time"
)

// A Span is when a request was sent and answered, on the clients' one monotonic clock.
type Span struct{ Call, Return time.Duration }

// A Take is one pipeline that asked a node for IDs.
type Take struct {
	Span
	Node string
	// IDs are those received, in the order of the replies.
	IDs []int64
	// Maybe counts the IDs that may have been issued without reaching the client.
	Maybe int `json:",omitempty"`
	// Error is the first that the client saw.
	Error string `json:",omitempty"`
}

func (t *Take) String() string {
	return fmt.Sprintf("%s (sent at %v, answered at %v)", t.Node, t.Call, t.Return)
}

// A Promise is what a source of IDs guarantees.
type Promise string

// The promises, as the modes of a counter name them.
const (
	Ordered Promise = "ordered"
	Gapless Promise = "gapless"
	Local   Promise = "local"
)

// A Stream is every Take from one key or generator.
type Stream struct {
	Name    string
	Promise Promise
	Takes   []*Take
}

// Count is how many IDs clients received.
func (s *Stream) Count() (n int) {
	for _, t := range s.Takes {
		n += len(t.IDs)
	}
	return n
}

// Judge returns the first breach of the stream's promise.
func (s *Stream) Judge() error {
	ids := make([]int64, 0, s.Count())
	groups := map[string][]*Take{}
	for _, t := range s.Takes {
		if len(t.IDs) == 0 {
			continue
		}
		ids = append(ids, t.IDs...)
		group := ""
		if s.Promise == Local {
			group = t.Node
		}
		groups[group] = append(groups[group], t)
	}
	slices.Sort(ids)
	err := s.unique(ids)
	for _, takes := range groups {
		err = cmp.Or(err, rising(takes))
	}
	if err == nil && s.Promise == Gapless {
		err = s.gapless(ids)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", s.Name, err)
	}
	return nil
}

func (s *Stream) unique(sorted []int64) error {
	if len(sorted) > 0 && sorted[0] < 1 {
		return fmt.Errorf("%d is not positive, from %v", sorted[0], s.holders(sorted[0]))
	}
	for i := 1; i < len(sorted); i++ {
		if sorted[i] == sorted[i-1] {
			return fmt.Errorf("%d was issued twice, by %v", sorted[i], s.holders(sorted[i]))
		}
	}
	return nil
}

func (s *Stream) holders(id int64) []*Take {
	return slices.DeleteFunc(slices.Clone(s.Takes), func(t *Take) bool { return !slices.Contains(t.IDs, id) })
}

// rising checks that IDs rise within each take, and from each take to every one
// that began after it had ended.
func rising(takes []*Take) error {
	byCall := slices.SortedFunc(slices.Values(takes), func(a, b *Take) int { return cmp.Compare(a.Call, b.Call) })
	ended := slices.SortedFunc(slices.Values(takes), func(a, b *Take) int { return cmp.Compare(a.Return, b.Return) })
	var highest int64
	var holder *Take
	for _, t := range byCall {
		if !slices.IsSorted(t.IDs) {
			return fmt.Errorf("IDs went backwards within one pipeline to %v", t)
		}
		for ; len(ended) > 0 && ended[0].Return < t.Call; ended = ended[1:] {
			if id := slices.Max(ended[0].IDs); id > highest {
				highest, holder = id, ended[0]
			}
		}
		if t.IDs[0] < highest {
			return fmt.Errorf("IDs went backwards: %d from %v, then %d from %v", highest, holder, t.IDs[0], t)
		}
	}
	return nil
}

// gapless checks that every number missing below an ID is accounted for by a
// request of unknown outcome that was sent before that ID arrived.
func (s *Stream) gapless(sorted []int64) error {
	var doubts []time.Duration
	for _, t := range s.Takes {
		doubts = append(doubts, slices.Repeat([]time.Duration{t.Call}, t.Maybe)...)
	}
	slices.Sort(doubts)
	for _, t := range s.Takes {
		if len(t.IDs) == 0 {
			continue
		}
		id := t.IDs[len(t.IDs)-1]
		below, _ := slices.BinarySearch(sorted, id)
		excused, _ := slices.BinarySearch(doubts, t.Return+1)
		if missing := id - 1 - int64(below); missing > int64(excused) {
			return fmt.Errorf("%d numbers were skipped below %d from %v, and only %d replies were lost", missing, id, t, excused)
		}
	}
	return nil
}

// An Echo is two answers that must be the same: a repeated ONCE request's, or
// those of two counters that only ever move in one MULTI block.
type Echo struct {
	What          string
	First, Second int64
}

// JudgeEchoes returns the first pair that differs.
func JudgeEchoes(echoes []Echo) error {
	for _, e := range echoes {
		if e.First != e.Second {
			return fmt.Errorf("%s: the answers %d and %d differ", e.What, e.First, e.Second)
		}
	}
	return nil
}
