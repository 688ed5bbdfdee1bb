package importer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/incrd/incrd/cmd/incrd/internal/importer/schema"
)

const (
	// anchor keeps a plan from being empty.
	anchor      = "CREATE TABLE z (id bigint AUTO_INCREMENT) ENGINE=InnoDB AUTO_INCREMENT=2;\n"
	serialTable = postgresStart + "CREATE TABLE t (id bigserial, n int);\n"
	sqliteStart = "PRAGMA foreign_keys=OFF;\n"
)

func byPgDump(body string) string {
	return "-- Dumped by pg_dump version 18.1\n" + postgresStart + body + "\n-- PostgreSQL database dump complete"
}

func TestEveryWayToFillAColumnIsFollowedOrDoubted(t *testing.T) {
	const bill = billTable + " AUTO_INCREMENT=5;\n"
	testReadings(t, Options{}, []reading{
		{"rows without IDs", sample(t, "rows-without-ids.sql"), "grade=102<2147483647", nil},
		{"NULL, 0 and DEFAULT", bill + "INSERT INTO bill VALUES (9, 1), (NULL, 1), (0, 1), (DEFAULT, 1), ();", "bill=13", nil},
		{"a stored 0", "SET sql_mode='NO_AUTO_VALUE_ON_ZERO';" + bill + "INSERT INTO bill VALUES (0, 1), (-3, 1);", "bill=4", nil},
		{"a column that comes later", "CREATE TABLE `t` (n int);\nINSERT INTO t VALUES (70), (80);\nALTER TABLE t ADD id bigint AUTO_INCREMENT PRIMARY KEY FIRST;", "t=2", nil},
		{"an update of another column", bill + "UPDATE bill b SET b.n = 900 WHERE id = 3;", "bill=4", nil},
		{"an update of the ID", anchor + bill + "UPDATE bill SET n = 1, id = id + 900;", "z=1", doubts("bill")},
		{"an upsert", anchor + bill + "INSERT INTO bill VALUES (1, 1) ON DUPLICATE KEY UPDATE id = 900;", "z=1", doubts("bill")},
		{"a query", anchor + bill + "INSERT INTO bill SELECT * FROM z;", "z=1", doubts("bill")},
		{"a sum", anchor + bill + "INSERT INTO bill VALUES (1 + 900, 1);", "z=1", doubts("bill")},
		{"a variable", anchor + bill + "INSERT INTO bill SET id = @next;", "z=1", doubts("bill")},
		{"hex", anchor + bill + "INSERT INTO bill VALUES (0xFF, 1);", "z=1", doubts("bill")},
		{"too many values", anchor + bill + "INSERT INTO bill VALUES (1, 2, 900);", "z=1", doubts("bill")},
		{"another spelling of the table", anchor + "INSERT INTO Z VALUES (900);", "z=1", doubts("Z")},
		{"a copy of a table", anchor + "CREATE TABLE y LIKE z;\nINSERT INTO y VALUES (900);", "z=1", doubts("y")},
		{"opaque statements", anchor + "CALL fill();\nLOAD DATA INFILE 'f' INTO TABLE z;\nRENAME TABLE z TO y;\nSELECT next_id('a');\nSET insert_id = 900;\nUPDATE z, y SET z.id = 9;",
			"z=1", doubts("@line2", "@line3", "@line4", "@line5", "@line6", "@line7")},
		{"Percona's settings", anchor + "/*!50717 SELECT IF(@a, 1, 2) INTO @s */;\n/*!50717 EXECUTE s */;", "z=1", nil},
		{"a view's stand-in", anchor + "/*!50001 CREATE TABLE `v` (biz_tag tinyint, max_id tinyint) ENGINE=MyISAM */;", "z=1", nil},
		{"an invisible key", mysqlStart + "CREATE TABLE s (my_row_id bigint unsigned AUTO_INCREMENT /*!80023 INVISIBLE */, next_val bigint) AUTO_INCREMENT=2;\n" +
			"INSERT INTO s (my_row_id, next_val) VALUES (1, 500051);", "s=500051", nil},
		{"types", "CREATE TABLE `a` (id tinyint(4) unsigned AUTO_INCREMENT) AUTO_INCREMENT=2;\nCREATE TABLE b (id mediumint AUTO_INCREMENT) AUTO_INCREMENT=2;", "a=1<255 b=1<8388607", nil},

		{"defaults", serialTable + "INSERT INTO t (n) VALUES (1), (2);\nINSERT INTO t DEFAULT VALUES;\n", "t_id_seq=3", nil},
		{"a call in a row", serialTable + "INSERT INTO t VALUES (1, nextval('s'));\nsource more.sql\nUPDATE t SET n = NEXT VALUE FOR s;", "t_id_seq=1",
			warns("highest row", "@line3", "@line4", "@line5")},
		{"capitals before the dialect shows", "CREATE TABLE Tags (n int);\nCREATE TABLE Users (UserID BIGSERIAL);\nINSERT INTO Tags VALUES (1);\nINSERT INTO Users DEFAULT VALUES;", "users_userid_seq=1", nil},
		{"MySQL's SERIAL before it", "CREATE TABLE t (id SERIAL);\nINSERT INTO t VALUES (3);\n" + anchor, "t=3 z=1", warns("highest row")},
		{"an extension's objects", byPgDump("CREATE TABLE t (n int);\nCOPY topology.layer (n) FROM stdin;\n1\n\\.\nSELECT setval('topology.s', 1, false);"), "topology.s=0", nil},
		{"a numeric column", postgresStart + "CREATE SEQUENCE s;\nCREATE TABLE t (id numeric(9,2) DEFAULT nextval('s'));\nCOPY t (id) FROM stdin;\n500.00\n\\.\nSELECT setval('s', 2);",
			"s=500", warns("behind its table")},
		{"a quoted nextval", postgresStart + `CREATE SEQUENCE s; CREATE TABLE t (id bigint DEFAULT "nextval"('"public"."s"'::"regclass")); INSERT INTO t VALUES (9); SELECT setval('s', 2);`,
			"s=9", warns("behind its table")},
		{"a copy from a web page", strings.ReplaceAll(serialTable+"INSERT INTO t VALUES (9, 1); SELECT setval('µ', 2);", " ", "\u00a0"), "t_id_seq=9 µ=2", warns("highest row")},
		{"an heir", serialTable + "CREATE TABLE u (m int) INHERITS (t);\nINSERT INTO u VALUES (900, 1, 2);\nSELECT setval('t_id_seq', 2);", "t_id_seq=900", warns("behind its table")},
		{"a partition", serialTable + "CREATE TABLE u PARTITION OF t DEFAULT;\nINSERT INTO u VALUES ('900'::bigint, 1);", "t_id_seq=900", warns("highest row")},
		{"a default that is more than the sequence", postgresStart + "CREATE SEQUENCE s;\nCREATE TABLE t (a bigint DEFAULT nextval('s') * 1000, b text DEFAULT nextval('s'));\n" +
			"INSERT INTO t VALUES (2000, 'x');\nSELECT setval('s', 2);", "s=2", nil},
		{"a START behind the rows of its name", "CREATE SEQUENCE t_seq START 5 INCREMENT 10;\nCREATE TABLE t (id int8);\nINSERT INTO t VALUES (38);", "t_seq=44/10+5", warns("highest row")},
		{"a sequence that nothing places", serialTable + "INSERT INTO t VALUES (1, 1);\nCREATE SEQUENCE s START 100;", "t_id_seq=1", warns("highest row", "--ignore s")},
		{"a sequence that pg_dump may not read", byPgDump("CREATE SEQUENCE s START WITH 1 NO MINVALUE;\nSELECT setval('s', 0, false);\n" +
			"CREATE SEQUENCE low START WITH 7 MINVALUE -9;\nSELECT setval('low', 0, false);\nCREATE SEQUENCE zero START WITH 0 MINVALUE 0;\nSELECT setval('zero', 0, false);"),
			"zero=-1", doubts("s", "low")},
		{"pg_dump without a setval", byPgDump("CREATE SEQUENCE s START WITH 5;\nSELECT setval('a', 1);\nCREATE SEQUENCE a;"), "a=1", doubts("s")},
		{"rows from elsewhere", serialTable + "COPY t FROM '/f';\n\\i more.sql\nDO $$ BEGIN PERFORM 1; END $$;", "", doubts("@line4", "@line5", "t_id_seq")},

		{"SQLite", sqliteStart + "CREATE TABLE IF NOT EXISTS [Big Note] (Id INTEGER, n, PRIMARY KEY (Id));\nINSERT INTO \"Big Note\" VALUES(7,'a\\');\n" +
			"CREATE TABLE pair (a INTEGER, b INTEGER, PRIMARY KEY (a, b));\nCREATE TABLE bare (id INTEGER PRIMARY KEY) WITHOUT ROWID;\n" +
			"CREATE TRIGGER t AFTER UPDATE ON pair BEGIN SELECT 1; INSERT INTO [Big Note] VALUES (900, 1); END;", "Big Note=7", nil},
	})
}

