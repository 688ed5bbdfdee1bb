package importer

import (
	"strings"
	"testing"
)

var jsonReadings = []reading{
	{"a line for each row", "{\"key\":\"a\",\"value\":5}\n{\"value\":\"6\",\"key\":7,\"tags\":[1,{}]}\n", "a=5 7=6", nil},
	{"Navicat and DBeaver", `{"RECORDS": [{"biz_tag": "a", "max_id": "9007199254740993"}]}`, "a=9007199254740993", nil},
	{"phpMyAdmin", `[{"type":"header","version":"5"},{"type":"table","name":"t","data":[{"biz_tag":"a","max_id":"5"}]}]`, "a=5", nil},
	{"arrays", `[["key","value"],["a",5],["b",6]]`, "a=5 b=6", nil},
	{"a map", `{"a": 5, "b:1": "6"}`, "a=5 b:1=6", nil},
	{"Tinyid", `{"info":[{"biz_type":"a","max_id":5,"delta":2,"remainder":1}],"tokens":[{"token":"t","biz_type":"a"}]}`, "a=5/2+1 t>a", nil},
	{"escapes", `[{"key":"\u8ba2\ud83d\ude00 \"a\"\\b\n","value":5}]`, "订😀 \"a\"\\b\n=5", nil},
	{"bytea", `[{"key":"\\x6f72646572","value":5}]`, "order=5", warns("decoded")},
	{"a null", `[{"key":"a","value":null},{"key":"b","value":6}]`, "b=6", doubts("a")},
}

func TestJSON(t *testing.T) {
	testReadings(t, Options{}, jsonReadings)
	const row = "[{\"key\":\"a\",\"value\":5},\n"
	testRefusals(t, Options{}, []refusal{
		{"cut short", row + `{"key":"b","value":6}`, "line 2:", "cut short"},
		{"a stray bracket", row + `{"key":"b","value":6}]]`, "line 2:", "not valid"},
		{"a comment", "// counters\n" + row, "", "comment"},
		{"too deep", strings.Repeat("[", 1000), "line 1:", "not valid"},
		{"a row without a value", row + `{"key":"b"}]`, "line 2:", "lacks the columns"},
		{"a short array", "[[\"key\",\"value\"],\n[\"a\"]]", "line 2:", "lacks the columns"},
		{"a member twice", row + `{"key":"b","value":6,"value":7}]`, "line 2:", "mean the same"},
		{"half of a character", row + `{"key":"\ud83d","value":6}]`, "line 2:", "lost characters"},
		{"Node's bytes", row + `{"key":{"type":"Buffer","data":[97]},"value":6}]`, "line 2:", "binary data"},
		{"MySQL's bytes", row + `{"key":"base64:type15:YQ==","value":6}]`, "line 2:", "binary data"},
		{"a null key", row + `{"key":null,"value":6}]`, "line 2:", "NULL"},
		{"rounded by JavaScript", row + `{"key":"b","value":1541815603606036500}]`, "line 2:", "--margin 256"},
		{"one row is no map", `{"id":1,"max_id":5}`, "", "no header"},
		{"unknown columns", `[{"name":"a","n":5}]`, "", "--key-column"},
	})
}
