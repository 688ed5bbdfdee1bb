package ledger

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/codec"
)

// A join is one reading of a database and of the ledgers. Rows and entries are sorted together by their IDs, so the
// memory grows with the number of keys and periods, but not of IDs.
type join struct {
	*Selection
	// began is the store's time at the start of the check. An entry that changed after settled may still be in flight.
	began, settled time.Time
	// seen is nil, or has the extents that the check's first join found.
	seen map[string]*extent

	sorted sorter
	// byID means that the query gives no keys. otherRows counts the rows whose key is not selected.
	byID      bool
	otherRows int64
	keys      []string
	extents   map[string]*extent
	// calendars is by the patterns of the rules.
	calendars map[string]calendar
}

// A match is all that the two sides have of one ID.
type match struct {
	key, id string
	rows    int64
	// state is empty if no ledger has an entry with the ID.
	state, time, request, by, voidedTime, voidedBy string
	// recent means that a transaction may be in flight, and later that the entry has changed since the check began.
	recent, later, selected bool
}

func (s *Selection) newJoin(began time.Time, grace time.Duration) *join {
	return &join{
		Selection: s, began: began, settled: began.Add(-grace), sorted: sorter{limit: sortBytes},
		extents: map[string]*extent{}, calendars: map[string]calendar{},
	}
}

func (j *join) close() {
	j.sorted.close()
	j.sorted = sorter{}
}

func (j *join) read(ctx context.Context, with Comparison) (err error) {
	if err := with.Rows(ctx, j.addRow); err != nil {
		return err
	}
	if j.keys, err = j.Selection.keys(ctx); err != nil {
		return err
	}
	hasPeriod := j.period == ""
	for _, key := range j.keys {
		kept := &extent{lowest: map[string]int64{}}
		j.extents[key] = kept
		if err := each(ctx, j.client, key, func(e *entry) error {
			kept.include(e)
			hasPeriod = hasPeriod || j.hasPeriod(orEmpty(e.Period))
			return j.addEntry(key, e)
		}); err != nil {
			return err
		}
	}
	if !hasPeriod {
		return fmt.Errorf("no entry has the period %s, so there is nothing to check; give a period as the export shows it", op.Quote(j.period))
	}
	return nil
}

// head begins a record with what the two sides are matched by. A row's record has nothing more.
func (j *join) head(key, id string) []byte {
	if j.byID {
		key = ""
	}
	return codec.AppendText(codec.AppendText(nil, key), id)
}

func (j *join) addRow(cells []sql.NullString) error {
	if len(cells) != 1 && len(cells) != 2 {
		return fmt.Errorf("it gives %d columns; select the ID, or the key and then the ID", len(cells))
	}
	key, id := cells[0].String, cells[len(cells)-1]
	switch j.byID = len(cells) == 1; {
	case !id.Valid: // such as a draft, which has no number yet
		return nil
	case len(id.String) > 2*op.MaxKeyBytes:
		return errors.New("it gives a text that is longer than any ID; select the column that has the IDs")
	case !j.byID && !j.pattern.Matches(key):
		j.otherRows++
		return nil
	}
	return j.sorted.add(j.head(key, id.String))
}

func (j *join) addEntry(key string, e *entry) error {
	if e.ID == nil {
		return nil
	}
	changed, err := time.Parse(time.RFC3339, e.Time)
	later := j.seen != nil && (j.seen[key] == nil || e.Position > j.seen[key].lastPosition)
	if e.VoidedTime != nil {
		changed, err = time.Parse(time.RFC3339, *e.VoidedTime)
		later = changed.After(j.began)
	}
	if err != nil {
		return err
	}
	b := j.head(key, *e.ID)
	for _, text := range []string{key, e.State, e.Time, orEmpty(e.Request), orEmpty(e.By), orEmpty(e.VoidedTime), orEmpty(e.VoidedBy)} {
		b = codec.AppendText(b, text)
	}
	for _, flag := range []bool{!changed.Before(j.settled), later, j.hasPeriod(orEmpty(e.Period))} {
		b = codec.AppendBool(b, flag)
	}
	return j.sorted.add(b)
}

// each visits every ID of either side, unless its entry is in a period that is not selected.
func (j *join) each(visit func(*match) error) error {
	var m *match
	var matchedKey string
	finish := func() error {
		if m == nil || m.state != "" && !m.selected {
			return nil
		}
		return visit(m)
	}
	if err := j.sorted.each(func(record string) error {
		in := codec.NewReader([]byte(record))
		if key, id := in.Text(), in.Text(); m == nil || key != matchedKey || id != m.id {
			if err := finish(); err != nil {
				return err
			}
			m, matchedKey = &match{key: key, id: id}, key
		}
		if !in.More() {
			m.rows++
			return nil
		}
		key := in.Text()
		if m.state != "" {
			return fmt.Errorf("both %s and %s have issued %s; have the query give the key and then the ID", op.Quote(m.key), op.Quote(key), op.Quote(m.id))
		}
		m.key, m.state, m.time, m.request, m.by = key, in.Text(), in.Text(), in.Text(), in.Text()
		m.voidedTime, m.voidedBy = in.Text(), in.Text()
		m.recent, m.later, m.selected = in.Bool(), in.Bool(), in.Bool()
		return nil
	}); err != nil {
		return err
	}
	return finish()
}
