package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
)

func newestFormat() int { return int(dataformat.Newest()) }

// encode adds what format 1 leaves out of an entry.
func encode(c *cluster, entry op.Entry) []byte {
	entry.Format, entry.LeadMs = dataformat.Version(c.format), max(c.leadMs, 0)
	for i := range entry.Requests {
		entry.Requests[i].By = pick(c, []string{"", "", "", "shop", "till"})
	}
	return entry.Encode()
}

// admits reports whether the active format has all that a patch names.
func admits(c *cluster, patch *rule.Patch) bool { return int(patch.Needs()) <= c.format }

// restore makes the cluster's store the start of another, with some keys held if their rules allow that.
func restore(c *cluster, now time.Time) {
	recovery := fsm.Recovery{Skip: 1000, Now: now, Hold: []string{c.theme.name + ":1*"}, Progress: func(int64) {}}
	if _, err := c.store.Recover(recovery); err != nil {
		recovery.Hold = nil
		_, err = c.store.Recover(recovery)
		check(err)
	}
}

func (c *cluster) activateNext() {
	c.hashRows()
	c.format++
	c.commit(op.Entry{Header: c.header(op.Activate)})
	c.hashRows()
}

// checkComplete keeps a release from being recorded without one of its operations or rule options.
func (r *recorder) checkComplete() error {
	for kind := range op.Kind(math.MaxUint8) {
		if kind.Scope() != 0 && !kind.Lists() && kind != op.KindScript && !r.succeeded[kind] {
			return fmt.Errorf("no operation of kind %d has succeeded; give it a draw", kind)
		}
	}
	for _, syntax := range strings.Split(rule.Syntax(), "[")[1:] {
		if name, _, _ := strings.Cut(syntax, " "); !slices.ContainsFunc(options, func(o option) bool { return o.name == name }) {
			return fmt.Errorf("the rule option %s is never drawn; add it to options", name)
		}
	}
	return nil
}
