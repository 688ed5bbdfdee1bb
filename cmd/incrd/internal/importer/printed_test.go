package importer

import (
	"strings"
	"testing"
)

const (
	psqlHeader  = " key | value | note \n-----+-------+------\n"
	htmlStart   = "<table><tr><th>key</th><th>value</th></tr>\n"
	firstRecord = "*************************** 1. row ***************************\n  key: a\nvalue: 5\n"
)

var printedReadings = []reading{
	{"a psql session", "shop=# SELECT id, key, value, note FROM t;\n" + psqlHeader + " a   |     5 | x|y\n a|b |     6 | \n(2 rows)\n\nTime: 0.312 ms\n" +
		"shop=# TABLE u;\n value | key \n-------+-----\n     7 | c\n(1 行记录)\n\nshop=# ", "a=5 a|b=6 c=7", nil},
	{"a note of two lines", psqlHeader + " c++ |     5 | x   +\n     |       | y\n b   |     6 | z.\n(2 rows)\n", "c++=5 b=6", nil},
	{"a sequence that was never called", " key | value \n-----+-------\n a   |      \n b   |     6\n(2 rows)\n", "b=6", doubts("a")},
	{"wrapped", psqlHeader + " abc.| 40020.| \n.def.|.   01 | \n.g   |       | \n(1 row)\n", "abcdefg=4002001", nil},
	{"border 0", "key  value note \n---- ----- ----\n订单     5 x y\na b      6 \n(2 rows)\n", "订单=5 a b=6", nil},
	{"Unicode", "┌─────┬───────┐\n│ key │ value │\n├─────┼───────┤\n│ a|b │     5 │\n└─────┴───────┘\n(1 row)\n", "a|b=5", nil},
	{"unaligned", "key|value|note\na|5|\"x\nb|6|y\"\n(2 rows)\n", "a=5 b=6", nil},
	{"a mysql session", "mysql> SELECT id, biz_tag, note, max_id, step FROM leaf_alloc;\n" + boxHeader + "| a       | x      |      5 |\n" + border, "a=5", nil},
	{"a bar after an emoji", boxHeader + "| 👍🏽|1    | x|y    |      5 |\n" + border, "👍🏽|1=5", nil},
	{`\G`, firstRecord + " note: x\nvalue of y\n*************************** 2. row ***************************\n  key: b: c\nvalue: 6\n note: \nkey: 9\n" +
		"2 rows in set (0.00 sec)\n\nmysql> ", "a=5 b: c=6", nil},
	{`\x`, "-[ RECORD 1 ]\nkey   | a|b\nvalue | 5\n-[ RECORD 2 ]\nkey   | c\nvalue | 6\n\nshop=> ", "a|b=5 c=6", nil},
	{`\x unaligned`, "key|a|b\nvalue|5\n\nkey|c\nvalue|6\n", "a|b=5 c=6", nil},
	{"DBeaver's text", "biz_tag|max_id|\n-------+------+\norder  | 4,001|\nc++    |     6|\n", "order=4001 c++=6", nil},
	{"DBeaver's Markdown", "|biz_tag|max_id|\n|-------|------|\n|a&#124;b|5|\n", "a|b=5", nil},
	{"DataGrip's table", "+-------+------+\n|biz_tag|max_id|\n+-------+------+\n|order  |5     |\n+-------+------+\n", "order=5", nil},
	{"Markdown's markup", "| key | value |\n| :--- | :--- |\n| a\\_b\\|c | 5 |\n| `d_e` | 6 |\n", "a_b|c=5 d_e=6", nil},
	{"Markdown without a frame", "key | value\n--- | ---:\na | 5\n", "a=5", nil},
	{"HTML", "<html><body><table>\n<tr><th>key</th><th>value</th></tr>\n<tr><td><b>a&amp;b</b></td><td>5</td></tr></table>", "a&b=5", nil},
	{"the total of one row", "key,value\na,5\nTotal,5\n", "a=5 Total=5", warns("may be the total")},
	{"SQL as a title", "CREATE TABLE t (key text, value int);\nkey,value\na,5\n", "a=5", nil},
	{"a title that sounds like SQL", "Insert into incrd tonight\nkey,value\na,5\n", "a=5", nil},
	{"SQL in a note", "key,value,note\na,5,x; DROP TABLE t\n", "a=5", nil},
	{"keys that read like a session", "key,value\n2 rows in set,5\nmysql> ,6\n", "2 rows in set=5 mysql>=6", warns("spaces")},
}

func TestPrintedTables(t *testing.T) {
	testReadings(t, Options{}, printedReadings)
	testRefusals(t, Options{}, []refusal{
		{"a row is missing", psqlHeader + " a   |     5 | \n(2 rows)\n", "line 4:", "counted 2"},
		{"a key of two lines", psqlHeader + " a  +|     5 | \n b   |       | \n(1 row)\n", "line 3:", "line break"},
		{"a key wrapped at a space", psqlHeader + " ab .|     5 | \n.c   |       | \n(1 row)\n", "line 3:", "line break"},
		{"a row has slid", "key value\n--- -----\norder   5\n", "line 3:", "whole row"},
		{"a bar in an unaligned key", "key|value|note\na|7|5|\n", "line 2:", "holds a |"},
		{"a record's key of two lines", "* Record 1\nkey   a\n      b\nvalue 5\n", "line 1:", "line break"},
		{"the first record is missing", "*** 2. row ***\n  key: a\nvalue: 5\n", "line 1:", "missing above row 2"},
		{"a later record is missing", firstRecord + "*** 3. row ***\n  key: b\nvalue: 6\n", "line 4:", "missing above row 3"},
		{"a record is cut short", firstRecord + "*** 2. row ***\n  key: b\n", "line 4:", "cut short"},
		{"pairs that begin within a record", "value|4\n\nkey|a\nvalue|5\n\nkey|b\nvalue|6\n", "line 7:", "columns"},
		{"HTML with open cells", htmlStart + "<tr><td>a<td>5<tr><td>b</td><td>6</td></tr></table>", "line 2:", "whole row"},
		{"an image between HTML tables", htmlStart + "<tr><td>a</td><td>5</td></tr></table><img src=" + strings.Repeat("x", 2*maxLineBytes) + ">" +
			htmlStart + "<tr><td>b</td><td>6</td></tr></table>", "line 2:", "1 MiB"},
		{"HTML is cut short", "<table><tr><th>key</th><th>value</th></tr>\n<tr><td>a</td><td>5</td></tr>", "line 2:", "not closed"},
	})
}
