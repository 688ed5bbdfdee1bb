package importer

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/incrd/incrd/internal/patterns"
)

// describe writes a plan as "key=value/increment+offset token>key".
func describe(p *plan) string {
	var parts []string
	for _, c := range p.counters {
		part := fmt.Sprintf("%s=%d", c.key, c.value)
		if c.stride.increment > 1 {
			part += fmt.Sprintf("/%d+%d", c.stride.increment, c.stride.offset)
		}
		parts = append(parts, part)
	}
	for _, g := range p.grants {
		parts = append(parts, g.token+">"+g.key)
	}
	return strings.Join(parts, " ")
}

func wantPlan(t *testing.T, text string, margin int64, want string) {
	t.Helper()
	p, err := readFile(strings.NewReader(text), margin)
	if err != nil {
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
	"leaf_alloc.tsv":    "order=4002001 user=91001",
	"leaf_alloc.txt":    "order=4002001 user=91001",
	"tiny_id_info.csv":  "trip=700001 coupon=300001/2+1",
	"tiny_id_token.csv": "sample-token-1>trip sample-token-1>coupon",
	"segment_table.csv": "1=2000 2=5000",
	"counters.csv":      "userId=1041 invoice:café=9007199254740993",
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
		"UTF-16LE, no BOM":    utf16(unicode.LittleEndian, unicode.IgnoreBOM),
		"UTF-16BE, no BOM":    utf16(unicode.BigEndian, unicode.IgnoreBOM),
	}
	for name, want := range samples {
		for way, save := range ways {
			t.Run(name+"/"+way, func(t *testing.T) { wantPlan(t, save(sample(t, name)), 0, want) })
		}
	}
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

	_, err := readFile(strings.NewReader("key,value\na,9223372036854775806\n"), 2)
	wantError(t, err, "line 2", "smaller --margin")
}

func FuzzReadFile(f *testing.F) {
	for name := range samples {
		f.Add(sample(f, name))
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := readFile(strings.NewReader(text), 0)
		if err != nil {
			wantError(t, err)
			return
		}
		for _, c := range p.counters {
			if c.key == "" || len(c.key) > maxKeyBytes || c.stride.increment > 1 && patterns.Stars(c.key) > 0 {
				t.Fatalf("accepted %+v", c)
			}
		}
	})
}
