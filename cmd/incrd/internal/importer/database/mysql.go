package database

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/incrd/incrd/cmd/incrd/internal/importer/schema"
)

// The server's error numbers.
const (
	mysqlDatabaseDenied = 1044
	mysqlNoDatabase     = 1046
	mysqlSyntax         = 1064
	mysqlTableDenied    = 1142
	mysqlColumnDenied   = 1143
	mysqlLockTimeout    = 1205
	mysqlNeedsPrivilege = 1227
)

func isMySQLError(err error, numbers ...uint16) bool {
	reply, ok := errors.AsType[*mysql.MySQLError](err)
	return ok && slices.Contains(numbers, reply.Number)
}

// mysqlTLS gives the driver's word for each of mysql's --ssl-mode, and for its own.
var mysqlTLS = map[string]string{
	"disabled": "false", "preferred": "preferred", "required": "skip-verify", "verify_identity": "true",
	"false": "false", "skip-verify": "skip-verify", "true": "true",
}

func locateMySQL(u *url.URL) (*location, error) {
	config, err := mysqlConfig(u)
	if err != nil {
		return nil, err
	}
	return &location{
		product: "MySQL", addr: config.Addr, password: config.Passwd, passwordVariable: "MYSQL_PWD",
		connect: func(ctx context.Context) (session, error) { return connectMySQL(ctx, config) },
	}, nil
}

// mysqlConfig ignores the parameters of other drivers, such as a charset, unless they bear on TLS.
func mysqlConfig(u *url.URL) (*mysql.Config, error) {
	config := mysql.NewConfig()
	config.Logger = &mysql.NopLogger{}
	config.User, config.DBName = u.User.Username(), strings.TrimPrefix(u.Path, "/")
	config.Passwd, _ = u.User.Password()
	if u.Hostname() != "" {
		config.Net, config.Addr = "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306"))
	}
	for parameter, values := range u.Query() {
		switch parameter, value := strings.ToLower(parameter), values[0]; {
		case parameter == "user":
			config.User = value
		case parameter == "password":
			config.Passwd = value
		case parameter == "socket" || parameter == "unix_socket":
			config.Net, config.Addr = "unix", value
		case slices.Contains([]string{"ssl-mode", "sslmode", "ssl_mode", "usessl", "ssl", "tls"}, parameter):
			mode := mysqlTLS[strings.ToLower(value)]
			if mode == "" || config.TLSConfig != "" {
				return nil, errMySQLTLS
			}
			config.TLSConfig = mode
		case strings.Contains(parameter, "ssl") || strings.Contains(parameter, "tls") || strings.Contains(parameter, "cert"):
			return nil, errMySQLTLS
		}
	}
	if config.Addr == "" {
		return nil, errBadURL
	}
	config.TLSConfig = cmp.Or(config.TLSConfig, "preferred")
	config.Passwd = cmp.Or(config.Passwd, os.Getenv("MYSQL_PWD"))
	return config, nil
}

var errMySQLTLS = errors.New("give the URL one TLS parameter: ssl-mode, with DISABLED, PREFERRED, REQUIRED or VERIFY_IDENTITY; " +
	"for a private CA, set SSL_CERT_FILE")

type mysqlSession struct {
	pool *sql.DB
	conn *sql.Conn
	addr string
	// schema is the URL's database as the server spells it, or empty.
	schema   string
	counters mysqlCounters
}

func connectMySQL(ctx context.Context, config *mysql.Config) (session, error) {
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	s := &mysqlSession{pool: sql.OpenDB(connector), addr: config.Addr}
	if err := s.setUp(ctx); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *mysqlSession) setUp(ctx context.Context) (err error) {
	if s.conn, err = s.pool.Conn(ctx); err != nil {
		return err
	}
	for _, statement := range []string{
		// A server may be set to ignore the charset of the handshake.
		"SET NAMES utf8mb4",
		// MySQL 8 otherwise shows an AUTO_INCREMENT that is up to a day old. A limit on rows would hide counters.
		fmt.Sprintf("SET SESSION lock_wait_timeout = %.0f, sql_select_limit = 18446744073709551615 /*!80003 , information_schema_stats_expiry = 0 */",
			lockTimeout.Seconds()),
		// A mere read-only transaction would be committed by DDL, which would then run.
		"SET SESSION TRANSACTION READ ONLY",
	} {
		if _, err := s.conn.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return s.conn.QueryRowContext(ctx, "SELECT COALESCE(DATABASE(), '')").Scan(&s.schema)
}

func (s *mysqlSession) close() {
	if s.conn != nil {
		_ = s.conn.Close()
	}
	_ = s.pool.Close()
}

func (*mysqlSession) quote(name string) string {
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}

func (s *mysqlSession) query(ctx context.Context, statement string, visit func(row) error) error {
	return s.queryWith(ctx, statement, nil, visit)
}

// queryWith is query for a statement with parameters.
func (s *mysqlSession) queryWith(ctx context.Context, statement string, parameters []any, visit func(row) error) error {
	err := bounded(ctx, func(ctx context.Context) error {
		rows, err := s.conn.QueryContext(ctx, statement, parameters...)
		if err != nil {
			return err
		}
		defer func() { _ = rows.Close() }()
		columns, err := rows.Columns()
		r, into := row{columns, make([]sql.NullString, len(columns))}, make([]any, len(columns))
		for i := range into {
			into[i] = &r.cells[i]
		}
		for err == nil && rows.Next() {
			if err = rows.Scan(into...); err == nil {
				err = visit(r)
			}
		}
		return cmp.Or(err, rows.Err())
	})
	switch {
	case isMySQLError(err, mysqlLockTimeout):
		return errLocked
	case isMySQLError(err, mysqlTableDenied, mysqlColumnDenied):
		return fmt.Errorf("%w; the URL's user needs SELECT on it", err)
	case isMySQLError(err, mysqlNoDatabase):
		return fmt.Errorf("%w; end the URL with /database", err)
	}
	return err
}

// doubtReplica tries every way to detect a replica, since each statement may be refused or show nothing. To
// be sure of finding a replica that takes writes, the user needs REPLICATION CLIENT on MySQL, or REPLICA MONITOR on
// MariaDB. A user without the privilege gets no error, only the weaker checks.
func (s *mysqlSession) doubtReplica(ctx context.Context, sink schema.Sink) error {
	for _, sign := range []struct{ statement, means string }{
		{"SHOW ALL SLAVES STATUS", "replicates"}, // MariaDB's, which has the named connections too
		{"SHOW REPLICA STATUS", "replicates"},
		{"SHOW SLAVE STATUS", "replicates"}, // before MySQL 8.0.22
		// These need no privilege.
		{"SHOW GLOBAL STATUS WHERE variable_name IN ('Slave_running', 'Slaves_running') AND value NOT IN ('OFF', '0')", "replicates"},
		{"SHOW GLOBAL VARIABLES WHERE variable_name IN ('read_only', 'super_read_only', 'innodb_read_only') AND value NOT IN ('OFF', '0')", "is read-only"},
	} {
		found := false
		err := s.query(ctx, sign.statement, func(row) error { found = true; return nil })
		if found {
			sink.Doubt(schema.Replica, replicaDoubt, s.addr, sign.means)
			return nil
		} else if err != nil && !isMySQLError(err, mysqlSyntax, mysqlNeedsPrivilege) {
			return err
		}
	}
	return nil
}
