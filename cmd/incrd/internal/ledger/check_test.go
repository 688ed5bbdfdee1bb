package ledger

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

func TestMain(m *testing.M) {
	defer testcluster.RemoveBuilds()
	m.Run()
}

// A shop has a real node, and a table in memory whose rows are words.
type shop struct {
	t      *testing.T
	client *redis.Client
	table  []string
	// whileWaiting runs in place of the grace.
	whileWaiting func()
}

func (s *shop) send(commands ...string) {
	s.t.Helper()
	for _, command := range commands {
		var args []any
		for word := range strings.FieldsSeq(command) {
			args = append(args, word)
		}
		if err := s.client.Do(s.t.Context(), args...).Err(); err != nil {
			s.t.Fatalf("%s: %v", command, err)
		}
	}
}

func (s *shop) rows(_ context.Context, take func([]sql.NullString) error) error {
	for _, row := range s.table {
		var cells []sql.NullString
		for word := range strings.FieldsSeq(row) {
			cells = append(cells, sql.NullString{String: word, Valid: word != "NULL"})
		}
		if err := take(cells); err != nil {
			return err
		}
	}
	return nil
}

func (s *shop) wait(time.Duration) <-chan time.Time {
	if s.whileWaiting != nil {
		s.whileWaiting()
	}
	return time.After(0)
}

// finds requires a check to have exactly some findings, and returns its notes and its error as text.
func (s *shop) finds(pattern, period string, want ...string) string {
	s.t.Helper()
	var out, notes strings.Builder
	err := Select(s.client, pattern, period).Check(s.t.Context(), Comparison{s.rows, time.Hour, s.wait, &notes}, Output{&out, true})
	var findings []finding
	_ = json.Unmarshal([]byte(out.String()), &findings) // a check that cannot run has no output
	var got []string
	for _, f := range findings {
		got = append(got, f.Problem+" "+f.ID)
	}
	if slices.Sort(got); !slices.Equal(got, want) || len(want) > 0 && err == nil {
		s.t.Errorf("found %q and %v, want %q", got, err, want)
	}
	return fmt.Sprint(notes.String(), err)
}

func (s *shop) says(text string, wants ...string) {
	s.t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			s.t.Errorf("%q is not in %q", want, text)
		}
	}
}

