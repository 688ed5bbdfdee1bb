package importer

import (
	"encoding/csv"
	"strings"
	"testing"
	"unicode/utf8"
)

func exportText(rows ...[]string) string {
	var text strings.Builder
	_ = csv.NewWriter(&text).WriteAll(append([][]string{exportHeader()}, rows...))
	return text.String()
}

func FuzzExportReadsBack(f *testing.F) {
	for _, key := range []string{
		"order:1", "", " a ", "=1+1", "+1", "-1", "@SUM(1)", "007", "1", "1e5", "202612290001", "MARCH1", "TRUE", "'a'", `"`, "a,b", "a;=1",
		"a\tb", "a\r\nb", "\x00\xff", "订单", "e\u0301", "cafÃ©", "NULL", "BLOB", "???", `a\x41`, `a\\b`, `a\"`, "0x6F72646572", "total", "key",
		"\ufeffa", "```", "a...", "base64:type15:YQ", strings.Repeat("\xff", maxKeyBytes),
	} {
		f.Add(key, int64(3))
	}
	for _, value := range []int64{0, -5, 1541815603606030000, 1<<63 - 1, -1 << 63} {
		f.Add("a", value)
	}
	f.Fuzz(func(t *testing.T, key string, value int64) {
		if len(key) > maxKeyBytes || key == "one" || key == "two" {
			t.Skip()
		}
		row := exportRow(key, value, "", new(exportNote))
		if strings.ContainsAny(row[0][:1], "=+-@0 ") || strings.ContainsAny(row[0], ";,\"\t\r\n") || !utf8.ValidString(row[0]) {
			t.Errorf("a spreadsheet could change or run %q", row[0])
		}
		text := exportText(exportRow("one", 1, "", new(exportNote)), exportRow("two", 2, "", new(exportNote)), row)
		wantPlan(t, text, 0, describe(&plan{counters: []counter{{key: "one", value: 1}, {key: "two", value: 2}, {key: key, value: value}}}))
	})
}

func TestExportedRows(t *testing.T) {
	for key, want := range map[string]string{
		"order:1": "order:1,5,,", "42": "42,5,,", "007": "'007,5,0x303037,", "SEPT2": "'SEPT2,5,0x5345505432,", "é": "é,5,0xc3a9,",
	} {
		if got := strings.Join(exportRow(key, 5, "", new(exportNote)), ","); got != want+",format={n}" {
			t.Errorf("%q: got %s, want %s", key, got, want)
		}
	}
}

func TestEditedExports(t *testing.T) {
	const header = "key,value,key_hex,ttl_seconds\n"
	wantPlan(t, header+"007,5,0x303037,\n,6,0xff,\nnew,7,,\n", 0, "007=5 \xff=6 new=7")
	for row, cause := range map[string]string{
		"7,5,0x303037,":           "disagree",
		"a,5,0x6,":                "hex digits",
		"a,5,,-1":                 "not positive",
		"a,1541815603606030000,,": "lost digits",
	} {
		_, err := planOfFile(strings.NewReader(header+row), Options{})
		wantError(t, err, "line 2", cause)
	}
}
