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
		to.mustImport(db.URL).warnsOf(`"cached" has a CACHE`, `skipped "down"`, `"wheel" may cycle`, `"turned" has cycled`)
		to.hasOnly(map[string]int64{"fresh": 7000, "plain": 2, "cached": 101, "odd": 3, "wheel": 2, "turned": 3})
		if next := to.Client().Incr(t.Context(), "odd").Val(); next != 5 {
			t.Fatalf("after 3, odd gives %d", next)
		}
	})
}

func TestImportFromMySQL(t *testing.T) {
	t.Parallel()
	authority := testcluster.NewAuthority(t)
	cert := authority.Issue()
	db := testcluster.MySQL(t, installed("mysql/bin"), "--ssl-cert="+cert.CertFile, "--ssl-key="+cert.KeyFile)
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
		to.mustImport(db.URL)
		to.hasOnly(map[string]int64{"fresh": 1, "late": 7000, "订单 `;": 9007199254740994, "undone": 3, "grouped": 41, "spent": 128})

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
		to.mustImport(db.URL).warnsOf(`"bill" comes from both the table "shop.bill" and the table "shop.leaf_alloc"`, `"trip" and "Trip" differ only in case`)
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
			"SELECT * FROM ids": "--key-column", "SELECT 'a', 1e20": "not a whole number", "SELECT NULL, 1": "empty or NULL",
			"SELECT name, last FROM ids LIMIT 0": "gives no counter",
		} {
			to.refuses(cause, db.URL, "--query", query)
		}
		db.SQL("SET GLOBAL sql_select_limit = 1")
		defer db.SQL("SET GLOBAL sql_select_limit = DEFAULT")
		to.mustImport(db.URL, "--query", "SELECT * FROM ids", "--key-column", "NAME", "--value-column", "last").warnsOf(`skipped "b"`)
		to.hasOnly(map[string]int64{"a": 42})
	})

	t.Run("privileges", func(t *testing.T) {
		emptyShop(db, "CREATE TABLE seen (id SERIAL) AUTO_INCREMENT 42; CREATE TABLE hidden (id SERIAL); GRANT INSERT ON shop.seen TO reader")
		to := newImportTarget(t)
		to.refuses("Access denied", strings.Replace(reader, "%2F", "", 1))
		to.refuses("percent-encode", strings.Replace(reader, "%2F", "/", 1))
		to.mustImport(reader).warnsOf("SELECT ON shop.*")
		to.hasOnly(map[string]int64{"seen": 42})

		db.SQL("GRANT SELECT ON shop.* TO reader")
		to.mustImport(reader).warnsOf()
		to.mustImport(strings.TrimSuffix(reader, "shop"), "--dry-run").warnsOf("SELECT ON *.*")
		to.hasOnly(map[string]int64{"seen": 43, "hidden": 1})
	})

	t.Run("other servers", func(t *testing.T) {
		emptyShop(db, "CREATE TABLE bill (id SERIAL); GRANT SELECT ON shop.* TO reader")
		to := newImportTarget(t)
		db.SQL("SET GLOBAL read_only = ON, GLOBAL auto_increment_increment = 2")
		to.mustImport(reader).warnsOf("may be a replica", "auto_increment_increment is 2")
		to.mustImport(db.URL).warnsOf("auto_increment_increment is 2")
		db.SQL("SET GLOBAL read_only = OFF, GLOBAL auto_increment_increment = 1")

		// It is never started.
		follow := "CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = "
		if strings.Contains(db.SQL("SELECT VERSION()"), "MariaDB") {
			follow = "CHANGE MASTER TO MASTER_HOST = '127.0.0.1', MASTER_PORT = "
		}
		db.SQL(follow + portOf(testcluster.FreeAddr(t)))
		defer db.SQL("RESET REPLICA ALL")
		to.mustImport(db.URL).warnsOf("this is a replica")
	})
}