func TestACheck(t *testing.T) {
	client := testcluster.Alone(t, testcluster.Options{}).Client()
	for name, test := range map[string]func(s *shop){
		"finds each kind of difference": func(s *shop) {
			s.send("SEQ.RULE SET a MODE gapless FORMAT A{n}", "INCRBY a 2", "SEQ.RULE SET a LEDGER yes", "INCRBY a 5", "SEQ.RAISE a 10",
				"SEQ.VOID a A4 torn", "SEQ.VOID a A5 torn")
			s.table = []string{"A1", "A3", "A4", "A7", "A7", "A8", "A9", "A9", "A11", "A03", "junk", "NULL"}
			s.says(s.finds("a", "", "duplicate A7", "duplicate A9", "not issued A03", "not issued A11", "not issued junk", "orphan A6", "void A4"),
				"agree: 2\n", "skipped: 1\n", "entries: 1\n")
		},
		"tells who voided an ID from who took it": func(s *shop) {
			s.send("SEQ.RULE SET v MODE gapless LEDGER yes", "INCR v", "SEQ.TOKEN ADD books-token v NAME books ACCESS write")
			books := &shop{t: s.t, client: redis.NewClient(&redis.Options{Addr: s.client.Options().Addr, Password: "books-token"})}
			defer func() { _ = books.client.Close() }()
			books.send("SEQ.VOID v 1 torn")
			s.table = []string{"1"}
			var out strings.Builder
			_ = Select(s.client, "v", "").Check(s.t.Context(), Comparison{s.rows, time.Hour, s.wait, io.Discard}, Output{&out, false})
			if !regexp.MustCompile(`,time,request,by,voided_time,voided_by\nvoid,v,1,1,2\S+Z,,,2\S+Z,books\n$`).MatchString(out.String()) {
				s.t.Errorf("got %s", &out)
			}
		},
		"waits for transactions in flight": func(s *shop) {
			s.send("SEQ.RULE SET b MODE gapless LEDGER yes", "INCRBY b 4")
			s.table = []string{"1"}
			s.whileWaiting = func() {
				s.send("INCRBY b 2", "SEQ.VOID b 3 torn")
				s.table = []string{"1", "2", "6"}
			}
			s.says(s.finds("b", "", "orphan 4"), "waiting 1h", "during the check: 1\n")
			s.table, s.whileWaiting = []string{"1", "2", "4", "5", "6"}, func() { s.t.Error("it waited with no difference") }
			s.says(s.finds("b", ""), "agree: 6\n<nil>")
		},
		"tells keys apart": func(s *shop) {
			s.send("SEQ.RULE SET c:* MODE gapless LEDGER yes", "INCRBY c:x 2", "INCR c:y")
			s.table = []string{"c:x 1", "c:y 1", "c:y 2", "c:z 7", "other 1"}
			s.says(s.finds("c:*", "", "not issued 2", "not issued 7", "orphan 2"), "outside c:*: 1\n")
			s.table = []string{"1", "2"}
			s.says(s.finds("c:*", ""), "both c:x and c:y have issued 1")
			s.table = []string{"c:x 1 more"}
			s.says(s.finds("c:*", ""), "3 columns")
		},
		"keeps to a period": func(s *shop) {
			now := time.Now().UTC().Year()
			id := func(year, n int) string { return fmt.Sprint(year, "-", n) }
			s.send("SEQ.RULE SET d MODE gapless LEDGER yes FORMAT {yyyy}-{n}", "SEQ.NEXT d COUNT 2",
				fmt.Sprintf("SEQ.RAISE d 0 AT %d-12-31", now-1), fmt.Sprintf("SEQ.NEXT d COUNT 2 AT %d-12-31", now-1))
			s.table = []string{id(now, 1), id(now, 9), id(now-1, 1), id(now-1, 8), id(now-5, 1), id(now+5, 1)}
			s.finds("d", fmt.Sprint(now-1), "not issued "+id(now-1, 8), "orphan "+id(now-1, 2))
			s.finds("d", "", "not issued "+id(now-1, 8), "not issued "+id(now, 9), "not issued "+id(now+5, 1), "orphan "+id(now-1, 2), "orphan "+id(now, 2))
			s.says(s.finds("d", "1999"), "no entry has the period 1999")
		},
		"excuses no ID that the key has not reached": func(s *shop) {
			now := time.Now().UTC().Year()
			id := func(year, n int) string { return fmt.Sprint(year, "-", n) }
			s.send("SEQ.RULE SET f MODE gapless FORMAT {yyyy}-{n}", "SEQ.NEXT f COUNT 2", "SEQ.RULE SET f LEDGER yes")
			s.table = []string{id(now-1, 7), id(now, 2), id(now, 3), id(now+5, 1)}
			s.finds("f", "", "not issued "+id(now, 3), "not issued "+id(now+5, 1))
			// The oldest entry is now of the period before the one in which the ledger began.
			s.send(fmt.Sprintf("SEQ.RAISE f 7 AT %d-12-31", now-1))
			s.finds("f", "", "not issued "+id(now, 3), "not issued "+id(now+5, 1))
		},
		"goes by the value if no entry is kept": func(s *shop) {
			s.send("INCRBY e 2", "SEQ.RULE SET e MODE gapless LEDGER yes")
			s.table = []string{"2", "3"}
			s.finds("e", "", "not issued 3")
		},
	} {
		t.Run(name, func(t *testing.T) { test(&shop{t: t, client: client}) })
	}
}

func TestATrimmedLedgerSpeaksOnlyForWhatFollowsItsOldestEntry(t *testing.T) {
	kept := extent{lowest: map[string]int64{}}
	kept.include(&entry{Position: 50, Period: new("202612"), First: 40, Time: "2027-01-20T09:00:00.000Z"})
	kept.include(&entry{Position: 51, Period: new("202703"), First: 1})
	for _, c := range []struct {
		period string
		number int64
		want   bool
	}{{"202611", 99, true}, {"202612", 39, true}, {"202612", 41, false}, {"202701", 3, true}, {"202702", 1, false}, {"202703", 0, false}} {
		if got := kept.beginsAfter("202701", c.period, c.number); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}
