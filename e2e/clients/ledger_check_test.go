//go:build clients

package clients

import (
	"context"
	"database/sql"
	"encoding/csv"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// numberInvoice is the recipe of docs/guides/invoices.md, word for word.
func numberInvoice(ctx context.Context, db *sql.DB, incrd *redis.Client, id int64) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	var day, request string
	err = tx.QueryRowContext(ctx, "SELECT to_char(day, 'YYYY-MM-DD'), request FROM invoices WHERE id = $1 FOR UPDATE", id).Scan(&day, &request)
	if err != nil {
		return err
	}
	number, err := incrd.Do(ctx, "SEQ.NEXT", "bill", "AT", day, "ONCE", request).Text()
	if err != nil {
		return err
	}
	if _, err = tx.ExecContext(ctx, "UPDATE invoices SET number = $1 WHERE id = $2 AND number IS NULL", number, id); err != nil {
		return err
	}
	return tx.Commit()
}

// recipeSchema returns the page's table, after comparing the page's function with the one above.
func recipeSchema(t *testing.T) string {
	page, _ := os.ReadFile("../../docs/guides/invoices.md")
	source, _ := os.ReadFile("ledger_check_test.go")
	blocks := regexp.MustCompile("(?s)```sql\n(.*?)```\n\n```go\n(.*?)```").FindSubmatch(page)
	if blocks == nil || !strings.Contains(string(source), string(blocks[2])) {
		t.Fatal("docs/guides/invoices.md has another recipe than this test")
	}
	return string(blocks[1])
}

// mishaps makes one invoice in ten fail at its commit, and another lose its server process there.
const mishaps = `
	INSERT INTO invoices (id, day) SELECT n, current_date FROM generate_series(1, 200) n;
	CREATE FUNCTION mishap() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
		IF NEW.id % 10 = 3 THEN RAISE 'rolled back'; END IF;
		IF NEW.id % 10 = 7 THEN PERFORM pg_terminate_backend(pg_backend_pid()), pg_sleep(60); END IF;
		RETURN NULL;
	END $$;
	CREATE CONSTRAINT TRIGGER mishap AFTER UPDATE ON invoices INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION mishap();
	CREATE USER auditor PASSWORD 'hush-hush';
	GRANT SELECT, DELETE ON invoices TO auditor;`

// numberAll numbers the invoices up to an ID, eight at a time, and counts the failures.
func numberAll(t *testing.T, url string, incrd *redis.Client, last int64) int {
	db, err := sql.Open("pgx", url)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = db.Close() }()
	db.SetMaxOpenConns(8)
	failures := make(chan error, last)
	var all sync.WaitGroup
	for id := range last {
		all.Go(func() {
			if err := numberInvoice(t.Context(), db, incrd, id+1); err != nil {
				failures <- err
			}
		})
	}
	all.Wait()
	return len(failures)
}

func TestTheCheckFindsExactlyTheOrphansOfFailedTransactions(t *testing.T) {
	t.Parallel()
	db, node := testcluster.Postgres(t, "-c", "timezone=UTC"), testcluster.Alone(t, testcluster.Options{Password: "admin"})
	incrd := node.Client()
	send := func(args ...any) {
		t.Helper()
		if err := incrd.Do(t.Context(), args...).Err(); err != nil {
			t.Fatal(err)
		}
	}
	check := func(password, query string) (string, bool) {
		t.Helper()
		output, ok := testcluster.CLI(t, "ledger", "bill*", "--addr", node.Addr, "--password", "reader", "--grace", "0s",
			"--check", "postgres://auditor:"+password+"@"+db.Addr+"/shop", "--query", query)
		if strings.Contains(output, password) {
			t.Errorf("the password is in %s", output)
		}
		return output, ok
	}
	db.SQL(recipeSchema(t) + mishaps)
	send("SEQ.RULE", "SET", "bill", "MODE", "gapless", "LEDGER", "yes", "FORMAT", "B-{yyyy}-{n:4}")
	send("SEQ.TOKEN", "ADD", "reader", "bill*", "ACCESS", "read")
	if failed := numberAll(t, db.URL, incrd, 200); failed != 40 {
		t.Fatalf("%d transactions failed, want 40", failed)
	}
	db.SQL("DROP TRIGGER mishap ON invoices")
	if failed := numberAll(t, db.URL, incrd, 100); failed != 0 {
		t.Fatalf("%d retries failed", failed)
	}

	output, ok := check("hush-hush", "SELECT number FROM invoices")
	var requests []string
	for line := range strings.Lines(output) {
		if row, _ := csv.NewReader(strings.NewReader(line)).Read(); len(row) == 9 && row[0] == "orphan" {
			requests = append(requests, strings.TrimPrefix(row[5], "'"))
			send("SEQ.VOID", row[1], row[2], "given up")
		}
	}
	want := strings.Fields(db.SQL("SELECT request FROM invoices WHERE number IS NULL ORDER BY request"))
	if slices.Sort(requests); ok || len(want) != 20 || !slices.Equal(requests, want) || !strings.Contains(output, "differ: 20; void") {
		t.Fatalf("want the requests %q, got:\n%s", want, output)
	}
	if output, ok := check("hush-hush", "SELECT 'bill', number FROM invoices"); !ok || !strings.Contains(output, "IDs that agree: 200\n") {
		t.Errorf("after the voids: %s", output)
	}
	if failed := numberAll(t, db.URL, incrd, 200); failed != 20 {
		t.Errorf("%d requests were refused their void number, want 20", failed)
	}
	if output, ok := check("hush-hush", "DELETE FROM invoices RETURNING number"); ok || !strings.Contains(output, "read-only transaction") {
		t.Errorf("a query that writes: %s", output)
	}
	if output, ok := check("mistyped", "SELECT number FROM invoices"); ok || !strings.Contains(output, "PGPASSWORD") {
		t.Errorf("a wrong password: %s", output)
	}
}
