//go:build clients

package clients

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// fileTarget imports the output of one program after another, each into an empty node.
type fileTarget struct {
	*testing.T
	db *testcluster.Database
}

// try runs a program, whose flags are separated by spaces, and saves its output.
func (f fileTarget) try(command string, args []string, test func(to importTarget, file string)) {
	f.Run(strings.TrimPrefix(command, "psql -X "), func(t *testing.T) {
		words := strings.Fields(command)
		output := f.db.Run(words[0], slices.Concat(words[1:], args)...)
		defer func() {
			if t.Failed() {
				t.Logf("the file:\n%.20000s", output)
			}
		}()
		test(newImportTarget(t), saved(t, output))
	})
}

func (f fileTarget) gives(next map[string]int64, command string, args ...string) {
	f.try(command, args, func(to importTarget, file string) {
		to.mustImport(file)
		to.hasOnly(next)
	})
}

func (f fileTarget) isRefused(cause, command string, args ...string) {
	f.try(command, args, func(to importTarget, file string) { to.refuses(cause, file) })
}

// agreesWithServer requires the live database to give what its dump gives.
func (f fileTarget) agreesWithServer(next map[string]int64) {
	to := newImportTarget(f.T)
	to.mustImport(f.db.URL)
	to.hasOnly(next)
}

func saved(t *testing.T, text string) string {
	file := filepath.Join(t.TempDir(), "saved")
	must(t, os.WriteFile(file, []byte(text), 0o600))
	return file
}

func joined(all ...map[string]int64) map[string]int64 {
	sum := make(map[string]int64)
	for _, m := range all {
		maps.Copy(sum, m)
	}
	return sum
}

// alsoInHex adds each key as mysql shows it, which could be a name too.
func alsoInHex(next map[string]int64) map[string]int64 {
	both := maps.Clone(next)
	for key, id := range next {
		both[fmt.Sprintf("0x%X", key)] = id
	}
	return both
}

var (
	// Any table can show printableTags; only a dump or JSON can hold awkwardTags.
	printableTags = map[string]int64{"order": 4002002, "订单😀": 9007199254740994, "c++ é": 8}
	awkwardTags   = map[string]int64{"it's \\ \"a\";\t\n": 10}
	binaryTags    = map[string]int64{"\xac\xed\x00\x05t\x00\x01'\\": 12}
)

const mysqlShop = `
CREATE TABLE leaf_alloc (id int AUTO_INCREMENT PRIMARY KEY, biz_tag varchar(64), max_id bigint, description text, KEY (biz_tag));
INSERT INTO leaf_alloc VALUES (1, 'order', 4002001, 'web, app'), (2, '订单😀', 9007199254740993, NULL), (3, 'c++ é', 7, ''),
	(4, 'it''s \\ "a";\t\n', 9, '');
CREATE TABLE binary_tags (biz_tag varbinary(64), max_id bigint);
INSERT INTO binary_tags VALUES (0xACED0005740001275C, 11);
CREATE TABLE bill (id bigint AUTO_INCREMENT PRIMARY KEY, note text COMMENT 'AUTO_INCREMENT=9;', scan blob, twice int AS (length(note) * 2));
INSERT INTO bill (id, note, scan) VALUES (7, '\');\nINSERT INTO leaf_alloc VALUES (9,\'x\',1,\'\'); -- /* \\', 0x00275C27FF), (1041, '', '');
DELETE FROM bill WHERE id = 1041;
CREATE TABLE ` + "`Odd ``name`" + ` (id int AUTO_INCREMENT PRIMARY KEY) AUTO_INCREMENT = 50;
CREATE TABLE hibernate_sequence (next_val bigint);
INSERT INTO hibernate_sequence VALUES (30);
CREATE VIEW bills AS SELECT id FROM bill;
DELIMITER //
CREATE TRIGGER noted AFTER UPDATE ON bill FOR EACH ROW BEGIN SET @a = '*/;'; INSERT INTO leaf_alloc VALUES (9, 'x', 1, ''); END//
CREATE PROCEDURE bump() BEGIN /* it's */ SET @a = 1; UPDATE leaf_alloc SET max_id = max_id + 1; END//
DELIMITER ;
CREATE DATABASE other;
CREATE TABLE other.bill (id int AUTO_INCREMENT PRIMARY KEY) AUTO_INCREMENT = 5;`

