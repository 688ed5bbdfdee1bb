//go:build clients

package clients

import (
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

func TestImportFromMariaDB(t *testing.T) {
	t.Parallel()
	db := testcluster.MariaDB(t, "--character-set-server=latin1", "--skip-character-set-client-handshake")
	testImportFromMySQLFamily(t, db)

	t.Run("sequences", func(t *testing.T) {
		emptyShop(db, `CREATE SEQUENCE fresh START WITH 7000; CREATE SEQUENCE plain NOCACHE; CREATE SEQUENCE cached CACHE 100;
			CREATE SEQUENCE odd INCREMENT BY 2 NOCACHE; CREATE SEQUENCE down INCREMENT BY -1;
			CREATE SEQUENCE wheel MAXVALUE 9 CYCLE NOCACHE; CREATE SEQUENCE turned MAXVALUE 2 CYCLE NOCACHE;
			DO NEXTVAL(plain), NEXTVAL(cached), NEXTVAL(odd), NEXTVAL(wheel), NEXTVAL(turned), NEXTVAL(turned), NEXTVAL(turned)`)
		to := newImportTarget(t)
		to.refuses("READ ONLY", db.URL, "--query", "SELECT 'plain', NEXTVAL(plain)")
		to.refuses("--ignore down", db.URL)
		to.mustImport(db.URL, "--ignore", "down").warnsOf(`"cached" has a CACHE`, `"wheel" may cycle`, `"turned" has cycled`)
		to.hasOnly(map[string]int64{"fresh": 7000, "plain": 2, "cached": 101, "odd": 3, "wheel": 2, "turned": 3})
		if next := to.Client().Incr(t.Context(), "odd").Val(); next != 5 {
			t.Fatalf("after 3, odd gives %d", next)
		}
	})

	t.Run("a named connection", func(t *testing.T) {
		emptyShop(db, "CREATE TABLE bill (id SERIAL); CHANGE MASTER 'east' TO MASTER_HOST = '127.0.0.1', MASTER_PORT = "+portOf(testcluster.FreeAddr(t)))
		newImportTarget(t).refuses("--ignore @replica", db.URL)
	})

	t.Run("an engine that is not loaded", func(t *testing.T) {
		emptyShop(db, "RESET REPLICA 'east' ALL; CREATE TABLE bill (id SERIAL) ENGINE MyISAM; CREATE TABLE dark (id SERIAL) ENGINE InnoDB; FLUSH TABLES")
		db.Restart("--skip-innodb", "--default-storage-engine=MyISAM")
		newImportTarget(t).refuses("--ignore dark", db.URL)
	})
}

func TestImportFromMySQL(t *testing.T) {
	t.Parallel()
	authority := testcluster.NewAuthority(t)
	cert := authority.Issue()
	db := testcluster.MySQL(t, installed("mysql/bin"), "--ssl-cert="+cert.CertFile, "--ssl-key="+cert.KeyFile, "--performance-schema=ON")
	testImportFromMySQLFamily(t, db)

	t.Run("cached statistics", func(t *testing.T) {
		const shown = "SELECT auto_increment FROM information_schema.tables WHERE table_name = 'bill';"
		emptyShop(db, "CREATE TABLE bill (id SERIAL); INSERT INTO bill VALUES (5);"+shown+"INSERT INTO bill VALUES (1041); DELETE FROM bill")
		if stale := db.SQL(shown); stale != "6" {
			t.Fatalf("the server shows %s, so nothing is cached", stale)
		}
		to := newImportTarget(t)
		to.refuses("certificate", db.URL+"?ssl-mode=VERIFY_IDENTITY")
		to.mustImport(db.URL + "?ssl-mode=REQUIRED").warnsOf()
		to.hasOnly(map[string]int64{"bill": 1042})
	})

	t.Run("deleted rows and a restart", func(t *testing.T) {
		emptyShop(db, "CREATE TABLE bill (id SERIAL); INSERT INTO bill VALUES (), (), (), (), (); DELETE FROM bill")
		db.Restart()
		to := newImportTarget(t)
		to.mustImport(db.URL)
		to.hasOnly(map[string]int64{"bill": 6})
	})

	t.Run("an invisible primary key", func(t *testing.T) {
		emptyShop(db, "SET sql_generate_invisible_primary_key = ON; CREATE TABLE book_seq (next_val BIGINT); INSERT INTO book_seq VALUES (500051); CREATE TABLE plain (n INT)")
		f, next := fileTarget{t, db}, map[string]int64{"book_seq": 500052}
		f.agreesWithServer(next)
		f.gives(next, "mysqldump", "shop")
	})

	t.Run("a session from before the residues", func(t *testing.T) {
		emptyShop(db, "CREATE TABLE bill (id SERIAL)")
		old := session(t, db)
		db.SQL("SET GLOBAL auto_increment_increment = 2")
		defer db.SQL("SET GLOBAL auto_increment_increment = 1")
		to := newImportTarget(t)
		must(t, to.Client().Do(t.Context(), "SEQ.RULE", "SET", "bill", "INCREMENT", 2).Err())
		to.refuses("--ignore @sessions", db.URL)
		_, err := old.ExecContext(t.Context(), "SET SESSION auto_increment_increment = 2")
		must(t, err)
		to.mustImport(db.URL)
	})

	t.Run("a partial revoke", func(t *testing.T) {
		emptyShop(db, `CREATE TABLE bill (id SERIAL); CREATE DATABASE hidden; CREATE TABLE hidden.bill (id SERIAL); SET GLOBAL partial_revokes = ON;
			CREATE USER most; GRANT SELECT ON *.* TO most; REVOKE SELECT ON hidden.* FROM most`)
		newImportTarget(t).refuses(`hide the database "hidden"`, "mysql://most@"+db.Addr)
	})
}

func emptyShop(db *testcluster.Database, then string) {
	db.SQL("DROP DATABASE shop; CREATE DATABASE shop CHARACTER SET utf8mb4; USE shop; " + then)
}

func testImportFromMySQLFamily(t *testing.T, db *testcluster.Database) {
	reader := "mysql://reader:s3cret%2F@" + db.Addr + "/shop"
	db.SQL("CREATE USER reader IDENTIFIED BY 's3cret/'")

	t.Run("auto-increments", func(t *testing.T) {
		emptyShop(db, "SET NAMES utf8mb4; CREATE TABLE fresh (id SERIAL); CREATE TABLE late (id SERIAL) AUTO_INCREMENT 7000; CREATE TABLE plain (id INT);"+
			"CREATE TABLE `订单 ``;` (id SERIAL); INSERT INTO `订单 ``;` VALUES (9007199254740993); CREATE VIEW view AS SELECT * FROM late;"+
			"CREATE TABLE undone (id SERIAL); BEGIN; INSERT INTO undone VALUES (), (); ROLLBACK;"+
			"CREATE TABLE grouped (shop INT, id INT AUTO_INCREMENT, PRIMARY KEY (shop, id)) ENGINE MyISAM; INSERT INTO grouped VALUES (1, 40), (2, 3);"+
			"CREATE TABLE spent (id TINYINT AUTO_INCREMENT PRIMARY KEY); INSERT INTO spent VALUES (127)")
		to := newImportTarget(t)
		to.mustImport(db.URL, "--ignore", "spent")
		to.hasOnly(map[string]int64{"fresh": 1, "late": 7000, "订单 `;": 9007199254740994, "undone": 3, "grouped": 41})
		to.mustImport(db.URL, "--match", "spent")
		if id, err := to.Client().Incr(t.Context(), "spent").Result(); err == nil {
			t.Errorf("a TINYINT gets %d", id)
		}

		to = newImportTarget(t)
		to.mustImport("jdbc:mariadb://"+db.Addr+"?user=root&characterEncoding=latin1", "--match", "shop.l*", "--prefix", "eu:").warnsOf()
		to.hasOnly(map[string]int64{"eu:shop.late": 7000})

		db.SQL("CREATE TABLE huge (id SERIAL); INSERT INTO huge VALUES (9223372036854775808)")
		newImportTarget(t).refuses("does not fit", db.URL)
	})

	t.Run("keys", func(t *testing.T) {
		emptyShop(db, `SET NAMES utf8mb4; CREATE TABLE bill (id SERIAL) AUTO_INCREMENT 50; CREATE TABLE Trip (id SERIAL);
			CREATE TABLE leaf_alloc (biz_tag VARCHAR(9) CHARACTER SET latin1, max_id BIGINT);
			INSERT INTO leaf_alloc VALUES ('bill', 7), ('trip', 8), ('café', 9);
			CREATE TABLE segments (BIZ_TYPE VARCHAR(9), MAX_ID DECIMAL(20, 3)); INSERT INTO segments VALUES ('🧾', 10), ('🧾', 5);
			CREATE VIEW doubled AS SELECT biz_tag, 2 * max_id AS max_id FROM leaf_alloc;
			CREATE TABLE sessions (token TEXT, biz_type TEXT); INSERT INTO sessions VALUES ('s3cret', 'bill')`)
		to := newImportTarget(t)
		to.mustImport(db.URL).warnsOf(`"bill" comes from both the table "bill" and the table "leaf_alloc"`, `"trip" and "Trip" differ only in case`)
		to.hasOnly(map[string]int64{"bill": 50, "Trip": 1, "trip": 9, "café": 10, "🧾": 11})
		if tokens := to.Client().Do(t.Context(), "SEQ.TOKEN", "LIST").String(); !strings.HasSuffix(tokens, "[]") {
			t.Fatalf("another table's tokens have become passwords: %s", tokens)
		}
	})

	t.Run("query", func(t *testing.T) {
		emptyShop(db, "CREATE TABLE ids (step INT, name TEXT, last BIGINT); INSERT INTO ids VALUES (1, 'a', 41), (1, 'b', NULL)")
		to := newImportTarget(t)
		for query, cause := range map[string]string{
			"DELETE FROM ids": "READ ONLY", "DROP TABLE ids": "READ ONLY", "SELECT 'a', 1; DROP TABLE ids": "syntax",
			"SELECT * FROM ids": "--key-column", "SELECT 'a', 1e20": "lost digits", "SELECT NULL, 1": "is NULL",
			"SELECT name, last FROM ids LIMIT 0": "gives no counter",
		} {
			to.refuses(cause, db.URL, "--query", query)
		}
		db.SQL("SET GLOBAL sql_select_limit = 1")
		defer db.SQL("SET GLOBAL sql_select_limit = DEFAULT")
		columns := []string{db.URL, "--key-column", "NAME", "--value-column", "last"}
		to.refuses("--ignore b", append(columns, "--query", "SELECT * FROM ids")...)
		to.refuses("--key-column ids.name --value-column ids.last", db.URL)
		to.mustImport(append(columns, "--ignore", "b")...).warnsOf()
		to.hasOnly(map[string]int64{"a": 42})
	})

	t.Run("privileges", func(t *testing.T) {
		emptyShop(db, "CREATE TABLE seen (id SERIAL) AUTO_INCREMENT 42; CREATE TABLE hidden (id SERIAL); GRANT INSERT ON shop.seen TO reader")
		to := newImportTarget(t)
		to.refuses("Access denied", strings.Replace(reader, "%2F", "", 1))
		to.refuses("percent-encode", strings.Replace(reader, "%2F", "/", 1))
		to.refuses("SELECT ON shop.*", reader)
		to.mustImport(reader, "--ignore", "@privileges").warnsOf()
		to.hasOnly(map[string]int64{"seen": 42})

		db.SQL("GRANT SELECT ON shop.* TO reader")
		to.mustImport(reader).warnsOf()
		newImportTarget(t).refuses("SELECT ON *.*", strings.TrimSuffix(reader, "shop"))
		to.hasOnly(map[string]int64{"seen": 43, "hidden": 1})
	})

	t.Run("other servers", func(t *testing.T) {
		emptyShop(db, "CREATE TABLE bill (id SERIAL); GRANT SELECT ON shop.* TO reader")
		to := newImportTarget(t)
		db.SQL("SET GLOBAL read_only = ON, GLOBAL auto_increment_increment = 2")
		for _, url := range []string{reader, db.URL} {
			to.refuses("is read-only", url, "--ignore", "@servers")
			to.refuses("auto_increment_increment is 2", url, "--ignore", "@replica")
		}
		db.SQL("SET GLOBAL read_only = OFF, GLOBAL auto_increment_increment = 1")

		// It is never started.
		follow := "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = "
		if strings.Contains(db.SQL("SELECT VERSION()"), "MariaDB") {
			follow = "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = "
		}
		db.SQL(follow + portOf(testcluster.FreeAddr(t)))
		defer db.SQL("RESET REPLICA ALL")
		to.refuses("since it replicates", db.URL)
	})
}
