package fsm

import (
	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
)

// All of Redis's numbered databases share one set of keys here; otherwise a key that had counted in one database would
// start again in another. To keep two applications from sharing a key unawares, a key belongs to the first database
// other than 0 that writes it. Database 0 reaches every key.

// reachedBy reports whether an operation's database may use the counter.
func (rec *record) reachedBy(o *op.Op) bool {
	return o.Database == 0 || rec.database == 0 || rec.database == o.Database
}

// assignDatabase gives an unowned counter to the operation's database. The change lasts only if the operation saves.
func (t *txn) assignDatabase(o *op.Op, c *counter) {
	if t.format >= dataformat.V3 && c.database == 0 && !o.Kind.Reads() {
		c.database = o.Database
	}
}

func (c *counter) refuseDatabase() op.Result {
	return refusal(op.OtherDatabase, "%[1]s belongs to database %[2]d, and all databases share one set of keys; "+
		"give each application its own key prefix, or to share the key: SELECT %[2]d", op.Quote(c.key), c.database)
}