func TestImportFilesOfMariaDB(t *testing.T) {
	t.Parallel()
	db := testcluster.MariaDB(t)
	db.SQL(mysqlShop + "CREATE SEQUENCE tickets START WITH 100 INCREMENT BY 10 NOCACHE; DO NEXTVAL(tickets);")
	testMySQLFiles(fileTarget{t, db}, map[string]int64{"tickets": 110})
}

func TestImportFilesOfMySQL(t *testing.T) {
	t.Parallel()
	db := testcluster.MySQL(t, installed("mysql/bin"))
	db.SQL(mysqlShop)
	testMySQLFiles(fileTarget{t, db}, nil)
}

func testMySQLFiles(f fileTarget, sequences map[string]int64) {
	tags := joined(printableTags, awkwardTags, binaryTags)
	named := joined(sequences, map[string]int64{"bill": 1042, "Odd `name": 50, "hibernate_sequence": 31})
	const dump = "mysqldump --default-character-set=utf8mb4 "
	for _, flags := range []string{
		"--routines", "--compact", "--hex-blob --complete-insert --skip-extended-insert", "--replace --databases", "--insert-ignore --skip-quote-names",
	} {
		f.gives(joined(tags, named), dump+flags, "shop")
	}
	f.agreesWithServer(joined(tags, named))
	f.try(dump+"--compatible=ansi", []string{"shop", "bill", "leaf_alloc"}, func(to importTarget, file string) {
		to.refuses("--compatible", file)
		to.mustImport(file, "--ignore", "@schema").warnsOf("its highest row counts", "spaces around keys are kept")
		to.hasOnly(joined(printableTags, awkwardTags, map[string]int64{"bill": 8}))
	})
	qualified := map[string]int64{"other.bill": 5}
	for key, next := range named {
		qualified["shop."+key] = next
	}
	f.gives(joined(tags, qualified), dump+"--all-databases")
	f.gives(map[string]int64{"bill": 1042}, dump+"--no-data", "shop", "bill")
	f.isRefused("--complete-insert", dump+"--no-create-info", "shop", "leaf_alloc")
	f.isRefused("utf8mb4", "mysqldump --default-character-set=latin1", "shop")
	f.isRefused("as SQL", dump+"--xml", "shop")
	f.try(dump, []string{"shop"}, func(to importTarget, file string) {
		whole, err := os.ReadFile(file)
		must(to.t, err)
		for tenths := 2; tenths < 10; tenths++ {
			to.refuses("cut short", saved(to.t, string(whole[:len(whole)*tenths/10])))
		}
	})

	const client, query = "mysql --default-character-set=utf8mb4 ", "SELECT * FROM leaf_alloc WHERE id < 4"
	for _, style := range []string{"--batch", "--batch --raw", "--table", "--table -vvv", "--vertical", "--vertical -vv", "--html", "--xml"} {
		f.gives(printableTags, client+style, "shop", "-e", query)
	}
	f.gives(alsoInHex(printableTags), client+"--table --binary-as-hex", "shop", "-e", "SELECT CAST(biz_tag AS BINARY) AS biz_tag, max_id FROM leaf_alloc WHERE id < 4")
	f.gives(binaryTags, client+"--table", "shop", "-e", "SELECT HEX(biz_tag) AS key_hex, max_id FROM binary_tags")
	f.gives(joined(printableTags, awkwardTags), client+"--raw --skip-column-names", "shop", "-e",
		"SELECT JSON_ARRAYAGG(JSON_OBJECT('key', biz_tag, 'value', max_id)) FROM leaf_alloc")
	f.gives(alsoInHex(binaryTags), client+"--binary-as-hex", "shop", "-e", "SELECT * FROM binary_tags")
	f.isRefused("utf8mb4", "mysql --default-character-set=latin1", "shop", "-e", query)
	for style, cause := range map[string]string{"--batch": "backslash", "--table": "line break", "--vertical": "line break"} {
		f.isRefused(cause, client+style, "shop", "-e", `SELECT 'a\nb' AS biz_tag, 5 AS max_id`)
	}
}

