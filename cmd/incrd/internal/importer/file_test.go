package importer

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding/unicode"

	"github.com/incrd/incrd/fsm/rule/patterns"
)

// describe writes a plan as "key=value/increment+offset<max token>key".
func describe(p *plan) string {
	var parts []string
	for _, c := range p.counters {
		part := fmt.Sprintf("%s=%d", c.key, c.value)
		if c.stride.increment > 1 {
			part += fmt.Sprintf("/%d+%d", c.stride.increment, c.stride.offset)
		}
		if c.max != 0 {
			part += fmt.Sprint("<", c.max)
		}
		parts = append(parts, part)
	}
	for _, g := range p.grants {
		parts = append(parts, g.token+">"+g.key)
	}
	return strings.Join(parts, " ")
}

func planOfFile(r io.Reader, opts Options) (*plan, error) {
	p := newPlan(opts)
	return p, readFile(r, opts, p)
}

func wantPlan(t *testing.T, text string, margin int64, want string) {
	t.Helper()
	p, err := planOfFile(strings.NewReader(text), Options{Margin: margin, Ignore: []string{"fresh"}}) // the sample's sequence without a value
	if err := cmp.Or(err, p.accounted()); err != nil {
		t.Fatal(err)
	}
	if got := describe(p); got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func sample(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

var samples = map[string]string{
	"leaf_alloc.tsv":      "order=4002001 user=91001",
	"leaf_alloc.txt":      "order=4002001 user=91001",
	"tiny_id_info.csv":    "trip=700001 coupon=300001/2+1",
	"tiny_id_token.csv":   "sample-token-1>trip sample-token-1>coupon",
	"segment_table.csv":   "1=2000 2=5000",
	"counters.csv":        "userId=1041 invoice:café=9007199254740993",
	"psql_table.txt":      "used=1041",
	"escaped_keys.csv":    "订单=1041",
	"other_columns.csv":   "parcel=700001",
	"unused_sequence.csv": "used=1041",
}

// programSamples have a syntax of their own, with no separator to change and no room for a title.
var programSamples = map[string]string{
	"leaf_dump.sql": "parcel=700001 voucher=300001",
	"mysqldump.sql": "bill=1041",
	"pg_dump.sql":   "orders_id_seq=1041 billing.refund_no=6999",
	"counters.json": "parcel=700001 voucher=300001",

	"default-nextval.sql":   "depot_no=16",
	"child-table-rows.sql":  "reading_id_seq=900",
	"sequence-as-table.sql": "crate=7<2147483647 pallet_no=5000",
	"insert-set.sql":        "coupon=70<2147483647",
	"mysql-serial.sql":      "ticket=33 hall=4<2147483647",
	"no-setval.sql":         "memo_id_seq=37<2147483647",
	"start-with.sql":        "grant_case_seq=117",
	"sqlite-dump.sql":       "note=3",
}

func TestSamplesReadTheSameHoweverTheyAreSaved(t *testing.T) {
	replace := func(from, to string) func(string) string {
		return func(s string) string { return strings.ReplaceAll(s, from, to) }
	}
	utf16 := func(order unicode.Endianness, bom unicode.BOMPolicy) func(string) string {
		return func(s string) string {
			encoded, _ := unicode.UTF16(order, bom).NewEncoder().String(strings.ReplaceAll(s, "\n", "\r\n"))
			return encoded
		}
	}
	ways := map[string]func(string) string{
		"as it is":            func(s string) string { return s },
		"BOM":                 func(s string) string { return "\ufeff" + s },
		"CRLF":                replace("\n", "\r\n"),
		"CR":                  replace("\n", "\r"),
		"CRCRLF":              replace("\n", "\r\r\n"),
		"semicolons":          replace(",", ";"),
		"tabs":                replace(",", "\t"),
		"spaces after commas": replace(",", ", "),
		"spaces at line ends": replace("\n", " \n"),
		"blank lines":         replace("\n", "\n\n  \n"),
		"no final newline":    strings.TrimSpace,
		"title":               func(s string) string { return "Counters; \"live, as of 2026\n\n" + s },
		"code fence":          func(s string) string { return "```csv\n" + s + "```\n" },
		"joined with itself":  func(s string) string { return "\ufeff" + s + "\ufeff" + s },
		"UTF-16LE":            utf16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":            utf16(unicode.BigEndian, unicode.UseBOM),
	}
	for name, want := range samples {
		for way, save := range ways {
			t.Run(name+"/"+way, func(t *testing.T) { wantPlan(t, save(sample(t, name)), 0, want) })
		}
	}
	for _, way := range []string{"semicolons", "tabs", "title"} {
		delete(ways, way)
	}
	for name, want := range programSamples {
		for way, save := range ways {
			t.Run(name+"/"+way, func(t *testing.T) { wantPlan(t, save(sample(t, name)), 0, want) })
		}
	}
}

func TestUTF16WithoutAMarkIsRefusedByName(t *testing.T) {
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		text, _ := unicode.UTF16(order, unicode.IgnoreBOM).NewEncoder().String("key,value\r\norders,41\r\n")
		if _, err := planOfFile(strings.NewReader(text), Options{}); err == nil || !strings.Contains(err.Error(), "UTF-16 without a byte-order mark") {
			t.Errorf("got %v", err)
		}
	}
}

// A reading is a file, its plan, and a part of each of its warnings and then of its doubts.
type reading struct {
	name, text, want string
	warnings         []string
}

func testReadings(t *testing.T, opts Options, readings []reading) {
	for _, c := range readings {
		t.Run(c.name, func(t *testing.T) {
			p, err := planOfFile(iotest.HalfReader(strings.NewReader(c.text)), opts)
			if err != nil {
				t.Fatal(err)
			}
			if got := describe(p); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if notes := slices.Concat(p.warnings.lines, p.doubts.lines); !slices.EqualFunc(notes, c.warnings, strings.Contains) {
				t.Errorf("got the warnings and doubts %q, want %q", notes, c.warnings)
			}
		})
	}
}

func warns(parts ...string) []string { return parts }

// doubts names all that stops an import.
func doubts(names ...string) (parts []string) {
	for _, name := range names {
		parts = append(parts, "--ignore "+name)
	}
	return parts
}

// A refusal is a file, and the line and cause in its error.
type refusal struct{ name, text, line, cause string }

func testRefusals(t *testing.T, opts Options, refusals []refusal) {
	for _, c := range refusals {
		t.Run(c.name, func(t *testing.T) {
			p, err := planOfFile(strings.NewReader(c.text), opts)
			wantError(t, cmp.Or(err, p.accounted()), c.line, c.cause)
		})
	}
}

func TestNamedColumns(t *testing.T) {
	opts := Options{KeyColumns: []string{"Seq Name"}, ValueColumns: []string{"current_id"}}
	testReadings(t, opts, []reading{
		{"CSV", "seq_name,CURRENT_ID\na,5\n", "a=5", nil},
		{"they replace the known names", "key,seq_name,max_id,current_id\nx,a,9,5\n", "a=5", nil},
		{"JSON", `[{"seqName": "a", "current_id": "5"}]`, "a=5", nil},
		{"a dump keeps its other counters", "CREATE TABLE t (id int) AUTO_INCREMENT=8;\nINSERT INTO s (seq_name, current_id) VALUES ('a', 5);\n" +
			"INSERT INTO leaf_alloc (biz_tag, max_id) VALUES ('b', 6);", "a=5 b=6 t=7", nil},
		{"and the table's own IDs", "CREATE TABLE s (id int) AUTO_INCREMENT=8;\nINSERT INTO s (seq_name, current_id) VALUES ('a', 5);", "a=5 s=7", nil},
	})
	testRefusals(t, opts, []refusal{
		{"a table without them", "key,value\na,5\n", "line 1:", "Seq Name and current_id"},
	})
	testReadings(t, Options{ValueColumns: []string{"max_id"}}, []reading{{"one settles a conflict", "key,value,max_id\na,5,6\n", "a=6", nil}})
	testReadings(t, Options{}, []reading{
		{"Hibernate's names yield to the others", "key,value,sequence_name,next_val\na,5,b,6\n", "a=5", nil},
		{"a sequence that was never called", sample(t, "unused_sequence.csv"), "used=1041", doubts("fresh")},
		{"only an export has lifetimes", "key,value,ttl_seconds\na,5,never\n", "a=5", nil},
	})
	testRefusals(t, Options{}, []refusal{
		{"half of Hibernate's names", "biz_type,next_val\na,5\n", "line 1:", "--value-column"},
		{"no sequence was called", "key,value\na,\n", "", "--ignore a"},
	})
}

func TestNamesFormatsThatItDoesNotRead(t *testing.T) {
	testRefusals(t, Options{}, []refusal{
		{"RDB", "REDIS0011\xfa\x09redis-ver", "RDB", "incrd import redis://"},
		{"AOF", "*2\r\n$6\r\nSELECT\r\n$1\r\n0\r\n", "append-only", "--appendonly yes"},
		{"AOF manifest", "file appendonly.aof.1.base.rdb seq 1 type b\n", "manifest", "--appendonly yes"},
		{"gzip", "\x1f\x8b\x08\x00", "gzip", "gzip -dc FILE | incrd import -"},
		{"tar", strings.Repeat("\x00", 257) + "ustar\x0000", "tar archive", "tar -xOf"},
		{"SQLite", "SQLite format 3\x00", "SQLite", ".dump"},
		{"XML dump", "<?xml version=\"1.0\"?>\n<mysqldump>\n<table_structure name=\"a\">", "XML", "as SQL"},
	})
	err := readPath(t.TempDir(), Options{}, nil)
	wantError(t, err, "folder", "pg_restore")
}

const (
	tinyidHeader = "biz_type,max_id,delta,remainder\n"
	border       = "+---------+--------+--------+\n"
	boxHeader    = border + "| biz_tag | note   | max_id |\n" + border
)

func TestReads(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"any order and spelling of columns", "Note,Max Id,`bizTag`\nx,5,a\n", "a=5"},
		{"trailing separators", "key,value,\na,5,\n,,\nb,6\n", "a=5 b=6"},
		{"Excel's separator line", "sep=;\nkey;value\na,b;5\n", "a,b=5"},
		{"the highest row counts", "key,value\na,5\na,9\na,7\n", "a=9"},
		{"keys keep their case and zeros", "key,value\na,1\nA,2\n007,3\n", "a=1 A=2 007=3"},
		{"a row that reads like a header", "key,value,note\nkey,5,value\n", "key=5"},
		{"a counter named total", "key,value\na,1\nb,2\ntotal,9\n", "a=1 b=2 total=9"},
		{"quoted cells", "key,value,note\n\"a,\"\"b\",5,\"x\ny\"\nc,6,\n", `a,"b=5 c=6`},
		{"spaces outside quotes", "\"key\" ,\"value\"\n\"a\" , \"5\"\n", "a=5"},
		{"an empty cell between tabs", "note\tkey\tx\tvalue\n\t\"a\"\t\t5\n", "a=5"},
		{"mysql -B does not quote", "key\tvalue\tnote\na\t5\t\"big\nb\t6\tx\nc\t7\t3.5\"\n", "a=5 b=6 c=7"},
		{"a quote that never closes", "key,value,note\na,5,\"big\nb,6,x\n", "a=5 b=6"},
		{"a CR in a description", "key\tvalue\tnote\na\t5\tx\r\\ny\n", "a=5"},
		{"a description in GBK", "key,value,note\na,5,\xb6\xa9\xb5\xa5\n", "a=5"},
		{"a backslash in CSV", "key,value\nApp\\Order,5\n", `App\Order=5`},
		{"decomposed accents", "key,value\ne\u0301,5\n", "\u00e9=5 e\u0301=5"},
		{"a star needs no rule", tinyidHeader + "a*,5,1,0\n", "a*=5"},
		{"several Tinyid databases", tinyidHeader + "a,100,2,0\na,300,2,1\na,200,2,0\n", "a=300/2+1"},
		{"tables joined by cat", tinyidHeader + "a,5,2,1\nvalue,key\n9,a\ntoken,biz_type\nt,a\n", "a=9/2+1 t>a"},
		{"only Tinyid has tokens", "key,value,token\na,5,t\n", "a=5"},
		{"a bar in a key", boxHeader + "| a | 7   | x      |      5 |\n" + border, "a | 7=5"},
		{"a bar among wide characters", boxHeader + "| a       | 订|7   |      5 |\n" + border, "a=5"},
		{"a bar in a cell padded by bytes", boxHeader + "| a       | 订|7  |      5 |\n" + border, "a=5"},
		{"no top border", boxHeader[len(border):] + "| a | x | 5 |\n" + border + "1 row in set\n\nmysql> ", "a=5"},
		{"two pasted tables", boxHeader + "| a | x | 5 |\n" + border + "MariaDB [id]> SELECT\n    -> ...;\n" +
			"+-+-+-+-+\n| id | token | biz_type | remark |\n+-+-+-+-+\n| 1 | t | a | |\n+-+-+-+-+\n", "a=5 t>a"},
		{"Markdown", "| key | value |\n|---|--:|\n| a | 5 |\n", "a=5"},
		{"a round long value", "key,value\na,2000000000000000\n", "a=2000000000000000"},
		{"an exact long value clears the rest", "key,value\na,9007199254740990\nb,9007199254740993\n", "a=9007199254740990 b=9007199254740993"},
	} {
		t.Run(c.name, func(t *testing.T) { wantPlan(t, c.text, 0, c.want) })
	}
}

func TestMargin(t *testing.T) {
	wantPlan(t, "key,value\na,5\na,7\n", 100, "a=107")
	wantPlan(t, "key,value\na,9223372036854775806\n", 1, "a=9223372036854775807")
	wantPlan(t, "key,value\na,1541815603606030000\n", 10_000, "a=1541815603606040000")

	_, err := planOfFile(strings.NewReader("key,value\na,9223372036854775806\n"), Options{Margin: 2})
	wantError(t, err, "line 2", "smaller --margin")
}

func FuzzReadFile(f *testing.F) {
	for name := range samples {
		f.Add(sample(f, name))
	}
	for name := range programSamples {
		f.Add(sample(f, name))
	}
	for _, c := range slices.Concat(printedReadings, jsonReadings, dumpReadings) {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := planOfFile(strings.NewReader(text), Options{})
		if err != nil {
			wantError(t, err)
			return
		}
		for _, c := range p.counters {
			// Only SQL and hex can spell the empty key.
			if c.key == "" && !strings.ContainsAny(text, "'\"`$\\xX") || len(c.key) > maxKeyBytes || c.stride.increment > 1 && patterns.Stars(c.key) > 0 {
				t.Fatalf("accepted %+v", c)
			}
		}
	})
}
