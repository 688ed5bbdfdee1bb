//go:build clients

package clients

import (
	"fmt"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

var guideBlock = regexp.MustCompile("(?s)```(sh|sql)\n(.*?)```")

// guide returns the code of each section of the pages on imports, by language.
func guide(t *testing.T) map[string]map[string]string {
	pages := readPage(t, "guides/move-in.md") + readPage(t, "reference/import.md")
	sections := map[string]map[string]string{}
	for _, section := range strings.Split(pages, "\n## ") {
		title, _, _ := strings.Cut(section, "\n")
		for _, match := range guideBlock.FindAllStringSubmatch(section, -1) {
			if sections[title] == nil {
				sections[title] = map[string]string{}
			}
			sections[title][match[1]] += match[2]
		}
	}
	return sections
}

// follow runs a section's commands after the page's first step, with its hosts replaced by addresses.
func follow(t *testing.T, section string, hosts map[string]string) importTarget {
	t.Helper()
	to := newImportTarget(t)
	must(t, to.Client().Do(t.Context(), "SEQ.RULE", "SET", "*", "CREATE", "strict").Err())
	to.follow(guide(t)[section]["sh"], hosts)
	return to
}

func (to importTarget) follow(code string, hosts map[string]string) {
	t, aimed := to.t, 0
	t.Helper()
	for host, addr := range hosts {
		aimed += strings.Count(code, "@"+host+"/")
		code = strings.ReplaceAll(code, "@"+host+"/", "@"+addr+"/")
	}
	if aimed == 0 || aimed != strings.Count(code, "://") {
		t.Fatalf("the guide has other hosts than %v:\n%s", hosts, code)
	}
	host, port, _ := strings.Cut(to.Addr, ":")
	prelude := fmt.Sprintf("export MYSQL_PWD=password PGPASSWORD=password\nincrd() { %q \"$@\" --addr %s; }\nredis-cli() { command redis-cli -e -h %s -p %s \"$@\"; }\n",
		testcluster.Incrd(t), to.Addr, host, port)
	t.Log(output(t, exec.Command("bash", "-ec", prelude+code), ""))
}

func TestEverySectionOfTheGuideIsFollowed(t *testing.T) {
	want := []string{"Any other table", "At a site", "Hibernate", "Leaf", "MySQL", "PostgreSQL", "Redis", "Shards without a pause", "Tinyid", "idgo"}
	if got := slices.Sorted(maps.Keys(guide(t))); !slices.Equal(got, want) {
		t.Fatalf("the page has commands for %q, and the tests follow %q", got, want)
	}
}

func TestGuideForRedis(t *testing.T) {
	addr, _ := testcluster.Redis(t, "redis-server", "--requirepass", "password")
	source := redis.NewClient(&redis.Options{Addr: addr, Password: "password"})
	t.Cleanup(func() { _ = source.Close() })
	must(t, source.MSet(t.Context(), "order:id", 1041, "visits", 7).Err())
	follow(t, "Redis", map[string]string{"old-redis:6379": addr}).hasOnly(map[string]int64{"order:id": 1042})
}

func TestGuideForMySQL(t *testing.T) {
	t.Parallel()
	db, second := testcluster.MariaDB(t), testcluster.MariaDB(t)
	hosts := map[string]string{"db:3306": db.Addr, "db-2:3306": second.Addr}
	create := func(db *testcluster.Database, name, tables string) {
		db.SQL(fmt.Sprintf("CREATE DATABASE %s; GRANT SELECT ON %[1]s.* TO reader; USE %[1]s; %s", name, tables))
	}
	db.SQL(guide(t)["MySQL"]["sql"])
	second.SQL(guide(t)["MySQL"]["sql"])

	t.Run("MySQL", func(t *testing.T) {
		db.SQL("CREATE TABLE bill (id SERIAL); INSERT INTO bill VALUES (1040), (1041); DELETE FROM bill WHERE id = 1041")
		follow(t, "MySQL", hosts).hasOnly(map[string]int64{"bill": 1042})
		if next := db.SQL("INSERT INTO bill VALUES (); SELECT LAST_INSERT_ID(); DROP TABLE bill"); next != "1042" {
			t.Fatalf("the next insert gets %s", next)
		}
	})
	t.Run("Hibernate", func(t *testing.T) {
		db.SQL(`CREATE TABLE hibernate_sequences (sequence_name VARCHAR(255) PRIMARY KEY, next_val BIGINT);
			INSERT INTO hibernate_sequences VALUES ('parcel', 700001);
			CREATE TABLE hibernate_sequence (next_val BIGINT); INSERT INTO hibernate_sequence VALUES (51), (1);
			CREATE SEQUENCE book_seq START WITH 1 INCREMENT BY 50 NOCACHE; DO NEXTVAL(book_seq)`)
		follow(t, "Hibernate", hosts).hasOnly(map[string]int64{"parcel": 700002, "hibernate_sequence": 52, "book_seq": 51})
		db.SQL("CREATE TABLE hibernate_unique_key (next_hi INT); INSERT INTO hibernate_unique_key VALUES (3)")
		newImportTarget(t).refuses("hi/lo", db.URL)
	})
	t.Run("idgo", func(t *testing.T) {
		create(db, "idgo", `CREATE TABLE __idgo__ (k VARCHAR(255) PRIMARY KEY); INSERT INTO __idgo__ VALUES ('photo');
			CREATE TABLE photo (id BIGINT UNSIGNED AUTO_INCREMENT PRIMARY KEY) ENGINE InnoDB;
			INSERT INTO photo VALUES (100); UPDATE photo SET id = id + 500`)
		follow(t, "idgo", hosts).hasOnly(map[string]int64{"photo": 2601})
	})
	t.Run("Leaf", func(t *testing.T) {
		create(db, "leaf", `CREATE TABLE leaf_alloc (biz_tag VARCHAR(128) PRIMARY KEY, max_id BIGINT, step INT, description TEXT);
			INSERT INTO leaf_alloc VALUES ('order', 4002001, 2000, NULL), ('user', 91001, 1000, 'people')`)
		follow(t, "Leaf", hosts).hasOnly(map[string]int64{"order": 4002002, "user": 91002})
	})
	t.Run("Tinyid", func(t *testing.T) {
		const tables = `CREATE TABLE tiny_id_info (id SERIAL, biz_type VARCHAR(63), max_id BIGINT, step INT, delta INT, remainder INT);
			CREATE TABLE tiny_id_token (id SERIAL, token VARCHAR(255), biz_type VARCHAR(63));
			INSERT INTO tiny_id_token VALUES (1, 's3cret', 'trip');
			INSERT INTO tiny_id_info VALUES `
		create(db, "tinyid", tables+"(1, 'trip', 700001, 1000, 1, 0), (2, 'coupon', 300001, 1000, 2, 1)")
		create(second, "tinyid", tables+"(1, 'trip', 800001, 1000, 1, 0), (2, 'coupon', 200000, 1000, 2, 0)")
		to := follow(t, "Tinyid", hosts)
		to.hasOnly(map[string]int64{"trip": 800002, "coupon": 300003})
		to.mustImport("mysql://root@"+db.Addr+"/tinyid", "--dry-run").warnsOf()

		to.Password = "s3cret"
		caller := to.Client()
		if trip, coupon := caller.Incr(t.Context(), "trip"), caller.Incr(t.Context(), "coupon"); trip.Err() != nil || !redis.HasErrorPrefix(coupon.Err(), "NOPERM") {
			t.Fatalf("the token gets %v and %v", trip, coupon)
		}
	})
}

func TestGuideForPostgreSQL(t *testing.T) {
	t.Parallel()
	db := testcluster.Postgres(t)
	hosts := map[string]string{"db:5432": db.Addr}
	db.SQL(guide(t)["PostgreSQL"]["sql"])
	db.SQL(`CREATE TABLE orders (id bigserial PRIMARY KEY); INSERT INTO orders SELECT FROM generate_series(1, 1041);
		CREATE SCHEMA billing; CREATE SEQUENCE billing.refund_no START 7000;
		CREATE TABLE invoices (branch text, number int); INSERT INTO invoices VALUES ('east', 41), ('east', 40), ('west', 7)`)
	follow(t, "PostgreSQL", hosts).hasOnly(map[string]int64{"orders_id_seq": 1042, "billing.refund_no": 7000})
	follow(t, "Any other table", hosts).hasOnly(map[string]int64{"invoice:east": 42, "invoice:west": 8})
}