const postgresShop = `
CREATE TABLE leaf_alloc (id serial, biz_tag text, max_id bigint, description text);
INSERT INTO leaf_alloc (biz_tag, max_id, description) VALUES ('order', 4002001, 'web and app, and whatever else may come to take orders'),
	('订单😀', 9007199254740993, NULL), ('c++ é', 7, E'two | lines\n\nof text'), (E'it''s \\ "a";\t\n', 9, '');
CREATE TABLE binary_tags (biz_tag bytea, max_id bigint);
INSERT INTO binary_tags VALUES ('\xACED0005740001275C', 11);
CREATE TABLE orders (id bigserial, note text, tags int[]);
INSERT INTO orders (note, tags) VALUES (E'\\.\nSELECT setval(''x'', 1); -- $$ \\', '{1,2}');
SELECT setval('orders_id_seq', 1041);
CREATE TABLE loaded (id serial PRIMARY KEY);
INSERT INTO loaded VALUES (500);
CREATE SCHEMA billing;
CREATE SEQUENCE billing.refund_no START 7000;
CREATE TABLE billing."Odd ""name's" (id int GENERATED ALWAYS AS IDENTITY (START 1 INCREMENT 50), key text, value text);
INSERT INTO billing."Odd ""name's" (key, value) VALUES ('size', '5'), ('color', 'red');
CREATE FUNCTION reset() RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN PERFORM 1; SELECT setval('y', 1); END $$;
CREATE FUNCTION bump() RETURNS void LANGUAGE sql BEGIN ATOMIC
	SELECT CASE WHEN true THEN 1 END; UPDATE leaf_alloc SET max_id = max_id + 1; SELECT setval('orders_id_seq', 99999); END;
CREATE RULE noted AS ON UPDATE TO orders DO ALSO (SELECT 1; INSERT INTO leaf_alloc VALUES (9, 'x', 1, ''));`

