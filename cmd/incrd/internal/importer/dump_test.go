package importer

import (
	"io"
	"runtime"
	"strings"
	"testing"
)

const (
	mysqlStart    = "/*!40101 SET NAMES utf8mb4 */;\n"
	postgresStart = "SET standard_conforming_strings = on;\n"
	insertLeaf    = "INSERT INTO leaf_alloc (biz_tag, max_id) VALUES "
	copyLeaf      = "COPY public.leaf_alloc (id, biz_tag, max_id, step) FROM stdin;\n"
	billTable     = "CREATE TABLE `bill` (`id` bigint NOT NULL AUTO_INCREMENT, `n` int, KEY `n` (`n`))"
)

var dumpReadings = []reading{
	{"phpMyAdmin", "-- Server version: 8.0\nSET SQL_MODE = \"NO_AUTO_VALUE_ON_ZERO\";\nSTART TRANSACTION;\nCREATE TABLE `bill` (\n`id` bigint NOT NULL\n) ENGINE=InnoDB;\n" +
		"INSERT INTO `bill` (`id`) VALUES\n(7);\nALTER TABLE `bill`\n  ADD PRIMARY KEY (`id`);\n" +
		"ALTER TABLE `bill`\n  MODIFY `id` bigint NOT NULL AUTO_INCREMENT, AUTO_INCREMENT=12;\nCOMMIT;\n", "bill=11", nil},
	{"stale statistics", "CREATE TABLE `bill` (`n` int, `id` bigint);\nINSERT INTO `bill` VALUES (99, '40'), (99, 7);\n" +
		"ALTER TABLE `bill` MODIFY `id` bigint AUTO_INCREMENT, AUTO_INCREMENT=12;", "bill=40", nil},
	{"Navicat", "/*\n Navicat's header; INSERT INTO x\n*/\nSET NAMES utf8mb4;\nCREATE TABLE `leaf_alloc`  (\n`id` bigint AUTO_INCREMENT,\n`biz_tag` varchar(9),\n`max_id` bigint,\n" +
		"UNIQUE INDEX `t`(`biz_tag`) USING BTREE\n) ENGINE = InnoDB AUTO_INCREMENT = 2;\nBEGIN;\nINSERT INTO `leaf_alloc` VALUES (1, 'a', '5');\nCOMMIT;\n" +
		billTable + " ENGINE = InnoDB AUTO_INCREMENT = 8;", "a=5 bill=7", nil},
	{"HeidiSQL", "CREATE DATABASE IF NOT EXISTS `shop` /*!40100 DEFAULT CHARACTER SET utf8 */;\nUSE `shop`;\n" +
		"CREATE TABLE IF NOT EXISTS `bill` (`id` bigint AUTO_INCREMENT) AUTO_INCREMENT=8;\nREPLACE INTO `leaf_alloc` (`biz_tag`, `max_id`) VALUES\n\t(_binary 0x00FF, 5);", "\x00\xff=5 bill=7", nil},
	{"DBeaver", "INSERT INTO leaf.leaf_alloc (id,biz_tag,max_id,description) VALUES\n\t (1,'a',5,'it''s'),\n\t (2,'b',6,'it\\'s; C:\\\\');\n", "a=5 b=6", nil},
	{"Workbench's results", "/*\n-- Query: SELECT * FROM leaf_alloc\n*/\nINSERT INTO `` (`biz_tag`,`max_id`) VALUES ('a',5);\n", "a=5", nil},
	{"DataGrip", "create table leaf_alloc\n(\n    biz_tag varchar(128) default '' not null\n        primary key,\n    max_id  bigint\n);\n" +
		"insert into leaf_alloc values ('a', 5);\ncreate table Bill (id bigint auto_increment primary key) auto_increment = 8;", "a=5 Bill=7", nil},
	{"Navicat for PostgreSQL", "CREATE SEQUENCE \"public\".\"Ids\" \nINCREMENT 1\nMINVALUE  1\nSTART 1\nCACHE 1;\nCREATE TABLE \"public\".\"t\" (a text);\nINSERT INTO \"public\".\"t\" VALUES ('C:\\');\n" +
		"SELECT setval('\"public\".\"Ids\"', 7, true);", "Ids=7", nil},
	{"MySQL's escapes", mysqlStart + insertLeaf + `('a\'b\\c\0\Z\%',1),("d""e",2),(X'6162',3),(_binary '` + "\xff" + `\n',4),(UNHEX('63'),5),('',-6);`,
		"a'b\\c\x00\x1a\\%=1 d\"e=2 ab=3 \xff\n=4 c=5 =-6", nil},
	{"PostgreSQL's escapes", postgresStart + insertLeaf + `('a\',1),(E'b\t\303\251\u8ba2\'',2),($q$c'$$d$q$,3),('\x00ff'::bytea,4),(decode('65','hex'),5::bigint);`,
		"a\\=1 b\té订'=2 c'$$d=3 \x00\xff=4 e=5", nil},
	{"COPY", "CREATE TABLE t (a text);\nCOPY t (a) FROM stdin;\nit's\nSELECT setval('x', 1);\n\\\\.\n\\.\n" + copyLeaf + "1\ta\\\\b\\tc\t5\t\\N\n2\t\\\\x6964\t6\t1\n\\.\n", "a\\b\tc=5 id=6", nil},
	{"text that reads like bytea", "CREATE TABLE public.leaf_alloc (biz_tag text, max_id bigint);\n" + insertLeaf[:12] + `public.leaf_alloc VALUES ('\x6964', 5);`, `\x6964=5`, nil},
	{"routines are not run", mysqlStart + "DELIMITER $$\nCREATE PROCEDURE p() BEGIN SELECT 1;\n" + insertLeaf + "('x',1); END$$\nDELIMITER ;\n" +
		"# " + insertLeaf + "('y',1);\n" + insertLeaf + "('a',5);", "a=5", nil},
	{"functions are not run", "CREATE FUNCTION f() AS $$ BEGIN; SELECT setval('x', 1); END $$;\nSELECT setval('a', 5);", "a=5", nil},
	{"nor are rules and atomic bodies", postgresStart + "CREATE FUNCTION f() BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; SELECT setval('x', 1); END;\n" +
		"CREATE RULE r AS ON UPDATE TO t DO (SELECT 1; SELECT setval('y', 1););\nSELECT setval('a', 5);", "a=5", nil},
	{"MariaDB's binary strings", "CREATE TABLE `t` (biz_tag varbinary(9), max_id bigint);\nINSERT INTO t VALUES ('\xff??', 5);", "\xff??=5", nil},
	{"an unused table", "-- Server version\t8.0\n" + billTable + " ENGINE=InnoDB;\nLOCK TABLES bill WRITE;\n-- Dump completed", "bill=0", nil},
	{"a tool's messages", "mysqldump: [Warning] It's insecure.\nEnter password: \nUSE shop\n" + billTable + " AUTO_INCREMENT=5;", "bill=4", nil},
	{"an empty table of counters", "CREATE TABLE leaf_alloc (id bigint AUTO_INCREMENT) AUTO_INCREMENT=2;\nLOCK TABLES leaf_alloc WRITE;\n" + billTable + " AUTO_INCREMENT=5;", "bill=4", nil},
	{"a known table with other columns", "INSERT INTO leaf_alloc (tag, max_id) VALUES ('b', 6);\nSELECT setval('a', 5);", "a=5", warns("--key-column")},
	{"several databases", "USE a;\n" + billTable + " AUTO_INCREMENT=3;\nUSE b;\n" + billTable + " AUTO_INCREMENT=4;\nUSE mysql;\n" + billTable + " AUTO_INCREMENT=5;",
		"a.bill=2 b.bill=3", nil},
	{"an old search_path", "SET search_path = Billing, pg_catalog;\nSELECT pg_catalog.setval('Ids'::regclass, 7, true);", "billing.ids=7", nil},
	{"two sources", "\\connect one\nSELECT setval('a', 7);\n\\connect two\nSELECT setval('a', 5);", "a=7", warns(`both the sequence "a of one" and`)},
	{"increments", "CREATE SEQUENCE a INCREMENT BY 50 NO CYCLE;\nCREATE SEQUENCE b INCREMENT BY -1;\nCREATE SEQUENCE c CYCLE;\nCREATE SEQUENCE d INCREMENT 5;\n" +
		"SELECT setval('a', 101), setval('b', -5), setval('c', 3);\nALTER SEQUENCE d RESTART WITH 20;", "a=150/50+1 c=3 d=19/5+0",
		warns("cycles", "counts down")},
	{"MariaDB's increment of 0", "CREATE SEQUENCE `s` INCREMENT BY 0 ENGINE=InnoDB;\nDO SETVAL(`s`, 7);", "s=7", nil},
	{"a sequence in MariaDB's ANSI mode", mysqlStart + `DO SETVAL("Ids", 7, 0);` + insertLeaf + `('a\\b',5);`, `a\b=5 Ids=6`, nil},
	{"mysqldump --skip-opt", "-- Server version\t8.0\nCREATE TABLE `bill` (`id` bigint);\n" + insertLeaf + "('a',5);\n-- Dump completed", "a=5", warns("--skip-opt")},
	{"pg_dump --data-only", "-- Dumped by pg_dump version 15\nSELECT setval('a', 101), setval('b', 1);\n-- PostgreSQL database dump complete", "a=101 b=1", doubts("@schema")},
	{"a sequence behind its table", "CREATE TABLE s.t (n int, id bigint);\nCREATE SEQUENCE s.a;\nALTER SEQUENCE s.a OWNED BY s.t.id;\nCOPY s.t (n, id) FROM stdin;\n99\t40\n\\.\nSELECT setval('s.a', 5);",
		"s.a=40", warns("behind its table")},
	{"a serial without its setval", "CREATE TABLE public.t (id serial4 NOT NULL);\nSELECT setval('a', 5);", "t_id_seq=0<2147483647 a=5", nil},
	{"no AUTO_INCREMENT value", billTable + ";\nINSERT INTO `bill` VALUES (7, 99);\nCREATE TABLE e (id bigint AUTO_INCREMENT);", "bill=7 e=0", warns("highest row")},
	{"Hibernate", mysqlStart + "INSERT INTO hibernate_sequence (next_val) VALUES (5),(9);\nINSERT INTO hibernate_sequences (sequence_name, next_val) VALUES ('a', 6);\n" +
		"INSERT INTO old (sequence_name, sequence_next_hi_value) VALUES ('b', 2);", "a=6 hibernate_sequence=9", warns("hi/lo")},
	{"Tinyid", "INSERT INTO tiny_id_info (biz_type, max_id, delta, remainder) VALUES ('a', 5, 2, 1);\nINSERT INTO tiny_id_token (token, biz_type) VALUES ('t', 'a');\n" +
		"INSERT INTO logins (token, biz_type) VALUES ('u', 'a');", "a=5/2+1 t>a", doubts("@schema")},
	{"a table of key and value keeps its own IDs", "CREATE TABLE `meta` (`id` bigint AUTO_INCREMENT, `key` text, `value` int) AUTO_INCREMENT=900;\n" +
		"INSERT INTO `meta` VALUES (1, 'age', '31');", "age=31 meta=899", warns(`"meta" is taken`)},
	{"settings are no counters", "CREATE TABLE settings (key text, value text);\nINSERT INTO settings VALUES ('size', '5'), ('name', 'x');\n" +
		"CREATE TABLE counters (key varchar(9), value bigint);\nINSERT INTO counters VALUES ('a', 5);", "a=5", warns(`"counters" is taken`)},
}