func TestTablesThatMayHoldCounters(t *testing.T) {
	table := func(name, columns, rows string) string {
		return anchor + fmt.Sprintf("CREATE TABLE %s (%s);\nINSERT INTO %[1]s VALUES %[3]s;", name, columns, rows)
	}
	testReadings(t, Options{}, []reading{
		{"by its name", sample(t, "counter-table-unnoticed.sql"), "stock_move=30",
			warns("read it with --key-column app_sequence.seq_name --value-column app_sequence.current_val; to go on without it: --ignore app_sequence.current_val")},
		{"one counter", sample(t, "keyless-counter.sql"), "", warns("read it with --value-column BATCH_JOB_SEQ.ID;")},
		{"by a column", table("tenants", "id int, code text, lastInvoiceNo int", "(1, 'a', 5)"), "z=1", doubts("tenants.lastInvoiceNo")},
		{"by two", table("company", "name text, next_invoice_no int, lastNo text", "('a', 5, '6')"), "z=1", doubts("company.next_invoice_no", "company.lastNo")},
		{"not by its limits", table("sys_sequence", "name text, min_value int, max_value int, n int", "('a', 1, 99, 5)"), "z=1", doubts("sys_sequence.n")},
		{"with only an ID", table("SEQUENCE_VALUE_ITEM", "SEQ_NAME text, SEQ_ID decimal(20,0), STAMP datetime", "('a', 5, NULL)"), "z=1", doubts("SEQUENCE_VALUE_ITEM.SEQ_ID")},
		{"attributes", table("wp_usermeta", "umeta_id int, user_id int, meta_key text, meta_value text", "(1, 1, 'last_post_id', '5')"), "z=1", nil},
		{"Tinyid's columns in another table", table("task", "id bigint AUTO_INCREMENT, biz_type text, max_id int", "(9, 'a', 5)"), "a=5 z=1 task=9", warns("highest row")},
		{"names and numbers", table("kv", "name text, value text", "('a', '5'), ('b', '6')"), "z=1", doubts("kv.value")},
		{"a setting", table("options", "option_name text, option_value text", "('title', 'x'), ('page_size', '5'), ('next_order_id', '41')"),
			"z=1", doubts("options.next_order_id")},
		{"an empty one", anchor + "CREATE TABLE counters (name text, n int);\nLOCK TABLES counters WRITE;", "z=1", nil},
		{"one without its data", anchor + "CREATE TABLE leaf_alloc (biz_tag text, max_id int);", "z=1", doubts("leaf_alloc")},
		{"a ticket table", "CREATE TABLE `sequence` (id bigint);\nINSERT INTO sequence VALUES (7);\nALTER TABLE sequence MODIFY id bigint AUTO_INCREMENT, AUTO_INCREMENT=8;", "sequence=7", nil},
	})
	testReadings(t, Options{Ignore: []string{"tenants.last*", "z"}}, []reading{{
		"a column is ignored apart from its table", table("tenants", "id bigint AUTO_INCREMENT, last_no int", "(3, 5)"), "tenants=3", warns("highest row"),
	}})
	testReadings(t, Options{KeyColumns: []string{"seq_name"}, ValueColumns: []string{"current_val"}}, []reading{
		{"the flags that a doubt names", sample(t, "counter-table-unnoticed.sql"), "slip_no=540 stock_move=30", nil},
	})
	testReadings(t, Options{KeyColumns: []string{"name"}, ValueColumns: []string{"current_value"}}, []reading{
		{"the start of a block", sample(t, "block-start.sql"), "WAYBILL=300499", warns("whole block")},
	})
	testReadings(t, Options{KeyColumns: []string{"a_seq.name"}, ValueColumns: []string{"a_seq.value", "b.next_no"}}, []reading{{
		"flags for each table", table("a_seq", "name text, value int", "('a', 5)") + table("dict", "name text, value text", "('x', 'y')") + table("b", "next_no int, next_id int", "(7, 8)"),
		"a=5 z=1 b=7", doubts("b.next_id"),
	}})
	testReadings(t, Options{ValueColumns: []string{"ID"}}, []reading{
		{"a table that is one counter", sample(t, "keyless-counter.sql"), "BATCH_JOB_SEQ=274", nil},
		{"and no other", sample(t, "keyless-counter.sql") + table("order_counter", "id int, last_no int", "(1, 7000)"), "z=1 BATCH_JOB_SEQ=274", doubts("order_counter.last_no")},
		{"but not with two rows", sample(t, "keyless-counter.sql") + "INSERT INTO BATCH_JOB_SEQ VALUES (9, '1');", "", doubts("BATCH_JOB_SEQ.ID")},
	})
}

