package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/mattn/go-isatty"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/internal/server"
	"github.com/incrd/incrd/raftnode"
)

type restoreCommand struct {
	Source    string    `arg:"" help:"A backup's file or s3:// URL, what --backup-to was, a stopped member's data folder, or - for standard input."`
	Data      string    `required:"" help:"The new data folder, which must be missing, empty, or left by an unfinished restore." placeholder:"DIR"`
	Skip      string    `help:"Required. How far each counter jumps, unless it is held or a tally. It must exceed any counter's growth since the copy, or IDs repeat." placeholder:"N"`
	Hold      []string  `sep:"none" help:"Hold the keys that match, as gapless keys are: no skip, and no ID until each has been raised. At most one *. May be repeated." placeholder:"PATTERN"`
	NotBefore time.Time `help:"Resume Snowflakes and dates after this time, such as 2027-01-31T12:00:00Z, if the old clocks were ahead of this one; now by default." placeholder:"TIME"`
}

func (*restoreCommand) Help() string {
	return `Restore only when a majority's data is lost, and first stop every old node for good. The source is not changed.

Of a --backup-to folder or s3://BUCKET/PREFIX, the newest scheduled backup is read, and its name printed. If the choice
is in doubt or that backup is damaged, the restore fails, and you name one. S3 takes AWS's usual variables, files and roles.`
}

func (c *restoreCommand) Run(ctx context.Context) error {
	skip, err := parseDistance(c.Skip)
	if err != nil {
		return errors.New("--skip N is required, because IDs were issued after the copy was made; " +
			"give a decimal number above any counter's growth since then")
	}
	if slices.Contains(c.Hold, "") {
		return errors.New("--hold is empty; give a key or a pattern, such as 'invoice:*'")
	}
	now := time.Now()
	if c.NotBefore.After(now) {
		now = c.NotBefore
	}
	defer context.AfterFunc(ctx, func() {
		server.Exit(fmt.Errorf("interrupted; restore again before starting a node on %s", c.Data))
	})()
	var copied fsm.State
	var recovered fsm.Recovered
	opts := raftnode.RestoreOptions{
		Source: c.Source, Dir: c.Data, Skip: skip, Hold: c.Hold, Now: now,
		Recovered: func(s fsm.State, r fsm.Recovered) { copied, recovered = s, r },
		Reading:   newProgress("bytes"), Skipping: newProgress("counters"), Fail: server.Exit,
	}
	if c.Source == standardStream {
		if isatty.IsTerminal(os.Stdin.Fd()) {
			return errors.New("standard input is a terminal; pipe a backup in, or name its file")
		}
		opts.Source, opts.Stream, opts.Reading = "standard input", os.Stdin, func(int64, int64) {}
	} else if stored, err := openIfStored(ctx, c.Source); err != nil {
		return err
	} else if stored != nil {
		defer func() { _ = stored.Close() }()
		opts.Source, opts.Stream, opts.StreamBytes = stored.location, stored, stored.size
		fmt.Println("reading", stored.location)
	}
	state, err := raftnode.Restore(opts)
	if err != nil {
		return err
	}
	_, err = fmt.Print(restoreReport(&opts, copied, state, recovered))
	return err
}

const restoreConditions = `No ID repeats provided that:
  - the old nodes are stopped, for good, and their clocks had not passed %[3]s;
  - clients have stored the numbers that they were given, and those that hold ranges are restarted;
  - %[1]d exceeds each key's growth since the copy, raises and earlier restores included;
  - %[1]d exceeds how far each key created since the copy has come from its START;
  - changes to rules, generators and tokens since the copy are made again before clients connect, as by incrd apply --prune.
Until SEQ.FLOOR 0, a key that the copy lacks starts higher by the skip or, if it is gapless, is held.
Start it with: incrd serve --data %[2]s
`

const heldSteps = `They have no skip, and issue nothing until each has been raised to the last number in your database.
Once the node runs, and also for the keys that the copy lacks:
    incrd import last-numbers.csv
`

const expiringAdvice = `
%d keys with a time to live have jumped too. If they are limiters and not IDs, new ones would start above their
limits; before clients connect: redis-cli SEQ.RULE SET 'their-prefix*' TALLY yes
`

// restoreReport says what a restore has done, and what the operator must do next.
func restoreReport(opts *raftnode.RestoreOptions, copied, state fsm.State, recovered fsm.Recovered) string {
	report := fmt.Sprintf("restored %d counters into %s, as a new one-node cluster\n", state.Keys, opts.Dir)
	if state.Site != site.None {
		report += fmt.Sprintf("It is site %s, as the copy was.\n", state.Site)
	}
	// Nothing else tells how far behind a member's folder was.
	if copied.NowMs > 0 {
		report += "The copy's last write is of " + time.UnixMilli(copied.NowMs).UTC().Format(time.RFC3339) + ".\n"
	}
	report += fmt.Sprintf(restoreConditions, opts.Skip, opts.Dir, opts.Now.UTC().Format(time.RFC3339))
	if recovered.Held > 0 {
		report += "\nHeld: " + nameKeys(recovered.SomeHeld, recovered.Held) + "\n" + heldSteps
	}
	if len(recovered.Unmatched) > 0 {
		report += "\nwarning: no key of the copy matches --hold " + nameKeys(recovered.Unmatched, 0) +
			"; if that is a slip, restore again into another folder. New keys that match are held.\n"
	}
	if recovered.Expiring > 0 {
		report += fmt.Sprintf(expiringAdvice, recovered.Expiring)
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
		quoted = append(quoted, op.Quote([]byte(key)))
	}
	list := strings.Join(quoted, ", ")
	if more := count - int64(len(some)); more > 0 {
		list += fmt.Sprintf(" and %d more", more)
	}
	return list
}