func TestDumps(t *testing.T) {
	testReadings(t, Options{}, dumpReadings)
	testRefusals(t, Options{}, []refusal{
		{"cut in a number", mysqlStart + billTable + " AUTO_INCREMENT=10", "line 2:", "cut short"},
		{"cut in a keyword", mysqlStart + "INSE", "line 2:", "cut short"},
		{"cut between rows", mysqlStart + insertLeaf + "('a',5)", "line 2:", "cut short"},
		{"cut in a string", mysqlStart + insertLeaf + "('a',5);\nINSERT INTO t VALUES ('a;", "line 3:", "cut short"},
		{"cut in a COPY", copyLeaf + "1\ta\t5\t1\n", "line 1:", "cut short"},
		{"cut between statements", "-- MySQL dump 10.13\n-- Server version\t8.0\n" + billTable + " AUTO_INCREMENT=5;\n", "line 2:", "cut short"},
		{"no semicolon after rows", insertLeaf + "('a',5)\n" + insertLeaf + "('b',6);", "line 1:", "closing ;"},
		{"no semicolon after a table", billTable + "\nCREATE TABLE b (id bigint) AUTO_INCREMENT=5;", "line 1:", "closing ;"},
		{"text before a statement", "Our tables\n" + billTable + " AUTO_INCREMENT=5;\nSELECT setval('a', 5);", "line 1:", "no SQL statement"},
		{"only a schema", "CREATE SEQUENCE a START 5;", "", "both schema and data"},
		{"only data", "INSERT INTO `leaf_alloc` VALUES ('a',5);", "", "--complete-insert"},
		{"a value too few", insertLeaf + "\n('a',5),\n('b');", "line 3:", "1 values for 2"},
		{"a row with no value", insertLeaf + "('a',5);\nINSERT INTO leaf_alloc (biz_tag) VALUES ('b');", "", "lacks the usual columns"},
		{"rows from a query", "INSERT INTO leaf_alloc (biz_tag, max_id) SELECT 'a', 5;", "line 1 ", "computes its rows"},
		{"an update", insertLeaf + "('a',5);\nUPDATE leaf_alloc SET max_id = 9;", "line 2 ", "computes its rows"},
		{"a sum", insertLeaf + "('a',5+1);", "line 1:", "expression"},
		{"a computed setval", "SELECT setval('a', (SELECT max(id) FROM t));", "line 1:", "no plain name and number"},
		{"a NULL", copyLeaf + "1\ta\t5\t1\n2\tb\t\\N\t1\n\\.\n", `"b"`, "has no value"},
		{"too high", billTable + " AUTO_INCREMENT=18446744073709551615;", `"bill"`, "64-bit"},
		{"an unclear backslash", insertLeaf + `('a\\b',5);`, "line 1:", "SET NAMES"},
		{"an unclear quote", `INSERT INTO t VALUES ('a\',5);`, "line 1:", "SET NAMES"},
		{"Unicode escapes", postgresStart + insertLeaf + `(U&'\8BA2',5);`, "line 2:", "U&"},
		{"a declared charset", "SET NAMES latin1;\n" + insertLeaf + "('caf\xc3\xa9',5);", "line 2:", "utf8mb4"},
		{"a name in Latin-1", "CREATE TABLE `caf\xe9` (id bigint) AUTO_INCREMENT=5;", "line 1:", "UTF-8"},
		{"a backslash within a character", "SET NAMES gbk;\nINSERT INTO t VALUES ('\x95\\');", "line 2:", "half of a character"},
		{"lost characters", insertLeaf + "('??',5);", "line 1:", "lost characters"},
		{"a long key", insertLeaf + "('" + strings.Repeat("k", 10_000) + "',5);", "line 1:", "1 KiB"},
		{"a damaged token", "INSERT INTO tiny_id_token (token, biz_type) VALUES (s3cret, 'a');", "line 1:", "expression"},
	})
}

// repeated is a text many times over, which is never in memory as a whole.
func repeated(text string, times int) io.Reader {
	readers := make([]io.Reader, times)
	for i := range readers {
		readers[i] = strings.NewReader(text)
	}
	return io.MultiReader(readers...)
}

func TestDumpIsReadAsAStream(t *testing.T) {
	rows, blob := strings.Repeat(`(7,'it\'s (a); row'),`, 1<<10), strings.Repeat("ab\\'", 8<<10)
	dump := io.MultiReader(
		strings.NewReader(billTable+" AUTO_INCREMENT=5;\nINSERT INTO `bill` VALUES "), repeated(rows, 1<<9),
		strings.NewReader("(8,'"), repeated(blob, 1<<9), strings.NewReader("');\n"+insertLeaf+"('a',5);"))
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	p, err := planOfFile(dump, Options{})
	runtime.ReadMemStats(&after)
	if err != nil {
		t.Fatal(err)
	}
	if got := describe(p); got != "a=5 bill=8" {
		t.Errorf("got %q", got)
	}
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 8<<20 {
		t.Errorf("a line of 32 MiB took %d bytes", allocated)
	}
}
