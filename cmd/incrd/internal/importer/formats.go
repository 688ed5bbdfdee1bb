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

// signatures tell the binary formats that people hold counters in, and that an
// import does not read. The first match counts.
var signatures = []struct {
	offset             int
	mark, name, remedy string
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

// textFormats are those whose marks a title could hold too. They only explain
// why a text has no header.
var textFormats = []struct {
	mark         *regexp.Regexp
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
		if bytes.HasPrefix(head[min(s.offset, len(head)):], []byte(s.mark)) {
			return unreadFormat(s.name, s.remedy)
		}
	}
	return nil
}

func checkTextFormat(text string) error {
	for _, f := range textFormats {
		if f.mark.MatchString(text[:min(len(text), headBytes)]) {
			return unreadFormat(f.name, f.remedy)
		}
	}
	return nil
}
