package database

import (
	"net/url"
	"strings"
	"testing"
)

func TestSpellingsOfAURL(t *testing.T) {
	for source, want := range map[string]string{
		"mysql://u:p%40ss@db/shop":                              "MySQL db:3306 p@ss",
		"MariaDB://u:p@ss@[::1]:7/shop":                         "MySQL [::1]:7 p@ss",
		"mysql+pymysql://u:pw@db:7/shop?charset=latin1":         "MySQL db:7 pw",
		"jdbc:mysql://db:7/shop?user=u&password=pw":             "MySQL db:7 pw",
		"mysql2://u:pw@/shop?socket=/run/db":                    "MySQL /run/db pw",
		"postgresql+psycopg2://u:pw@db:7/shop":                  "PostgreSQL db:7 pw",
		"jdbc:postgresql://db:7/shop?user=u&password=p%40ss":    "PostgreSQL db:7 p@ss",
		"postgres:///shop?host=/run/db&port=7&password=pw":      "PostgreSQL /run/db/.s.PGSQL.7 pw",
		"postgres://u:p@ss@db:7/shop?sslmode=require&options=x": "PostgreSQL db:7 p@ss",
	} {
		at, err := parseURL(source)
		if err != nil || !IsURL(source) {
			t.Errorf("%s: %v", source, err)
		} else if got := at.product + " " + at.addr + " " + at.password; got != want {
			t.Errorf("%s: got %s, want %s", source, got, want)
		}
	}
	for _, source := range []string{"mysql", "mysql.csv", "redis://db", "postgres+dump.sql"} {
		if IsURL(source) {
			t.Errorf("%s is taken for a database", source)
		}
	}
}

// None of these gets as far as a connection.
func TestABadURLShowsNoPassword(t *testing.T) {
	for _, scheme := range []string{"mysql://", "postgres://"} {
		for _, rest := range []string{
			"", "/shop", "u:s3cret@/shop", "u:s3cret%zz@db", "u:12/s3cret@db", "u:12?s3cret@db", "u:12#s3cret@db", "u:s3cret",
			"db?password=s3cret%", "db?password=s3cret&sslmode=s3cret",
		} {
			if _, err := parseURL(scheme + rest); err == nil || strings.Contains(err.Error(), "s3cret") {
				t.Errorf("%s%s: got the error %v", scheme, rest, err)
			}
		}
	}
}

func TestMySQLNeverIgnoresAWishForTLS(t *testing.T) {
	for query, want := range map[string]string{
		"": "preferred", "ssl-mode=REQUIRED": "skip-verify", "sslMode=VERIFY_IDENTITY": "true", "useSSL=false": "false", "tls=true": "true",
		"ssl-mode=VERIFY_CA": "", "ssl-ca=ca.pem": "", "verifyServerCertificate=true": "", "useSSL=false&sslMode=REQUIRED": "",
	} {
		config, err := mysqlConfig(&url.URL{Host: "db", RawQuery: query})
		if (err != nil) != (want == "") || err == nil && config.TLSConfig != want {
			t.Errorf("%q: got %+v and %v, want %q", query, config, err, want)
		}
	}
}
