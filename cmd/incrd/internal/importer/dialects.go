package importer

import (
	"fmt"
	"regexp"
)

// otherDialects are those whose scripts the import does not read. Each query gives a table that it does.
var otherDialects = []struct {
	mark        *regexp.Regexp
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

// ownDialects has marks of the dialects that are read. With one of them, another's mark is only text in a row.
var ownDialects = regexp.MustCompile(`(?i)/\*!\d|\bENGINE ?=|-- (MySQL|MariaDB|PostgreSQL database) dump|\bPRAGMA\s|\bAUTO_?INCREMENT\b|\b(set|next)val ?\(|^-- Adminer`)

func checkDialect(head string) error {
	for _, d := range otherDialects {
		if d.mark.MatchString(head) && !ownDialects.MatchString(head) {
			return fmt.Errorf("this is a script for %s, which the import does not read; run this there, save its result as CSV with a header, and import that: %s",
				d.name, d.query)
		}
	}
	return nil
}
