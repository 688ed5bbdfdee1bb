package database

import (
	"context"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/incrd/incrd/cmd/incrd/internal/importer/schema"
)

// The server's error codes and types.
const (
	postgresDenied      = "42501"
	postgresLockTimeout = "55P03"

	byteaType  = 17
	bpcharType = 1042
)

const maxRowBytes = 16 << 20

func locatePostgres(u *url.URL) (*location, error) {
	if u.Hostname() == "" && u.Query().Get("host") == "" {
		return nil, errBadURL
	}
	u.Scheme = "postgres"
	config, err := pgconn.ParseConfig(u.String())
	if err != nil {
		return nil, errors.New("cannot use the URL's port or parameters, or a PG* variable; sslmode and the others are libpq's, and its files must exist")
	}
	config.RuntimeParams["client_encoding"] = "UTF8"
	config.MaxProtocolMessageBodyLen = maxRowBytes
	_, addr := pgconn.NetworkAddress(config.Host, config.Port)
	return &location{
		product: "PostgreSQL", addr: addr, password: config.Password, passwordVariable: "PGPASSWORD",
		connect: func(ctx context.Context) (session, error) {
			conn, err := pgconn.ConnectConfig(ctx, config)
			if err != nil {
				return nil, tellingAttempt(err)
			}
			return &postgresSession{conn: conn, addr: addr}, nil
		},
	}, nil
}

// tellingAttempt picks from a failure that has a line for each attempt, with and without TLS.
func tellingAttempt(err error) error {
	if reply, ok := errors.AsType[*pgconn.PgError](err); ok {
		return reply
	}
	if attempts, ok := errors.Unwrap(err).(interface{ Unwrap() []error }); ok {
		return attempts.Unwrap()[len(attempts.Unwrap())-1]
	}
	return err
}

type postgresSession struct {
	conn *pgconn.PgConn
	addr string
	// fills has the columns that each sequence fills, once the tables have been listed.
	fills map[name][]filledColumn
}

func (s *postgresSession) close() {
	ctx, cancel := context.WithTimeout(context.Background(), connectTimeout)
	defer cancel()
	_ = s.conn.Close(ctx)
}

func (*postgresSession) quote(name string) string {
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// postgresSettings last for one transaction, since a pooler may pass the connection
// on. Without row security, a policy that would hide rows is an error.
var postgresSettings = fmt.Sprintf(`SELECT set_config('lock_timeout', '%d', true), set_config('statement_timeout', '%d', true),
	set_config('row_security', 'off', true), set_config('bytea_output', 'hex', true)`, lockTimeout.Milliseconds(), statementTimeout.Milliseconds())

// query has a transaction for each statement, as one for all could run out of locks.
func (s *postgresSession) query(ctx context.Context, statement string, visit func(row) error) error {
	err := bounded(ctx, func(ctx context.Context) error {
		var batch pgconn.Batch
		const own = 2
		for _, text := range []string{"BEGIN READ ONLY", postgresSettings, own: statement, "ROLLBACK"} {
			batch.ExecParams(text, nil, nil, nil, nil)
		}
		results := s.conn.ExecBatch(ctx, &batch)
		for i := 0; results.NextResult(); i++ {
			if i != own {
				_, _ = results.ResultReader().Close() // results.Close has any error.
			} else if err := visitResult(results.ResultReader(), visit); err != nil {
				return err // Nothing more is asked of the session.
			}
		}
		return results.Close()
	})
	if reply, ok := errors.AsType[*pgconn.PgError](err); ok {
		switch reply.Code {
		case postgresLockTimeout:
			return errLocked
		case postgresDenied:
			return fmt.Errorf("%w; the URL's user must be able to read all of it", err)
		}
	}
	return err
}

func visitResult(result *pgconn.ResultReader, visit func(row) error) error {
	fields := result.FieldDescriptions()
	r := row{make([]string, len(fields)), make([]sql.NullString, len(fields))}
	for i, field := range fields {
		r.columns[i] = field.Name
	}
	for result.NextRow() {
		for i, value := range result.Values() {
			r.cells[i] = sql.NullString{String: postgresText(string(value), fields[i].DataTypeOID), Valid: value != nil}
		}
		if err := visit(r); err != nil {
			return err
		}
	}
	_, err := result.Close()
	return err
}

// postgresText returns a cell as an application would have written it.
func postgresText(text string, dataType uint32) string {
	switch dataType {
	case bpcharType:
		return strings.TrimRight(text, " ")
	case byteaType:
		raw, _ := hex.DecodeString(strings.TrimPrefix(text, `\x`))
		return string(raw)
	}
	return text
}

func (s *postgresSession) doubtReplica(ctx context.Context, sink schema.Sink) error {
	return s.query(ctx, `SELECT pg_is_in_recovery(), EXISTS (SELECT FROM pg_subscription s JOIN pg_database d ON d.oid = s.subdbid
		WHERE d.datname = current_database())`, func(r row) error {
		switch {
		case r.text(0) == "t":
			sink.Doubt(schema.Replica, replicaDoubt, s.addr, "is in recovery")
		case r.text(1) == "t":
			sink.Doubt(schema.Replica, replicaDoubt, s.addr, "subscribes to a publisher, whose sequences it does not follow")
		}
		return nil
	})
}