func TestImportFilesOfPostgres(t *testing.T) {
	t.Parallel()
	db := testcluster.Postgres(t)
	db.SQL(postgresShop)
	f := fileTarget{t, db}
	all := joined(printableTags, awkwardTags, binaryTags,
		map[string]int64{"orders_id_seq": 1042, "loaded_id_seq": 501, "billing.refund_no": 7000, `billing.Odd "name's_id_seq`: 101})
	for _, flags := range []string{"", "--inserts", "--column-inserts --on-conflict-do-nothing", "--rows-per-insert=2 --quote-all-identifiers", "--clean --create --disable-dollar-quoting"} {
		f.gives(all, "pg_dump "+flags, "shop")
	}
	f.agreesWithServer(all)
	f.gives(all, "pg_dumpall")
	f.gives(all, "pg_dump -d", "dbname=shop options='-c standard_conforming_strings=off -c bytea_output=escape'", "--inserts")
	f.try("pg_dump --schema=billing", []string{"shop"}, func(to importTarget, file string) {
		to.mustImport(file).warnsOf()
	})
	f.isRefused("both schema and data", "pg_dump --schema-only", "shop")
	f.isRefused("--ignore @schema", "pg_dump --data-only", "shop")
	f.isRefused("--ignore leaf_alloc", "pg_dump --exclude-table-data=leaf_alloc", "shop")
	f.isRefused("pg_restore", "pg_dump --format=tar", "shop")
	f.try("pg_dump --format=custom", []string{"shop"}, func(to importTarget, file string) {
		to.refuses("pg_restore -f - FILE", file)
		sql, err := exec.CommandContext(to.t.Context(), "pg_restore", "-f", "-", file).Output()
		must(to.t, err)
		to.mustImport(saved(to.t, string(sql)))
		to.hasOnly(all)
	})

	const psql, query = "psql -X ", "SELECT * FROM leaf_alloc WHERE id < 4"
	styles := []string{"--csv", "--html", "--csv -x", "-P linestyle=unicode -P border=2 -P unicode_border_linestyle=double -P unicode_header_linestyle=double",
		"-P footer=off -P title=Counters", "-P format=wrapped -P columns=60", "-P format=wrapped -P columns=40 -x", "-P numericlocale"}
	for border := range 3 {
		for _, more := range []string{"", "-x", "-P linestyle=unicode", "-x -P linestyle=unicode"} {
			styles = append(styles, fmt.Sprintf("-P border=%d %s", border, more))
		}
	}
	for _, style := range styles {
		f.gives(printableTags, psql+style, "shop", "-c", query)
		if !strings.Contains(style, "wrapped") {
			f.isRefused("line break", psql+style, "shop", "-c", `SELECT E'a\nb' AS key, 5 AS value`)
		}
	}
	for _, style := range []string{"-A", "-A -x", "-A -F ,"} {
		f.gives(printableTags, psql+style, "shop", "-c", "SELECT id, biz_tag, max_id FROM leaf_alloc WHERE id < 4")
	}
	f.gives(binaryTags, psql, "shop", "-c", "TABLE binary_tags")
	f.gives(joined(printableTags, awkwardTags), psql+"-At", "shop", "-c", "SELECT json_agg(l) FROM leaf_alloc l")
	for _, format := range []string{"latex", "latex-longtable", "troff-ms", "asciidoc"} {
		f.isRefused("psql --csv", psql+"-P format="+format, "shop", "-c", query)
	}
}

func TestImportFilesOfSQLite(t *testing.T) {
	t.Parallel()
	dump := output(t, exec.Command(testcluster.Tool(t, "sqlite3"), ":memory:", `
		CREATE TABLE Note (id INTEGER PRIMARY KEY AUTOINCREMENT, body TEXT, size AS (length(body)));
		INSERT INTO Note VALUES (1, 'a;' || char(10) || 'b\'), (41, x'00'); DELETE FROM Note WHERE id = 41;
		CREATE TABLE "odd name" ([no] integer primary key, n); INSERT INTO "odd name" VALUES (5000000000, 1.5e300);
		CREATE TABLE tag (name TEXT PRIMARY KEY) WITHOUT ROWID; CREATE INDEX by_body ON Note (body); CREATE VIEW notes AS SELECT * FROM Note;
		CREATE TRIGGER t AFTER INSERT ON tag BEGIN SELECT CASE WHEN 1 THEN 2 END; INSERT INTO Note VALUES (900, ''); END; ANALYZE;`, ".dump"), "")
	to := newImportTarget(t)
	to.mustImport(saved(t, dump)).warnsOf()
	to.hasOnly(map[string]int64{"Note": 42, "odd name": 5000000001})
}

func TestImportFilesOfRedis(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	addr, _ := testcluster.Redis(t, testcluster.Tool(t, "redis-server"), "--dir", dir, "--appendonly", "yes")
	host, port, _ := strings.Cut(addr, ":")
	cli := func(args ...string) string {
		out, err := exec.CommandContext(t.Context(), testcluster.Tool(t, "redis-cli"), slices.Concat([]string{"-h", host, "-p", port}, args)...).Output()
		must(t, err)
		return string(out)
	}
	cli("SET", "订单", "1041")
	cli("SAVE")
	to := newImportTarget(t)
	to.refuses("(RDB)", filepath.Join(dir, "dump.rdb"))
	to.refuses("--appendonly yes", filepath.Join(dir, "appendonlydir/appendonly.aof.1.incr.aof"))
	to.mustImport(saved(t, "key,value\n"+cli("--csv", "EVAL", "return {KEYS[1], redis.call('GET', KEYS[1])}", "1", "订单")))
	to.hasOnly(map[string]int64{"订单": 1042})
}
