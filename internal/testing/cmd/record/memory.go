package main

import (
	"github.com/incrd/incrd/fsm"
)

// memory is what a cluster's results have told it, so that later operations can refer to them.
type memory struct {
	// ids has each OpNext that issued, watches each OpWatch, grants each OpLease that granted, and reservations each OpReserve.
	ids, watches, grants, reservations []answered
}

type answered struct {
	op  fsm.Op
	res fsm.Result
}

func (m *memory) remember(op fsm.Op, res fsm.Result) {
	switch a := (answered{op, res}); {
	case res.Code != fsm.OK:
	case op.Kind == fsm.OpNext:
		m.ids = append(m.ids, a)
	case op.Kind == fsm.OpWatch:
		m.watches = append(m.watches, a)
	case op.Kind == fsm.OpLease && res.N > 0:
		m.grants = append(m.grants, a)
	case op.Kind == fsm.OpReserve:
		m.reservations = append(m.reservations, a)
	}
}

// recent picks one of the last few of a list. If that is empty, it makes one up.
func (c *cluster) recent(list []answered, few int) answered {
	if len(list) == 0 {
		return answered{op: fsm.Op{Key: c.key()}}
	}
	return pick(c, list[max(len(list)-1-c.IntN(few), 0):])
}
