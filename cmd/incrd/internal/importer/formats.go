package importer

import (
	"bytes"
	"fmt"
	"regexp"
)

const (
	fromRedis   = "and run incrd import redis://127.0.0.1:6390"
	fromArchive = "run pg_restore -f - FILE | incrd import -"
	aofName     = "a Redis append-only file"
	aofRemedy   = "serve a copy of Redis's folder with redis-server --bind 127.0.0.1 --port 6390 --appendonly yes --dir COPY, " + fromRedis
	rdbRemedy   = "serve it with redis-server --bind 127.0.0.1 --port 6390 --dir FOLDER --dbfilename FILE, " + fromRedis
)

// signatures identify binary file formats that may contain counters, but that an import does not read. The first match
// counts.
var signatures = []struct {
	offset              int
	magic, name, remedy string
}{
	{0, "REDIS00", "a Redis snapshot (RDB)", rdbRemedy},
	{0, "VALKEY0", "a Valkey snapshot (RDB)", "serve it with valkey-server --bind 127.0.0.1 --port 6390 --dir FOLDER --dbfilename FILE, " + fromRedis},
	{0, "PGDMP", "an archive in pg_dump's custom format", fromArchive},
	{0, "toc.dat\x00", "an archive in pg_dump's tar format", fromArchive},
	{0, "PGCOPY\n\xff", "PostgreSQL's binary COPY", "copy the table again WITH (FORMAT csv, HEADER)"},
	{0, "\xfebin", "a MySQL binary log", "run incrd import mysql://USER@HOST/DATABASE"},
	{0, "SQLite format 3\x00", "an SQLite database", "run sqlite3 FILE .dump | incrd import -"},
	{0, "PK\x03\x04", "a workbook or a zip file", "save the sheet as CSV in UTF-8, or run unzip -p FILE | incrd import -"},
	{0, "\xd0\xcf\x11\xe0", "an Excel workbook", "save the sheet as CSV in UTF-8"},
	{0, "PAR1\x15", "a Parquet file", `run duckdb -csv -c "FROM read_parquet('FILE')" | incrd import -`},
	{0, "\x1f\x8b", "compressed with gzip", "run gzip -dc FILE | incrd import -"},
	{0, "\x28\xb5\x2f\xfd", "compressed with zstd", "run zstd -dc FILE | incrd import -"},
	{0, "\xfd7zXZ\x00", "compressed with xz", "run xz -dc FILE | incrd import -"},
	{0, "\x04\x22\x4d\x18", "compressed with lz4", "run lz4 -dc FILE | incrd import -"},
	{0, "7z\xbc\xaf", "a 7-Zip archive", "run 7z e -so FILE | incrd import -"},
	{4, "1AY&SY", "compressed with bzip2", "run bzip2 -dc FILE | incrd import -"},
	{257, "ustar\x00", "a tar archive", "run tar -xOf FILE | incrd import -"},
	{257, "ustar  \x00", "a tar archive", "run tar -xOf FILE | incrd import -"},
}

// textFormats identify text formats that an import does not read. A table's title could match too, so the patterns are
// tried only to explain why a file has no header.
var textFormats = []struct {
	pattern      *regexp.Regexp
	name, remedy string
}{
	{regexp.MustCompile(`^(#TS:\d+\s+)?\*\d+\s+\$\d+\s`), aofName, aofRemedy},
	{regexp.MustCompile(`^file \S+ seq \d+ type [bi]`), "the manifest of " + aofName, aofRemedy},
	{regexp.MustCompile(`(?m)^\s*(\[\s*)?\{\s*"[^"]*"\s*:`), "JSON below a comment or other text", "delete that text"},
	{regexp.MustCompile(`<mysqldump\b|<pma_xml_export\b`), "a dump in XML", "dump again as SQL"},
	{regexp.MustCompile(`^\s*<\?xml`), "XML of another kind than mysql -X prints", "export the table as CSV"},
	{regexp.MustCompile(`\\begin\{(tabular|longtable)\}`), "a table in LaTeX", "print it again with psql --csv"},
	{regexp.MustCompile(`(?m)^\.TS$`), "a table in troff", "print it again with psql --csv"},
	{regexp.MustCompile(`(?m)^\|====$`), "a table in AsciiDoc", "print it again with psql --csv"},
}

func unreadFormat(name, remedy string) error {
	return fmt.Errorf("this is %s, which the import does not read; %s", name, remedy)
}

func checkSignature(head []byte) error {
	for _, s := range signatures {
		if bytes.HasPrefix(head[min(s.offset, len(head)):], []byte(s.magic)) {
			return unreadFormat(s.name, s.remedy)
		}
	}
	return nil
}

func checkTextFormat(text string) error {
	for _, f := range textFormats {
		if f.pattern.MatchString(text[:min(len(text), headBytes)]) {
			return unreadFormat(f.name, f.remedy)
		}
	}
	return nil
}

// otherDialects are the SQL dialects that the import does not read. Each query gives a table that the import does read.
var otherDialects = []struct {
	pattern     *regexp.Regexp
	name, query string
}{
	{
		regexp.MustCompile(`(?im)^\s*(GO\s*$|SET (IDENTITY_INSERT|ANSI_NULLS)\s|(USE|CREATE TABLE|INSERT( INTO)?) \[\w+\](\.|\s*$))|\bIDENTITY ?\(\d+, ?\d+\)`), "SQL Server",
		"SELECT OBJECT_NAME(object_id) AS [key], CAST(COALESCE(last_value, seed_value) AS bigint) AS value, CAST(increment_value AS bigint) AS increment_by " +
			"FROM sys.identity_columns WHERE OBJECTPROPERTY(object_id, 'IsUserTable') = 1 " +
			"UNION ALL SELECT name, CAST(current_value AS bigint), CAST(increment AS bigint) FROM sys.sequences",
	},
	{
		regexp.MustCompile(`(?im)\sN?VARCHAR2 ?\(|\sNOORDER\b|\sNUMBER ?\([\d*]|^\s*(REM INSERTING|SET DEFINE OFF)`), "Oracle",
		`SELECT sequence_name AS "key", TO_CHAR(last_number) AS "value", increment_by FROM user_sequences`,
	},
}

// ownDialects matches signs of the dialects that are read. In a file with such a sign, a match of otherDialects is only
// text in a row.
var ownDialects = regexp.MustCompile(`(?i)/\*!\d|\bENGINE ?=|-- (MySQL|MariaDB|PostgreSQL database) dump|\bPRAGMA\s|\bAUTO_?INCREMENT\b|\b(set|next)val ?\(|^-- Adminer`)

func checkDialect(head string) error {
	for _, d := range otherDialects {
		if d.pattern.MatchString(head) && !ownDialects.MatchString(head) {
			return fmt.Errorf("this is a script for %s, which the import does not read; run this there, save its result as CSV with a header, and import that: %s",
				d.name, d.query)
		}
	}
	return nil
}
