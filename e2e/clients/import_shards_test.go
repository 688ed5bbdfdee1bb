//go:build clients

package clients

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	_ "github.com/go-sql-driver/mysql" // for sql.Open
	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// A shardWriter inserts orders without a pause. It leaves their IDs to its shard until it is given a client of incrd.
type shardWriter struct {
	incrd   atomic.Pointer[redis.Client]
	written atomic.Int64
	stop    func()
}

func startWriter(t *testing.T, db *testcluster.Database) *shardWriter {
	pool, err := sql.Open("mysql", "root@tcp("+db.Addr+")/shop")
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	w := &shardWriter{stop: func() { cancel(); running.Wait(); _ = pool.Close() }}
	t.Cleanup(w.stop)
	running.Go(func() {
		for ctx.Err() == nil {
			var (
				id  sql.NullInt64
				err error
			)
			if client := w.incrd.Load(); client != nil {
				id.Int64, err = client.Incr(context.WithoutCancel(ctx), "shop:orders").Result()
				id.Valid = true
			}
			if err == nil {
				_, err = pool.ExecContext(context.WithoutCancel(ctx), "INSERT INTO orders VALUES (?, ?)", id, id.Valid)
			}
			if err != nil {
				t.Errorf("an order at %s: %v", db.Addr, err)
				return
			}
			w.written.Add(1)
		}
	})
	return w
}

// session opens one that lasts for the test.
func session(t *testing.T, db *testcluster.Database) *sql.Conn {
	pool, err := sql.Open("mysql", "root@tcp("+db.Addr+")/shop")
	must(t, err)
	conn, err := pool.Conn(t.Context())
	must(t, err)
	t.Cleanup(func() { _, _ = conn.Close(), pool.Close() })
	return conn
}

func awaitOrders(t *testing.T, writers []*shardWriter) {
	t.Helper()
	for _, w := range writers {
		want := w.written.Load() + 100
		testcluster.Eventually(t, "more orders", func() error {
			if n := w.written.Load(); n < want && !t.Failed() {
				return fmt.Errorf("there are %d", n)
			}
			return nil
		})
	}
}

func TestGuideForShardsWithoutAPause(t *testing.T) {
	t.Parallel()
	var (
		shards  []*testcluster.Database
		urls    []string
		writers []*shardWriter
		hosts   = map[string]string{}
		section = guide(t)["Shards without a pause"]
	)
	for i := range 3 {
		db := testcluster.MariaDB(t)
		db.SQL(guide(t)["MySQL"]["sql"] + fmt.Sprintf("CREATE TABLE orders (id INT AUTO_INCREMENT PRIMARY KEY, by_incrd BOOL) AUTO_INCREMENT %d", 1+i*100_000))
		shards, urls, hosts[fmt.Sprintf("db%d:3306", i+1)] = append(shards, db), append(urls, db.URL), db.Addr
		writers = append(writers, startWriter(t, db))
	}
	awaitOrders(t, writers)
	to := newImportTarget(t)
	to.refuses("--ignore @margin", append(urls, "--margin", "1000000")...)

	// Each shard gets its residue, and new writers take over from those whose sessions lack it.
	early := newImportTarget(t)
	must(t, early.Client().Do(t.Context(), "SEQ.RULE", "SET", "*", "INCREMENT", 4).Err())
	for i, db := range shards {
		early.refuses("--ignore @residues", urls...)
		settings, olderSessions, _ := strings.Cut(section["sql"], ";")
		db.SQL(strings.Replace(settings, "offset = 1", fmt.Sprint("offset = ", i+1), 1))
		admin := session(t, db)
		noneOlder := func() error {
			if err := admin.QueryRowContext(t.Context(), olderSessions).Scan(); !errors.Is(err, sql.ErrNoRows) {
				return fmt.Errorf("there is one: %w", err)
			}
			return nil
		}
		if noneOlder() == nil {
			t.Fatal("the guide's query misses the writer")
		}
		before := writers[i]
		writers[i] = startWriter(t, db)
		before.stop()
		testcluster.Eventually(t, "the older sessions to end", noneOlder)
		writers = append(writers, startWriter(t, db))
	}
	early.refuses("--ignore @servers", urls[:2]...)
	early.mustImport(append(urls, "--dry-run")...)
	to.follow(section["sh"], hosts)

	// The callers move one by one. The first three share their shards with callers that have not.
	client, check := to.Client(), append([]string{"--prefix", "shop:", "--check"}, urls...)
	for _, w := range writers {
		w.incrd.Store(client)
		awaitOrders(t, writers)
		to.mustImport(check...)
	}
	for _, w := range writers {
		w.stop()
	}
	owner, fromIncrd := map[string]int{}, 0
	for i, db := range shards {
		for row := range strings.Lines(db.SQL("SELECT id, by_incrd FROM orders")) {
			id, by, _ := strings.Cut(strings.TrimSpace(row), "\t")
			if other, seen := owner[id]; seen {
				t.Fatalf("THE ORDER %s IS ON THE SHARDS %d AND %d", id, other+1, i+1)
			}
			owner[id], fromIncrd = i, fromIncrd+strings.Count(by, "1")
		}
	}
	t.Logf("%d orders, %d of them with IDs of incrd", len(owner), fromIncrd)

	// A writer that sets its own increment shows by its rows.
	shards[0].SQL("SET SESSION auto_increment_increment = 1; INSERT INTO orders VALUES (900000001, 0); INSERT INTO orders VALUES (), (), (), ()")
	if out, ok := to.run(check...); ok || !strings.Contains(out, "may not have reconnected") {
		t.Fatalf("the check has missed a writer in incrd's residue:\n%s", out)
	}
}
