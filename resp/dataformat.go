package resp

import (
	"errors"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer"
)

// A formatRefusal is the reason why a data format cannot be used yet. Finding out can take a whole wait for a leader,
// so a batch remembers the refusal for its later commands.
type formatRefusal struct {
	format dataformat.Version
	err    error
}

// requireFormat refuses operations that the active data format does not have.
func (c *conn) requireFormat(ops []op.Op) error {
	format := dataformat.OldestServed
	for i := range ops {
		needs, _ := fsm.Needs(&ops[i]) // the leader refuses an operation that no data format has
		format = max(format, needs)
	}
	if format == dataformat.OldestServed {
		return nil
	}
	if c.refusal.err != nil && format >= c.refusal.format {
		if errors.Is(c.refusal.err, issuer.ErrLoading) {
			c.server.formats.Stats().Loading.Add(1) // RequireFormat counted only the first
		}
		return c.refusal.err
	}
	err := c.server.formats.RequireFormat(format)
	if err != nil {
		c.refusal = formatRefusal{format, err}
	}
	return err
}

// A formatGate says whether the cluster may use a data format. The gate is the issuer, except in tests.
type formatGate interface {
	// RequireFormat returns nil or an error for the client, and may wait for a leader.
	RequireFormat(format dataformat.Version) error
	Stats() *issuer.Stats
}
