package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/raftnode"
)

const restoreConditions = `No ID repeats provided that:
  - the old nodes are stopped, for good, and their clocks had not passed %[3]s;
  - %[1]d exceeds each key's growth since the copy, raises and earlier restores included;
  - %[1]d exceeds the value of each key created since the copy;
  - changes to rules, generators and tokens since the copy are made again, before clients connect.
Keys that the copy does not know start above the floor until SEQ.FLOOR 0.
Start it with: incrd serve --data %[2]s
`

const heldSteps = `They have no skip, so they repeat IDs unless they are raised. Once the node runs:
  1. Raise each to the last number in your database, also those that the copy lacks:
       incrd import last-numbers.csv
  2. Unpause them:
`

// restoreReport says what a restore has done, and what the operator must do next.
func restoreReport(opts *raftnode.RestoreOptions, copied, state fsm.State, recovered fsm.Recovered) string {
	report := fmt.Sprintf("restored %d counters into %s, as a new one-node cluster\n", state.Keys, opts.Dir)
	// Nothing else tells how far behind a member's folder was.
	if copied.NowMs > 0 {
		report += "The copy's last write is of " + time.UnixMilli(copied.NowMs).UTC().Format(time.RFC3339) + ".\n"
	}
	report += fmt.Sprintf(restoreConditions, opts.Skip, opts.Dir, opts.Now.UTC().Format(time.RFC3339))
	if len(opts.Hold) > 0 {
		if recovered.Held == 0 {
			report += "\nwarning: no key of the copy matches --hold; if that is a slip, restore again into another folder.\n" +
				"New keys that match are paused.\n"
		} else {
			report += "\nHeld and paused: " + nameKeys(recovered.SomeHeld, recovered.Held) + "\n"
		}
		report += heldSteps
		for _, pattern := range opts.Hold {
			report += fmt.Sprintf("       redis-cli SEQ.RULE SET '%s' PAUSED no CASCADE\n", strings.ReplaceAll(pattern, "'", `'\''`))
		}
	}
	if recovered.PastMax > 0 {
		report += "\nwarning: the skip has pushed these past their MAX, so they issue nothing: " + nameKeys(recovered.SomePastMax, recovered.PastMax) +
			"\nRaise their MAX with SEQ.RULE SET, or restore again into another folder, with --hold for them.\n"
	}
	return report
}

func nameKeys(some []string, count int64) string {
	var quoted []string
	for _, key := range some {
		quoted = append(quoted, fsm.Quote([]byte(key)))
	}
	list := strings.Join(quoted, ", ")
	if more := count - int64(len(some)); more > 0 {
		list += fmt.Sprintf(" and %d more", more)
	}
	return list
}