func TestAnOrdinaryDumpIsQuiet(t *testing.T) {
	columns := []string{
		"user_id int, title varchar(80), seq int, sort_order int", "last_post_id int, last_login datetime, max_count int, max_value int",
		"name text, price decimal(9,2), current_value decimal(9,2), last_name text", "next_run_at int, current_page int, current_phone_number text, version int",
		"name text, description text, value decimal(9,2), sequence int",
	}
	names := strings.Fields("users orders order_items tickets sessions posts segments invoices numbers countries subsequent allocations keys tags events jobs files roles notes plans")
	var dump strings.Builder
	for i := range 100 {
		fmt.Fprintf(&dump, "CREATE TABLE `%[1]s_%[2]d` (id bigint AUTO_INCREMENT, %[3]s) ENGINE=InnoDB AUTO_INCREMENT=8;\nINSERT INTO `%[1]s_%[2]d` VALUES (7, 1, 2, 3, 4);\n",
			names[i/len(columns)], i, columns[i%len(columns)])
	}
	p, err := planOfFile(strings.NewReader(dump.String()), Options{})
	if err := cmp.Or(err, p.accounted()); err != nil || len(p.counters) != 100 || p.warnings.lines != nil {
		t.Fatalf("%d counters, with %v, the doubts %q and the warnings %q", len(p.counters), err, p.doubts.lines, p.warnings.lines)
	}
}

