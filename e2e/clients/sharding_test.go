//go:build clients

package clients

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

// Each program takes a model and its usage from the page. It makes the table, runs the usage and prints any error. Then
// it changes the first order, which must keep its ID, and prints each row's ID and customer.
const (
	gormProgram = `package main

import ("context"; "fmt"; "os"; "time"; "github.com/redis/go-redis/v9"; "gorm.io/driver/postgres"; "gorm.io/gorm"; "gorm.io/gorm/logger")

%s
func use(ctx context.Context, db *gorm.DB) error {
%s}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	db, err := gorm.Open(postgres.Open(os.Args[1]), &gorm.Config{Logger: logger.Discard})
	must(err)
	must(db.AutoMigrate(&Order{}))
	if err := use(context.Background(), db); err != nil {
		fmt.Println(err)
	}
	var orders []Order
	must(db.Order("id").Limit(1).Find(&orders).Error)
	for _, o := range orders {
		o.Customer += 256
		must(db.Save(&o).Error)
	}
	must(db.Order("id").Find(&orders).Error)
	for _, o := range orders {
		fmt.Println(o.ID, o.Customer)
	}
}
`
	djangoProgram = `import django
from django.conf import settings
settings.configure(INSTALLED_APPS=["__main__"], DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}})
__file__ = "models.py"
django.setup()
%s
with django.db.connection.schema_editor() as editor:
    editor.create_model(Order)
try:
    exec(%q)
except redis.ResponseError as error:
    print(error)
for order in Order.objects.order_by("id")[:1]:
    order.customer += 256
    order.save()
for order in Order.objects.order_by("id"):
    print(order.id, order.customer)
`
	sqlAlchemyProgram = `from sqlalchemy import create_engine, exc, orm
class Base(orm.DeclarativeBase): pass
%s
engine = create_engine("sqlite://")
Base.metadata.create_all(engine)
session = orm.Session(engine)
try:
    exec(%q)
except (redis.ResponseError, exc.StatementError) as error:
    print(getattr(error, "orig", error))
    session.rollback()
for order in session.query(Order).order_by(Order.id).limit(1):
    order.customer += 256
session.commit()
for order in session.query(Order).order_by(Order.id):
    print(order.id, order.customer)
`
)

func TestORMsTakeTheirKeysFromIncrd(t *testing.T) {
	blocks := sectionBlocks(readPage(t, "examples/orms.md"))
	for section, want := range map[string]int{"GORM": 2, "Python": 1, "Django": 2, "SQLAlchemy": 2} {
		if len(blocks[section]) != want {
			t.Fatalf("the section %s has %d blocks of code; the test runs %d", section, len(blocks[section]), want)
		}
	}
	python := func(program, section string) string {
		return fmt.Sprintf(program, blocks["Python"][0]+blocks[section][0], blocks[section][1])
	}
	create := regexp.MustCompile(`SNOWFLAKE\.CREATE .*`).FindString(readPage(t, "guides/sharded-tables.md"))
	latest := installed("python/bin/python")
	for _, orm := range []struct {
		name, program string
		runtime       runtime
	}{
		{"GORM", fmt.Sprintf(gormProgram, blocks["GORM"][0], blocks["GORM"][1]), goIn("testdata/gorm")},
		{"Django@system", python(djangoProgram, "Django"), interpreter("/usr/bin/python3", "-c", "import django, redis")},
		{"Django@latest", python(djangoProgram, "Django"), interpreter(latest, "-c", "import django, redis")},
		{"SQLAlchemy", python(sqlAlchemyProgram, "SQLAlchemy"), interpreter(latest, "-c", "import sqlalchemy, redis")},
	} {
		t.Run(orm.name, func(t *testing.T) {
			t.Parallel()
			var arguments []string
			if orm.name == "GORM" {
				testcluster.Tool(t, testcluster.PostgresBin+"/postgres")
				arguments = []string{testcluster.Postgres(t).URL}
			}
			node := testcluster.Alone(t, testcluster.Options{Password: adminPassword})
			node.AwaitInfo("raft_format", fmt.Sprint(dataformat.Newest()))
			admin := resptest.Dial(t, node.Addr)
			admin.Expect(`AUTH "`+adminPassword+`"`, "+OK")
			if strings.Count(orm.program, "6379") != 1 {
				t.Fatalf("the example must name the port 6379 once:\n%s", orm.program)
			}
			program := orm.runtime(t, t.TempDir(), strings.Replace(orm.program, "6379", portOf(node.Addr), 1))
			run := func() string {
				return output(t, exec.Command(program.Path, slices.Concat(program.Args[1:], arguments)...), adminPassword)
			}

			// A refusal must reach the caller, and leave no row with a key from elsewhere.
			expectWords(t, run(), "REFUSED no generator is named orders; … SNOWFLAKE.CREATE")

			admin.Expect(create, "+OK")
			before := admin.Do("SNOWFLAKE", "orders", "SHARD", "0").Text
			rows := run()
			expectOrdersBetween(t, rows, before, admin.Do("SNOWFLAKE", "orders", "SHARD", "0").Text)
		})
	}
}

// expectOrdersBetween requires the page's four orders, each in its customer's shard and with an ID between two others.
func expectOrdersBetween(t *testing.T, rows, before, after string) {
	t.Helper()
	var last, end int64
	if _, err := fmt.Sscan(before+" "+after, &last, &end); err != nil {
		t.Fatalf("%q and %q are not IDs", before, after)
	}
	var customers []int64
	for row := range strings.Lines(rows) {
		var id, customer int64
		if _, err := fmt.Sscan(row, &id, &customer); err != nil || id <= last || id >= end || id%256 != customer%256 {
			t.Fatalf("between the IDs %s and %s, the table got:\n%s", before, after, rows)
		}
		last, customers = id, append(customers, customer)
	}
	if !slices.Equal(customers, []int64{1001 + 256, 1002, 1002, 1002}) {
		t.Fatalf("the table has:\n%s", rows)
	}
}
