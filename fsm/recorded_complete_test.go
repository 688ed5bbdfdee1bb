package fsm_test

import (
	"bytes"
	"math"
	"strings"
	"testing"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/internal/testing/recording"
)

// Before a release, this test finds what the recorder lacks. After the release, it finds an operation or an option that
// has been added to the released format, and not to the next.
func TestRecordedLogsHaveEveryOperationAndRuleOptionOfTheirFormat(t *testing.T) {
	forEachRecording(t, func(t *testing.T, format dataformat.Version, logs []recording.Log) {
		const remedy = "give it to the next format or, if this one is not released, to the recorder"
		kinds, options := succeededIn(t, format, logs)
		for kind := range op.Kind(math.MaxUint8) {
			if logged := kind.Known() && !kind.Lists() && kind != op.KindScript; logged && kind.Since() <= format && !kinds[kind] {
				t.Errorf("no operation of kind %d succeeds in the logs; %s", kind, remedy)
			}
		}
		for _, syntax := range strings.Split(rule.Syntax(), "[")[1:] {
			name, _, _ := strings.Cut(syntax, " ")
			var patch rule.Patch
			_ = patch.Set(name, "") // the patch names the option even if the value is wrong
			if patch.Needs() <= format && options&namedOptions(patch.Encode()) == 0 {
				t.Errorf("no rule gets the option %s in the logs; %s", name, remedy)
			}
		}
	})
}

// namedOptions reads the start of an encoded patch, which has a bit for each option that gets a value.
func namedOptions(patch []byte) uint64 { return codec.NewReader(patch).Uint() }

// succeededIn returns the kinds of operations and the rule options that have succeeded in entries of a format.
func succeededIn(t *testing.T, format dataformat.Version, logs []recording.Log) (kinds map[op.Kind]bool, options uint64) {
	kinds = map[op.Kind]bool{}
	for _, log := range logs {
		r := &replica{t: t, store: fsm.InMemory(fsm.FormatLimits)}
		if log.Snapshot != nil {
			_, err := r.store.Restore(bytes.NewReader(log.Snapshot))
			r.must(err)
		}
		for _, recorded := range log.Entries {
			entry, err := op.DecodeEntry(recorded.Data)
			r.must(err)
			outcome, err := r.store.Apply(recorded.Index, recorded.Term, recorded.Data)
			r.must(err)
			for i, results := range outcome.Results {
				for j, o := range entry.Requests[i].Ops {
					if entry.Format != format || results[j].Code != op.OK {
						continue
					}
					if kinds[o.Kind] = true; o.Kind == op.KindRuleSet {
						options |= namedOptions(o.Arg)
					}
				}
			}
		}
		r.close()
	}
	return kinds, options
}
