package torture

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/incrd/incrd/internal/testing/history"
	"github.com/incrd/incrd/internal/testing/torture/rig"
	"github.com/incrd/incrd/internal/testing/torture/workload"
)

// Totals are what has been struck and checked.
type Totals struct {
	Rounds, Faults, IDs int
	// MixedOps were checked with Porcupine, ExactOps of them with no skip excused.
	MixedOps, ExactOps int
	// Windows are the worker leases that were checked.
	Windows int
	// StandbyFaults were aimed at a standby, and StandbyIDs were issued through one.
	StandbyFaults, StandbyIDs int
	// Recoveries has one for each step, and Services one for each sickness that the cluster had to serve through.
	Recoveries, Services []Recovery

	cells map[cell]int
}

// A Recovery is the time from healing, or from the onset of a sickness, to service.
type Recovery struct {
	Took time.Duration
	// After names the round and the step's faults.
	After string
}

// A cell is a place in one of the tables.
type cell struct{ row, column string }

func (t *Totals) count(c cell, n int) {
	if t.cells == nil {
		t.cells = map[cell]int{}
	}
	t.cells[c] += n
}

func (t *Totals) countFault(name string, shape Shape) {
	t.Faults++
	t.count(cell{name, shape.label()}, 1)
}

func (t *Totals) countStream(kind workload.Kind, s *history.Stream) {
	t.IDs += s.Count()
	t.count(cell{string(kind), "IDs"}, s.Count())
	for _, take := range s.Takes {
		if take.Node == rig.StandbyName {
			t.StandbyIDs += len(take.IDs)
		}
		if take.Error == "" {
			t.count(cell{string(kind), "answered"}, 1)
		} else {
			t.count(cell{string(kind), "failed"}, 1)
		}
	}
}

var (
	ledgerStates  = []string{"issued", "void", "skipped"}
	ledgerColumns = []string{"by a token", "without"}
)

func (t *Totals) countLedger(entries []history.LedgerEntry) {
	for _, e := range entries {
		column := ledgerColumns[0]
		if e.By == "" {
			column = ledgerColumns[1]
		}
		t.count(cell{e.State, column}, 1)
	}
}

func (t *Totals) add(other *Totals) {
	t.Rounds += other.Rounds
	t.Faults += other.Faults
	t.IDs += other.IDs
	t.MixedOps += other.MixedOps
	t.ExactOps += other.ExactOps
	t.Windows += other.Windows
	t.StandbyFaults += other.StandbyFaults
	t.StandbyIDs += other.StandbyIDs
	t.Recoveries = append(t.Recoveries, other.Recoveries...)
	t.Services = append(t.Services, other.Services...)
	for c, n := range other.cells {
		t.count(c, n)
	}
}

func (t *Totals) print(out io.Writer, shapes []Shape) {
	var names, columns, kinds []string
	for _, f := range faults() {
		names = append(names, f.name)
	}
	for _, shape := range shapes {
		columns = append(columns, shape.label())
	}
	columns = slices.Compact(slices.Sorted(slices.Values(columns)))
	for _, kind := range workload.All() {
		if t.cells[cell{string(kind), "IDs"}] > 0 {
			kinds = append(kinds, string(kind))
		}
	}
	t.table(out, "fault", names, columns)
	t.table(out, "workload", kinds, []string{"IDs", "answered", "failed"})
	t.table(out, "ledger entries", ledgerStates, ledgerColumns)
	say(out, "\nmixed: %d operations linearizable, %d of them with no leader lost\n", t.MixedOps, t.ExactOps)
	say(out, "holders: %d windows checked\n", t.Windows)
	say(out, "standbys: %d faults aimed at them, %d IDs through them\n", t.StandbyFaults, t.StandbyIDs)
	printSlowest(out, "service in spite of a sickness", t.Services)
	printSlowest(out, "recovery", t.Recoveries)
}

func printSlowest(out io.Writer, title string, all []Recovery) {
	slowest := slices.SortedFunc(slices.Values(all), func(a, b Recovery) int { return cmp.Compare(b.Took, a.Took) })
	if len(slowest) > 0 {
		say(out, "%s: median %v; the slowest:\n", title, slowest[len(slowest)/2].Took.Round(time.Millisecond))
	}
	for _, r := range slowest[:min(len(slowest), 5)] {
		say(out, "  %v after %s\n", r.Took.Round(time.Millisecond), r.After)
	}
}

func (t *Totals) table(out io.Writer, title string, rows, columns []string) {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', tabwriter.AlignRight)
	say(w, "\n%-22s\t", title)
	for _, column := range columns {
		say(w, "%s\t", column)
	}
	for _, row := range rows {
		say(w, "\n%-22s\t", row)
		for _, column := range columns {
			say(w, "%d\t", t.cells[cell{row, column}])
		}
	}
	say(w, "\n")
	_ = w.Flush() // the verdict is also the exit status
}

func say(out io.Writer, format string, args ...any) { _, _ = fmt.Fprintf(out, format, args...) }
