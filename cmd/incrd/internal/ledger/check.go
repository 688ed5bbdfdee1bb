package ledger

import (
	"context"
	"database/sql"
	"fmt"
	"io"
	"time"

	"github.com/incrd/incrd/fsm/op"
)

// A check reads the database first and the ledgers after it, so whatever ID a row has taken is in the ledger by then.
// An issued ID without a row may belong to a transaction that has yet to commit. If such an ID is recent, the check
// waits and reads both sides again, and then judges only the entries that it saw the first time.

// A Comparison says what Check compares the ledgers with.
type Comparison struct {
	// Rows runs the query. Each row is an ID, or a key and an ID.
	Rows func(ctx context.Context, take func([]sql.NullString) error) error
	// Grace is the longest that a transaction may take to commit, once it has its number.
	Grace time.Duration
	// After is time.After, or a test's stand-in.
	After func(time.Duration) <-chan time.Time
	// Notes takes the progress and the summary.
	Notes io.Writer
}

// The problems that fail a check.
const (
	orphan    = "orphan"
	voided    = "void"
	notIssued = "not issued"
	duplicate = "duplicate"
)

// A finding is one ID on which the two sides differ. The fields of the ledger are empty if it has no entry for the ID.
type finding struct {
	Problem string `json:"problem"`
	Key     string `json:"key,omitempty"`
	ID      string `json:"id"`
	Rows    int64  `json:"rows"`
	Time    string `json:"time,omitempty"`
	Request string `json:"request,omitempty"`
	By      string `json:"by,omitempty"`
	// Time and By are those of the issue, even if the ID is void.
	VoidedTime string `json:"voided_time,omitempty"`
	VoidedBy   string `json:"voided_by,omitempty"`
}

func (f *finding) texts() []*string { return []*string{&f.Key, &f.ID, &f.Request} }

func (f *finding) cells() []string {
	return []string{f.Problem, cell(&f.Key), cell(&f.ID), numberCell(f.Rows), f.Time, cell(&f.Request), cell(&f.By), f.VoidedTime, cell(&f.VoidedBy)}
}

// A tally counts IDs by what the check has made of them.
type tally struct {
	agreed, differing int64
	// These cannot be judged: they have changed during the check, were skipped, or are older than the ledger's entries.
	later, skipped, earlier int64
}

// Check writes each ID on which the ledgers and a database differ, and returns an error if there is any.
func (s *Selection) Check(ctx context.Context, with Comparison, out Output) error {
	j, err := s.settledJoin(ctx, with)
	if err != nil {
		return err
	}
	defer j.close()
	var counts tally
	header := []string{"problem", "key", "id", "rows", "time", "request", "by", "voided_time", "voided_by"}
	if err := out.writeTable(header, func(add func(tableRow) error) error {
		return j.each(func(m *match) error {
			problem, err := j.judge(ctx, m, &counts)
			if problem == "" || err != nil {
				return err
			}
			counts.differing++
			return add(&finding{problem, m.key, m.id, m.rows, m.time, m.request, m.by, m.voidedTime, m.voidedBy})
		})
	}); err != nil {
		return err
	}
	_, _ = fmt.Fprintf(with.Notes, "ledgers: %d; IDs that agree: %d\n", len(j.keys), counts.agreed)
	for _, unjudged := range []struct {
		count int64
		what  string
	}{
		{counts.later, "IDs issued or voided during the check"},
		{counts.skipped, "IDs that a ledger has as skipped"},
		{counts.earlier, "IDs older than a ledger's entries"},
		{j.otherRows, "rows of keys outside " + op.Quote(s.pattern.String())},
	} {
		if unjudged.count > 0 {
			_, _ = fmt.Fprintf(with.Notes, "not checked, %s: %d\n", unjudged.what, unjudged.count)
		}
	}
	if counts.differing > 0 {
		return fmt.Errorf("IDs on which the ledgers and the database differ: %d; void each orphan with SEQ.VOID, or store its row, "+
			"and look into the rows of the others", counts.differing)
	}
	return nil
}

// settledJoin reads both sides, and does so again after the grace if a transaction in flight could explain a difference.
func (s *Selection) settledJoin(ctx context.Context, with Comparison) (*join, error) {
	began, err := s.client.Time(ctx).Result()
	if err != nil {
		return nil, err
	}
	first := s.newJoin(began, with.Grace)
	var unsettled int64
	if err = first.read(ctx, with); err == nil {
		err = first.each(func(m *match) error {
			if m.recent && m.problem() != "" && m.problem() != duplicate {
				unsettled++
			}
			return nil
		})
	}
	if err == nil && unsettled == 0 {
		return first, nil
	}
	if first.close(); err != nil {
		return nil, err
	}
	_, _ = fmt.Fprintf(with.Notes, "recent IDs that differ: %d; waiting %v for their transactions, as --grace says\n", unsettled, with.Grace)
	select {
	case <-with.After(with.Grace):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	second := s.newJoin(began, with.Grace)
	second.seen = first.extents
	if err := second.read(ctx, with); err != nil {
		second.close()
		return nil, err
	}
	return second, nil
}

// problem compares an ID's entry with its rows. It is empty if they agree.
func (m *match) problem() string {
	switch {
	case m.state == "":
		return notIssued
	case m.state == voided && m.rows > 0:
		return voided
	case m.rows > 1:
		return duplicate
	case m.state != voided && m.rows == 0:
		return orphan
	}
	return ""
}

// judge returns an ID's problem, or else counts the ID.
func (j *join) judge(ctx context.Context, m *match, counts *tally) (string, error) {
	problem := m.problem()
	switch {
	case problem == "":
		counts.agreed++
	case problem == notIssued:
		return j.judgeStray(ctx, m, counts)
	case m.later && m.rows < 2:
		counts.later++
	default:
		return problem, nil
	}
	return "", nil
}

// judgeStray is judge for an ID that no entry has. The ID may still be one that the ledger cannot speak for.
func (j *join) judgeStray(ctx context.Context, m *match, counts *tally) (string, error) {
	place, err := j.locate(ctx, m)
	switch {
	case err != nil:
		return "", err
	case place == inOtherPeriod:
	case place == nowhere:
		return notIssued, nil
	case m.rows > 1:
		return duplicate, nil
	case place == inSkipped:
		counts.skipped++
	default:
		counts.earlier++
	}
	return "", nil
}
