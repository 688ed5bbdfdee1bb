//go:build clients

package clients

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

func importTargetAt(t *testing.T, site int) importTarget {
	t.Helper()
	to := newImportTarget(t)
	must(t, to.Client().Do(t.Context(), "SEQ.SITE", strconv.Itoa(site)).Err())
	return to
}

// The sites 0, 1 and 3 have fed the column.
const rowsOfThreeSites = "INSERT INTO orders VALUES (5000), (300000000000009), (100000000000041), (100000000000007);"

// importsAtEachSite imports a database, and then its dump, at the sites from 0 on. next has each site's next ID.
func importsAtEachSite(t *testing.T, url, dump, key string, next ...int64) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "dump.sql")
	must(t, os.WriteFile(file, []byte(dump), 0o600))
	for site, id := range next {
		for _, source := range []string{url, file} {
			to := importTargetAt(t, site)
			to.mustImport(source)
			to.mustImport(source, "--check")
			to.hasOnly(map[string]int64{key: id})
		}
	}
}

func TestImportOfAPostgreSQLColumnThatSitesShare(t *testing.T) {
	t.Parallel()
	db := testcluster.Postgres(t)
	db.SQL("CREATE TABLE orders (id bigserial PRIMARY KEY); SELECT setval('orders_id_seq', 6000); " + rowsOfThreeSites)
	importsAtEachSite(t, db.URL, db.Run("pg_dump", "shop"), "orders_id_seq", 6001, 100000000000042, 200000000000001)

	db.SQL("SELECT setval('orders_id_seq', MAX(id)) FROM orders")
	importsAtEachSite(t, db.URL, db.Run("pg_dump", "shop"), "orders_id_seq", 5001, 100000000000042)

	db.SQL("CREATE SEQUENCE bare START 300000000000009; CREATE TABLE narrow (id serial)")
	to := importTargetAt(t, 1)
	to.refuses("above the share of site 1", db.URL, "--match", "bare")
	to.refuses("widen the column", db.URL, "--match", "narrow*")

	db.SQL("CREATE USER reader PASSWORD 'password'; GRANT pg_read_all_data TO reader; INSERT INTO orders VALUES (200000000000077)")
	to = importTargetAt(t, 2)
	to.follow(strings.Replace(guide(t)["At a site"]["sh"], "reader@", "reader:password@", 1), map[string]string{"db:5432": db.Addr})
	to.hasOnly(map[string]int64{"order": 200000000000078})
}

func TestImportOfAnAutoIncrementThatAHigherSiteHasLifted(t *testing.T) {
	t.Parallel()
	db := testcluster.MariaDB(t)
	db.SQL("CREATE TABLE orders (id bigint AUTO_INCREMENT PRIMARY KEY); " + rowsOfThreeSites)
	importsAtEachSite(t, db.URL, db.Run("mysqldump", "shop"), "orders", 5001, 100000000000042)
}