func TestSequencesInTables(t *testing.T) {
	const view = "schemaname,sequencename,increment_by,cache_size,last_value\npublic,a,50,1,101\nbilling,b,1,1,7\npublic,down,-1,1,-5\npublic,fresh,1,1,\n"
	testReadings(t, Options{}, []reading{
		{"pg_sequences", view, "a=150/50+1 billing.b=7", doubts("down", "fresh")},
		{"Leaf's step", "biz_tag,max_id,step\na,5,1000\n", "a=5", nil},
		{"the query for SQL Server", "\ufeffkey,value,increment_by\r\nCrane,41,1\r\n", "Crane=41", nil},
		{"the query for Oracle", "\"key\",\"value\",\"INCREMENT_BY\"\n\"S\",\"41\",20\n", "S=60/20+1", nil},
	})
	testReadings(t, Options{KeyColumns: []string{"sequencename"}, ValueColumns: []string{"last_value"}, Match: "?"}, []reading{{"with flags", view, "a=150/50+1 b=7", nil}})
	testReadings(t, Options{KeyColumns: []string{"_id"}, ValueColumns: []string{"seq"}}, []reading{{"MongoDB", sample(t, "typed-json.json"), "booking=9007199254740993 guest=12", nil}})
	testRefusals(t, Options{}, []refusal{
		{"SQL Server", sample(t, "sql-server.sql"), "SQL Server", "FROM sys.identity_columns"},
		{"SQL Server's rows", "INSERT [dbo].[Crane] ([CraneId]) VALUES (41)\n", "SQL Server", "FROM sys.identity_columns"},
		{"Oracle", "CREATE SEQUENCE \"HR\".\"S\" MINVALUE 1 MAXVALUE 9999999999999999999999999999 START WITH 41 CACHE 20 NOORDER NOCYCLE ;\n", "Oracle", "FROM user_sequences"},
	})
}

func TestACommonKindOfDoubtHidesNoOther(t *testing.T) {
	p := newPlan(Options{})
	for i := range 1000 {
		p.doubt(fmt.Sprint("key", i), "is common")
		p.warnf("%d is common", i)
	}
	p.doubt("it's a\xff*", "is rare")
	p.warnf("this is rare")
	for _, lines := range [][]string{p.doubts.all(), p.warnings.all()} {
		if len(lines) != maxOfAKind+2 || !strings.Contains(lines[maxOfAKind], "is rare") || !strings.Contains(lines[maxOfAKind+1], "980 more") {
			t.Errorf("got %q", lines)
		}
	}
	if rare := p.doubts.lines[maxOfAKind]; !strings.HasSuffix(rare, "--ignore 'it*s a*'") {
		t.Errorf("the advice is %s", rare)
	}
}

