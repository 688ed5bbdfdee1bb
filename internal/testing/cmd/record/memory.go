package main

import (
	"github.com/incrd/incrd/fsm/op"
)

// memory is what a cluster's results have told it, so that later operations can refer to them.
type memory struct {
	// ids has each op.KindNext or op.KindNextWith that issued, watches each op.KindWatch, grants each op.KindLease that
	// granted, and reservations each op.KindReserve.
	ids, watches, grants, reservations []answered
}

type answered struct {
	op  op.Op
	res op.Result
}

func (m *memory) remember(o op.Op, res op.Result) {
	switch a := (answered{o, res}); {
	case res.Code != op.OK:
	case o.Kind.Formats():
		m.ids = append(m.ids, a)
	case o.Kind == op.KindWatch:
		m.watches = append(m.watches, a)
	case o.Kind == op.KindLease && res.Grant().Count > 0:
		m.grants = append(m.grants, a)
	case o.Kind == op.KindReserve:
		m.reservations = append(m.reservations, a)
	}
}

// recent picks one of the last few of a list. If that is empty, it makes one up.
func (c *cluster) recent(list []answered, few int) answered {
	if len(list) == 0 {
		return answered{op: op.Op{Key: c.key()}}
	}
	return pick(c, list[max(len(list)-1-c.IntN(few), 0):])
}
