package fsm

import (
	"fmt"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/internal/codec"
)

// Needs returns the first data format that may serve an operation, or an error if the operation is malformed. The
// operation must not enter the log before that data format is active.
func Needs(o *op.Op) (dataformat.Version, error) {
	if !o.Kind.Known() || len(o.Key) > op.MaxKeyBytes {
		return 0, codec.ErrMalformed
	}
	switch o.Kind {
	case op.KindRuleSet:
		patch, err := rule.DecodePatch(o.Arg, dataformat.Newest())
		return max(patch.Needs(), dataformat.OldestServed), err
	case op.KindSurvey:
		if deferred := o.Surveyed(); deferred.LacksEdits() {
			return deferred.Kind.Since(), nil
		} else if deferred.Kind.Wide() {
			return Needs(&deferred)
		}
		return 0, codec.ErrMalformed
	case op.KindTokenAdd:
		if _, _, _, access := o.AddedToken(); o.Has(op.Limited) || access == op.AccessRead {
			return dataformat.V3, nil
		}
		return dataformat.OldestServed, nil
	case op.KindTokenChange:
		_, err := o.TokenChange()
		return o.Kind.Since(), err
	case op.KindGeneratorSet:
		if settings, _, _ := o.NewGenerator(); settings.Sharded() {
			return dataformat.V3, nil
		}
		return dataformat.OldestServed, nil
	case op.KindSnowflake:
		if o.HasShard() {
			return dataformat.V3, nil
		}
		return dataformat.OldestServed, nil
	case op.KindVoid:
		if o.RequiredTaker() != 0 {
			return dataformat.V3, nil
		}
		return dataformat.OldestServed, nil
	case op.KindConfigure, op.KindTryConfigure:
		return o.Kind.Since(), checkEdits(o)
	case op.KindEffects:
		return effectsNeed(o)
	default:
		return o.Kind.Since(), nil
	}
}

// checkEdits reads the edits of an op.KindConfigure. The leader gives back only the range leases within its Key.
func checkEdits(o *op.Op) error {
	edits, err := op.DecodeEdits(o.Arg)
	if err != nil || edits.Within().String() != string(o.Key) {
		return codec.ErrMalformed
	}
	for i := range edits.Rules {
		if _, err := Needs(&edits.Rules[i]); err != nil {
			return err
		}
	}
	return nil
}

func effectsNeed(effects *op.Op) (dataformat.Version, error) {
	ops, _, err := effects.ScriptEffects()
	format := dataformat.OldestServed
	for i := range ops {
		needs, malformed := Needs(&ops[i])
		if malformed != nil || !ops[i].Kind.Scriptable() {
			return 0, codec.ErrMalformed
		}
		format = max(format, needs)
	}
	return format, err
}

// checkEntry refuses an entry that is ahead of the active data format, or has an operation that the entry's data format
// lacks. The node must then stop: answering with an error and going on would split this replica from those that can
// apply it.
func checkEntry(e *op.Entry, active dataformat.Version) error {
	if e.Format > active && e.Kind != op.Activate {
		return fmt.Errorf("it has format %d, but format %d is active", e.Format, active)
	}
	for _, req := range e.Requests {
		for i := range req.Ops {
			o := &req.Ops[i]
			if e.Format == dataformat.V1 && existsInFormat1(o) {
				continue
			}
			if needs, err := Needs(o); err != nil || needs > e.Format {
				return fmt.Errorf("format %d has no such operation of kind %d: %w", e.Format, o.Kind, codec.ErrMalformed)
			}
		}
	}
	return nil
}
