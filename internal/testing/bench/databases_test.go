package bench

import (
	"database/sql"
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

const unpipelinedClients = 50

// A source takes one ID, over one of its connections.
type source func() (int64, error)

// BenchmarkDatabases compares incrd with the usual ways to take IDs from a SQL database. Each
// database is one server with its default durability, and no replica.
func BenchmarkDatabases(b *testing.B) {
	for _, program := range []string{testcluster.PostgresBin + "/postgres", testcluster.MariaDBServer} {
		if _, err := os.Stat(program); err != nil {
			fmt.Printf("\nThe comparison with databases is left out: install Debian's postgresql-15 and mariadb-server (%v)\n", err)
			b.SkipNow()
		}
	}
	cluster := testcluster.Start(b, 3, testcluster.Options{})
	if err := cluster.Leader().Client().Do(b.Context(), "SEQ.RULE", "SET", "invoice", "MODE", "gapless").Err(); err != nil {
		b.Fatal(err)
	}
	plain, gapless := incrdSource(b, cluster.Leader(), "order"), incrdSource(b, cluster.Leader(), "invoice")

	// The flags take back what makes the tests' databases quick to start.
	postgres := testcluster.Postgres(b, "-c", "fsync=on", "-N", "200")
	postgres.SQL("CREATE SEQUENCE orders; CREATE TABLE counters (name text PRIMARY KEY, n bigint); INSERT INTO counters VALUES ('invoice', 0)")
	mariaDB := testcluster.MariaDB(b, "--innodb-flush-method=O_DIRECT", "--innodb-log-file-size=96M")
	// The ticket table is the usual one, in MyISAM, which syncs nothing.
	mariaDB.SQL(`CREATE TABLE tickets (id BIGINT AUTO_INCREMENT PRIMARY KEY, stub CHAR(1) UNIQUE) ENGINE=MyISAM;
		CREATE TABLE counters (name CHAR(16) PRIMARY KEY, n BIGINT) ENGINE=InnoDB; INSERT INTO counters VALUES ('invoice', 0)`)
	dsn := "root@tcp(" + mariaDB.Addr + ")/shop"

	fmt.Printf("\n%d clients without pipelines; the median of %d runs, in turns\n\n", unpipelinedClients, *rounds)
	fmt.Println("| incrd | IDs/s | Database | IDs/s | Ratio |\n|---|--:|---|--:|--:|")
	for _, c := range []struct {
		mode, name   string
		ours, theirs source
	}{
		{"INCR", "PostgreSQL, nextval", plain, sqlSource(b, "pgx", postgres.URL, "SELECT nextval('orders')", returned)},
		{"INCR", "MariaDB, ticket table", plain, sqlSource(b, "mysql", dsn, "REPLACE INTO tickets (stub) VALUES ('a')", lastInserted)},
		{"gapless", "PostgreSQL, counter row", gapless, sqlSource(b, "pgx", postgres.URL, "UPDATE counters SET n = n + 1 WHERE name = 'invoice' RETURNING n", returned)},
		{"gapless", "MariaDB, counter row", gapless, sqlSource(b, "mysql", dsn, "UPDATE counters SET n = LAST_INSERT_ID(n + 1) WHERE name = 'invoice'", lastInserted)},
	} {
		var ours, theirs []float64
		for range *rounds {
			ours, theirs = append(ours, c.ours.rate(b)), append(theirs, c.theirs.rate(b))
		}
		fmt.Printf("| %s | %.0f | %s | %.0f | %.1f |\n", c.mode, median(ours), c.name, median(theirs), median(ours)/median(theirs))
	}
}

// rate keeps every client busy for a while, and fails if an ID comes twice.
func (next source) rate(b *testing.B) float64 {
	var clients sync.WaitGroup
	taken := make([][]int64, unpipelinedClients)
	began := time.Now()
	for i := range taken {
		clients.Go(func() {
			for time.Since(began) < 2*time.Second {
				id, err := next()
				if err != nil {
					b.Error(err)
					return
				}
				taken[i] = append(taken[i], id)
			}
		})
	}
	clients.Wait()
	seconds, ids := time.Since(began).Seconds(), slices.Concat(taken...)
	slices.Sort(ids)
	if distinct := len(slices.Compact(ids)); distinct != len(ids) {
		b.Fatalf("%d of %d IDs are distinct", distinct, len(ids))
	}
	return float64(len(ids)) / seconds
}

func incrdSource(b *testing.B, n *testcluster.Node, key string) source {
	client := redis.NewClient(&redis.Options{Addr: n.Addr, PoolSize: unpipelinedClients})
	b.Cleanup(func() { _ = client.Close() })
	return func() (int64, error) { return client.Incr(b.Context(), key).Result() }
}

// sqlSource prepares a statement, which run executes for each ID.
func sqlSource(b *testing.B, driver, dsn, query string, run func(*sql.Stmt) (int64, error)) source {
	db, err := sql.Open(driver, dsn)
	if err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() { _ = db.Close() })
	db.SetMaxIdleConns(unpipelinedClients)
	statement, err := db.Prepare(query)
	if err != nil {
		b.Fatal(err)
	}
	return func() (int64, error) { return run(statement) }
}

func returned(statement *sql.Stmt) (id int64, err error) {
	err = statement.QueryRow().Scan(&id)
	return id, err
}

func lastInserted(statement *sql.Stmt) (int64, error) {
	result, err := statement.Exec()
	if err != nil {
		return 0, err
	}
	return result.LastInsertId()
}
