package fsm

import (
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
)

// No leader serves in data format 1, but such logs still replay: a folder may have an unfinished log, and an empty
// store begins in that data format. An old entry must do exactly what it first did, so each later change in behaviour
// is switched by a constant below. The recorded log of data format 1 catches any slip. The packages op and rule have
// their own switches, for entries, patterns and patches.
const (
	// A flush or a rule change of many keys is deferred until a survey has checked them.
	surveys = dataformat.V2
	// A raise reaches a dated key that has issued. A dated key remembers the periods that it has left.
	datedRaises, periodHistories = dataformat.V2, dataformat.V2
	// The FORMAT of a key that has issued may change if no ID can repeat, so the store notes whether a key has been
	// below 0. A key that has not issued enters the present period of its new FORMAT.
	liveFormatChanges = dataformat.V2
	// A rule change answers with the rules whose periods summer time could merge.
	summerTimeWarnings = dataformat.V2
	// The store records who has a key's lent ranges, and the value that those ranges must exceed after a raise.
	loanRecords = dataformat.V2
	// A gapless key refuses Tinyid's segments.
	gaplessSegmentCheck = dataformat.V2
	// A token may make only its share of the ONCE records.
	onceShares = dataformat.V2
	// A generator may have a pool of workers to lease. An EPOCH that looks like seconds is refused.
	workerPools, epochCheck = dataformat.V2, dataformat.V2
	// The State also stores the clock's lead, the count of clock resets, and the count of floors.
	longerState = dataformat.V2
)

// existsInFormat1 reports whether data format 1 has an operation with these flags and arguments. A rule's patch is not
// examined, since that data format answers an unreadable patch with an error and goes on.
func existsInFormat1(o *op.Op) bool {
	switch o.Kind {
	case op.KindRuleSet:
		return !o.Has(op.Infix | op.Cascade)
	case op.KindTokenAdd:
		_, _, name, access := o.AddedToken()
		return !o.Has(op.Infix|op.Cascade|op.Limited) && name == "" && access == 0
	case op.KindGeneratorSet:
		_, pool, _ := o.NewGenerator()
		return pool == op.Pool{}
	default:
		return o.Kind <= op.KindSweep
	}
}
