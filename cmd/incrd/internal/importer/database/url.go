package database

import (
	"context"
	"errors"
	"net/url"
	"strings"
)

// A location is a parsed URL.
type location struct {
	product, addr              string
	password, passwordVariable string
	connect                    func(context.Context) (session, error)
}

var schemes = map[string]func(*url.URL) (*location, error){
	"mysql": locateMySQL, "mysql2": locateMySQL, "mariadb": locateMySQL,
	"postgres": locatePostgres, "postgresql": locatePostgres, "pgsql": locatePostgres,
}

// splitScheme also takes JDBC's jdbc:mysql:// and SQLAlchemy's mysql+pymysql://.
func splitScheme(source string) (scheme, rest string) {
	scheme, rest, ok := strings.Cut(source, "://")
	if !ok {
		return "", ""
	}
	scheme, _, _ = strings.Cut(strings.TrimPrefix(strings.ToLower(scheme), "jdbc:"), "+")
	return scheme, rest
}

// IsURL reports whether a source names a database that Read knows.
func IsURL(source string) bool {
	scheme, _ := splitScheme(source)
	return schemes[scheme] != nil
}

// errBadURL stands for the parsers' errors, which quote the URL.
var errBadURL = errors.New("the source is not a URL of the form mysql://user:password@host:port/database, or postgres://; " +
	"percent-encode any / ? # or % in the password, and any @ after the host")

func parseURL(source string) (*location, error) {
	scheme, rest := splitScheme(source)
	u, err := url.Parse(scheme + "://" + rest)
	// An @ after the host means that the host is really the start of a password.
	if err != nil || schemes[scheme] == nil || strings.Contains(u.EscapedPath()+u.RawQuery, "@") || strings.Contains(rest, "#") {
		return nil, errBadURL
	}
	if _, err := url.ParseQuery(u.RawQuery); err != nil {
		return nil, errBadURL
	}
	return schemes[scheme](u)
}
