package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/cmd/incrd/internal/importer/database"
	"github.com/incrd/incrd/cmd/incrd/internal/ledger"
)

type ledgerCommand struct {
	Pattern    string        `arg:"" help:"A key whose rule has LEDGER, or a pattern with one * for many."`
	Period     string        `help:"Only the entries of this period, such as 2026 or 202612." placeholder:"P"`
	JSON       bool          `name:"json" help:"Write JSON, with every text as it is, instead of CSV."`
	Check      string        `help:"Compare the ledgers with this database, a postgres:// or mysql:// URL. Write only the differences, and fail if there are any. Needs --query. Put the password in PGPASSWORD or MYSQL_PWD, since ps shows the URL." placeholder:"URL"`
	Query      string        `help:"For --check: a query that gives a row for each use of an ID, as the ID or as the key and the ID." placeholder:"SQL"`
	Grace      time.Duration `default:"30s" help:"For --check: the longest time from taking a number to its commit (${default})." placeholder:"DURATION"`
	connection `embed:""`
}

func (c *ledgerCommand) Run(ctx context.Context) error {
	switch {
	case (c.Check == "") != (c.Query == ""):
		return errors.New("--check and --query go together; give the database's URL and a query for its IDs")
	case c.Check != "" && !database.IsURL(c.Check):
		return errors.New("--check needs a URL that begins with postgres:// or mysql://")
	case c.Grace < 0:
		return errors.New("--grace cannot be negative; give the length of your longest transaction")
	}
	output := ledger.Output{Writer: os.Stdout, JSON: c.JSON}
	return c.with(ctx, func(client *redis.Client) error {
		ledgers := ledger.Select(client, c.Pattern, c.Period)
		if c.Check == "" {
			return ledgers.Export(ctx, output)
		}
		return ledgers.Check(ctx, ledger.Comparison{Rows: c.rows, Grace: c.Grace, After: time.After, Notes: os.Stderr}, output)
	})
}

func (c *ledgerCommand) rows(ctx context.Context, take func([]sql.NullString) error) error {
	replica, err := database.Rows(ctx, c.Check, c.Query, take)
	if replica {
		fmt.Fprintln(os.Stderr, "warning: the database may be a replica, whose rows may lag; check the primary before you void a number")
	}
	return err
}
