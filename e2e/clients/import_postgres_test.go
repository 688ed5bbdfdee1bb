//go:build clients

package clients

import (
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

func TestImportFromPostgreSQL(t *testing.T) {
	t.Parallel()
	db := testcluster.Postgres(t)
	fresh := func(then string) {
		db.SQL("DROP SCHEMA IF EXISTS public, billing CASCADE; CREATE SCHEMA public; " + then)
	}

	t.Run("goes on where nextval would", func(t *testing.T) {
		fresh(`CREATE SEQUENCE unused; CREATE SEQUENCE late START 7000 INCREMENT 10; CREATE SEQUENCE reset; SELECT setval('reset', 500, false);
			CREATE SEQUENCE cached CACHE 100; CREATE SEQUENCE pooled INCREMENT 50; CREATE SEQUENCE wheel MAXVALUE 9 CYCLE;
			SELECT nextval('cached'), nextval('pooled'), nextval('pooled'), nextval('wheel');
			CREATE TABLE bill (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY); INSERT INTO bill DEFAULT VALUES; DELETE FROM bill;
			CREATE SCHEMA billing; CREATE SEQUENCE billing."订单 ""x;" START 9007199254740993;
			CREATE SEQUENCE down INCREMENT -1`)
		to := newImportTarget(t)
		to.refuses("--ignore down", db.URL)
		to.mustImport(db.URL, "--ignore", "down").warnsOf(`"cached" has a CACHE`, `"wheel" may cycle`)
		next := map[string]int64{}
		for key, sequence := range map[string]string{
			"unused": "unused", "late": "late", "reset": "reset", "cached": "cached", "pooled": "pooled", "wheel": "wheel",
			"bill_id_seq": "bill_id_seq", `billing.订单 "x;`: `billing."订单 ""x;"`,
		} {
			n, err := strconv.ParseInt(db.SQL(fmt.Sprintf("SELECT nextval('%s')", sequence)), 10, 64)
			must(t, err)
			next[key] = n
		}
		// A caller may have taken 51 for the first of 50 IDs.
		if value := to.Client().Get(t.Context(), "pooled").Val(); value != "100" {
			t.Errorf("pooled stands at %s", value)
		}
		to.hasOnly(next)
		if id := to.Client().Incr(t.Context(), "pooled").Val(); id != 151 {
			t.Errorf("after 101, pooled gives %d", id)
		}
	})

	t.Run("tables", func(t *testing.T) {
		fresh(`CREATE TABLE loaded (id serial PRIMARY KEY); INSERT INTO loaded VALUES (1041);
			CREATE TABLE leaf_alloc (id serial, biz_tag char(9), max_id numeric); INSERT INTO leaf_alloc VALUES (1, 'order', 7);
			CREATE TABLE ids (name text, next_val bigint); CREATE TABLE raw ("Biz_Type" bytea, max_id int); INSERT INTO raw VALUES ('\xff41', 3)`)
		to := newImportTarget(t)
		to.mustImport(strings.Replace(db.URL, "postgres://", "postgresql+psycopg://", 1)).warnsOf(`"loaded_id_seq" is behind its table`)
		to.hasOnly(map[string]int64{"loaded_id_seq": 1042, "order": 8, "\xffA": 4})
	})

	t.Run("rows ahead of their sequences", func(t *testing.T) {
		fresh(`CREATE SEQUENCE shared; CREATE TABLE a (no bigint DEFAULT nextval('shared')); CREATE TABLE b (no int DEFAULT nextval('shared'));
			INSERT INTO a VALUES (16); INSERT INTO b VALUES (40);
			CREATE SEQUENCE wide; CREATE TABLE c (no numeric(12, 2) DEFAULT nextval('wide')); INSERT INTO c VALUES (500);
			CREATE TABLE d (day date, id bigserial, PRIMARY KEY (day, id)) PARTITION BY RANGE (day); CREATE TABLE d1 PARTITION OF d DEFAULT;
			INSERT INTO d VALUES ('2026-01-01', 900)`)
		f, next := fileTarget{t, db}, map[string]int64{"shared": 41, "wide": 501, "d_id_seq": 901}
		f.agreesWithServer(next)
		f.gives(next, "pg_dump", "shop")

		fresh("CREATE SEQUENCE pooled INCREMENT 50; SELECT nextval('pooled'), nextval('pooled')")
		f.gives(map[string]int64{"pooled": 101}, "psql -X --csv", "shop", "-c", "TABLE pg_sequences")
	})

	t.Run("another encoding", func(t *testing.T) {
		db.SQL(`CREATE DATABASE old ENCODING 'LATIN1' TEMPLATE template0;
			\connect old
			SET client_encoding = 'UTF8'; CREATE SEQUENCE "café" START 42`)
		to := newImportTarget(t)
		to.mustImport(strings.TrimSuffix(db.URL, "shop") + "old")
		to.hasOnly(map[string]int64{"café": 42})
	})

	t.Run("only reads", func(t *testing.T) {
		fresh("CREATE SEQUENCE s; CREATE TABLE ids AS SELECT 'a' AS name, 41 AS last")
		to := newImportTarget(t)
		for query, cause := range map[string]string{
			"SELECT 's', nextval('s')": "read-only", "DELETE FROM ids RETURNING *": "read-only", "COMMIT; DROP TABLE ids": "multiple commands",
			"SELECT 'a', 1 / (2 - n) FROM generate_series(1, 2) n": "division by zero", "SELECT 'a', 1.5": "not a whole number",
			"/* nothing */": "gives no counter",
		} {
			to.refuses(cause, db.URL, "--query", query)
		}
		to.mustImport(db.URL, "--query", "TABLE ids;").warnsOf()
		to.hasOnly(map[string]int64{"a": 42})
	})

	t.Run("privileges", func(t *testing.T) {
		fresh(`CREATE USER reader PASSWORD 's3cret'; GRANT USAGE ON SCHEMA public TO reader;
			CREATE TABLE seen (id serial PRIMARY KEY); GRANT SELECT ON seen_id_seq TO reader; CREATE SEQUENCE hidden`)
		reader := "postgres://reader:s3cret@" + db.Addr + "/shop"
		to := newImportTarget(t)
		to.refuses("password authentication failed", strings.Replace(reader, "s3cret", "not-s3cret", 1))
		to.refuses("--ignore hidden", reader)
		to.refuses(`hide rows of the table "seen"`, reader, "--match", "seen*")
		db.SQL("GRANT SELECT ON seen TO reader")
		newImportTarget(t).mustImport(reader, "--match", "seen*").warnsOf()

		db.SQL("CREATE TABLE leaf_alloc AS SELECT 'a' AS biz_tag, 1 AS max_id; GRANT SELECT ON hidden TO reader")
		to.refuses("permission denied for table leaf_alloc", reader)
		db.SQL("GRANT SELECT ON leaf_alloc TO reader; ALTER TABLE leaf_alloc ENABLE ROW LEVEL SECURITY")
		to.refuses("row-level security", reader)
	})

	t.Run("replicas", func(t *testing.T) {
		fresh(fmt.Sprintf("CREATE SEQUENCE s; CREATE SUBSCRIPTION copy CONNECTION 'host=127.0.0.1 port=%s' PUBLICATION p WITH (connect = false)",
			portOf(testcluster.FreeAddr(t))))
		to := newImportTarget(t)
		to.refuses("subscribes to a publisher", db.URL)

		must(t, os.WriteFile(db.SQL("SHOW data_directory")+"/standby.signal", nil, 0o666))
		db.Restart()
		to.refuses("is in recovery", db.URL)
	})
}
