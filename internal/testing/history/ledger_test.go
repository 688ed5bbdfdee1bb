package history

import (
	"slices"
	"testing"
	"time"
)

// soundLedger has every kind of request, with and without a reply.
func soundLedger() *Ledger {
	l := &Ledger{Prefix: "N", Entries: []LedgerEntry{
		{Position: 1, First: 1, Last: 1, State: "issued", ID: "N1", Request: "r1", By: "till"},
		{Position: 2, First: 2, Last: 2, State: "void", ID: "N2", Reason: "typo", VoidedBy: "clerk"},
		{Position: 3, First: 3, Last: 3, State: "issued", ID: "N3"},
		{Position: 4, First: 4, Last: 9, State: "skipped", By: "clerk", Reason: "raised"},
		{Position: 5, First: 10, Last: 10, State: "issued", ID: "N10", By: "till"},
		{Position: 6, First: 11, Last: 11, State: "void", ID: "N11", Request: "r2", Reason: "lost"},
		{Position: 7, First: 12, Last: 15, State: "skipped", Reason: "raised"},
	}, Ops: []LedgerOp{
		0:  {Verb: NextOnce, By: "till", Text: "r1", Reply: 1},
		1:  {Verb: TakeBlock, Arg: 2, Reply: 3},
		2:  {Verb: VoidID, By: "clerk", Text: "typo", Arg: 2, Reply: 1},
		3:  {Verb: VoidID, Text: "again", Arg: 2},
		4:  {Verb: RaiseTo, By: "clerk", Arg: 9, Reply: 9},
		5:  {Verb: TakeBlock, By: "till", Arg: 1, Maybe: true},
		6:  {Verb: NextOnce, Text: "r2", Maybe: true},
		7:  {Verb: VoidID, Text: "lost", Arg: 11, Maybe: true},
		8:  {Verb: RaiseTo, Arg: 15, Maybe: true},
		9:  {Verb: NextOnce, By: "till", Text: "r1", Reply: 1},
		10: {Verb: NextOnce, Text: "never ran", Maybe: true},
		11: {Verb: RaiseTo, Reply: 15},
	}}
	for i := range l.Ops {
		l.Ops[i].Span = Span{time.Duration(2 * i), time.Duration(2*i + 1)}
	}
	return l
}

func TestALedgerMustMatchWhatClientsSaw(t *testing.T) {
	const unshown, unexplained = "does not show", "no request explains"
	without := func(op int) func(*Ledger) { return func(l *Ledger) { l.Ops = slices.Delete(l.Ops, op, op+1) } }
	late := func(op int) func(*Ledger) { return func(l *Ledger) { l.Ops[op].Span = Span{100, 101} } }
	for name, c := range map[string]struct {
		spoil func(*Ledger)
		want  string
	}{
		"sound":                         {func(*Ledger) {}, ""},
		"a position is skipped":         {func(l *Ledger) { l.Entries[6].Position++ }, "in place 7"},
		"a hole":                        {func(l *Ledger) { l.Entries[3].First++ }, "hole or a double"},
		"a double":                      {func(l *Ledger) { l.Entries[3].First-- }, "hole or a double"},
		"a wrong ID":                    {func(l *Ledger) { l.Entries[2].ID = "N4" }, "malformed"},
		"a skip for another reason":     {func(l *Ledger) { l.Entries[3].Reason = "restore" }, "malformed"},
		"a request ran twice":           {func(l *Ledger) { l.Entries[5].Request = "r1" }, "second entry"},
		"the end is missing":            {func(l *Ledger) { l.Entries = l.Entries[:6] }, unshown},
		"a repeat got another ID":       {func(l *Ledger) { l.Ops[9].Reply = 10 }, unshown},
		"a request is not recorded":     {func(l *Ledger) { l.Entries[0].Request = "" }, unshown},
		"a number went to two":          {func(l *Ledger) { l.Ops = append(l.Ops, LedgerOp{Verb: TakeBlock, Arg: 1, Reply: 2}) }, unshown},
		"a block has a ONCE's number":   {func(l *Ledger) { l.Ops[1].Arg = 3 }, unshown},
		"a block has skipped numbers":   {func(l *Ledger) { l.Ops = append(l.Ops, LedgerOp{Verb: TakeBlock, Arg: 1, Reply: 9}) }, unshown},
		"a void is lost":                {func(l *Ledger) { l.Entries[1].State, l.Entries[1].Reason = "issued", "" }, unshown},
		"a void is overwritten":         {func(l *Ledger) { l.Entries[1].Reason = "again" }, unshown},
		"a raise fell short":            {func(l *Ledger) { l.Ops[4].Arg = 10 }, unshown},
		"another token took it":         {func(l *Ledger) { l.Entries[2].By = "till" }, unexplained},
		"another token voided it":       {func(l *Ledger) { l.Entries[1].VoidedBy = "" }, unexplained},
		"nobody took it":                {without(5), unexplained},
		"nobody sent its request":       {without(6), unexplained},
		"nobody voided it":              {without(7), unexplained},
		"nobody raised it":              {without(8), unexplained},
		"a raise that found it higher":  {func(l *Ledger) { l.Ops[4].Reply = 10 }, unexplained},
		"a lost request ran twice":      {func(l *Ledger) { l.Entries[5].Request, l.Entries[5].By = "", "till" }, unexplained},
		"taken after a raise beyond it": {func(l *Ledger) { l.Ops[1].Span = Span{10, 11} }, unexplained},
		"sent after it was passed":      {late(5), unexplained},
	} {
		l := soundLedger()
		c.spoil(l)
		verdictIs(t, name, l.Judge(), c.want)
	}
}
