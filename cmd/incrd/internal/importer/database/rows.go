package database

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/incrd/incrd/cmd/incrd/internal/importer/schema"
)

// Rows visits each row of one statement. The cells are valid only during the visit. replica means that the server may
// be a replica, whose rows may lag.
func Rows(ctx context.Context, url, statement string, take func(cells []sql.NullString) error) (replica bool, err error) {
	var doubts replicaSink
	err = visit(ctx, url, &doubts, func(s session) error {
		if err := s.query(ctx, statement, func(r row) error { return take(r.cells) }); err != nil {
			return fmt.Errorf("--query: %w", err)
		}
		return nil
	})
	return doubts.raised, err
}

// A replicaSink takes the one doubt that connecting can raise. Nothing else of a Sink is used without a catalog.
type replicaSink struct {
	schema.Sink
	raised bool
}

func (s *replicaSink) Doubt(schema.Name, string, ...any) { s.raised = true }