func TestAnAutoIncrementIsKeptApartOnlyByResidues(t *testing.T) {
	for _, c := range []struct {
		name    string
		ours    stride
		servers []stride
		margin  int64
		doubts  []string
	}{
		{"a plain server", stride{1, 0}, []stride{{1, 0}}, 0, nil},
		{"a margin", stride{1, 0}, []stride{{1, 0}}, 9, doubts("@margin")},
		{"three shards", stride{4, 0}, []stride{{4, 1}, {4, 2}, {4, 3}}, 9, nil},
		{"two ticket servers", stride{1, 0}, []stride{{2, 0}, {2, 1}}, 0, nil},
		{"a shard is missing", stride{4, 0}, []stride{{4, 1}, {4, 2}}, 0, doubts("@servers")},
		{"a shard was forgotten", stride{4, 0}, []stride{{4, 1}, {4, 2}, {4, 3}, {1, 0}}, 0, doubts("@residues")},
		{"a shard has incrd's", stride{4, 0}, []stride{{2, 0}, {2, 1}}, 0, doubts("@residues")},
	} {
		p := newPlan(Options{Margin: c.margin})
		p.rules = strides{"*": c.ours}.onServer()
		for _, s := range c.servers {
			if err := p.placeBeside(&schema.Server{Increment: s.increment, Offset: s.offset}, new(counter)); err != nil {
				t.Fatal(err)
			}
		}
		if err := p.accounted(); !slices.EqualFunc(p.doubts.lines, c.doubts, strings.HasSuffix) || (err == nil) != (c.doubts == nil) {
			t.Errorf("%s: %v, with the doubts %q", c.name, err, p.doubts.lines)
		}
	}
}

func TestOtherCountersBesideAServerThatGoesOnNeedAMargin(t *testing.T) {
	for margin, want := range map[int64]string{0: "--ignore @others", 100: "auto=5 sequence=105"} {
		p := newPlan(Options{Margin: margin})
		p.rules = strides{"*": {2, 0}}.onServer()
		auto := counter{key: "auto", value: 5}
		err := p.placeBeside(&schema.Server{Increment: 2, Offset: 1}, &auto)
		err = cmp.Or(err, p.addCounter(auto), p.addCounter(counter{key: "sequence", value: 5}), p.accounted())
		if got := fmt.Sprint(describe(p), err); !strings.Contains(got, want) || (err == nil) != (margin > 0) {
			t.Errorf("with a margin of %d: %s", margin, got)
		}
	}
}

func TestColumnsOfAQuery(t *testing.T) {
	for _, c := range []struct{ columns, cells, keyColumn, valueColumn, want string }{
		{columns: "name last", cells: "7 41", want: "7=41"},
		{columns: "MAX_ID tag", cells: "41 7", want: "7=41"},
		{columns: "n biz_tag", cells: "41 7", want: "7=41"},
		{columns: "n name", cells: "41 7", keyColumn: "name", want: "7=41"},
		{columns: "key value safe", cells: "a 1 41.000", valueColumn: "safe", want: "a=41"},
		{columns: "biz_type max_id delta remainder", cells: "a 41 2 1", want: "a=41/2+1"},
		{columns: "biz_type max_id delta remainder", cells: "a 41 1 5", want: "a=41"},
		{columns: "token biz_type", cells: "t a", want: "t>a"},
		{columns: "biz_type max_id delta remainder", cells: "a 41 2 2", want: "no ID has the remainder"},
		{columns: "key value delta", cells: "a 41 2", want: "only one of"},
		{columns: "key value max_id", cells: "a 1 2", want: "mean the same"},
		{columns: "key value", cells: "a 1", valueColumn: "last", want: "--value-column"},
		{columns: "max", cells: "41", want: "select a key"},
		{columns: "key value", cells: "a 9.0072e+15", want: "lost digits"},
		{columns: "key value", cells: "a 9223372036854775808", want: "does not fit"},
	} {
		var (
			result schema.Table
			row    []schema.Value
		)
		for i, name := range strings.Fields(c.columns) {
			result.Columns, row = append(result.Columns, schema.Column{Name: name}), append(row, schema.Value{Kind: schema.Bytes, Text: strings.Fields(c.cells)[i]})
		}
		p := newPlan(Options{})
		reading, err := newSQLSource(p, Options{KeyColumns: strings.Fields(c.keyColumn), ValueColumns: strings.Fields(c.valueColumn)}).result(&result)
		if err == nil {
			err = reading.Take(0, row)
		}
		if got := describe(p); got != c.want && (err == nil || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%+v: got %q and %v", c, got, err)
		}
	}
}
