package fsm

import "fmt"

// All of Redis's numbered databases share one set of keys here, or a key that had counted in one would
// start again in another. So that two applications do not share a key unawares, it belongs to the
// first database other than 0 that writes it. Database 0 reaches every key.

// Databases is how many numbers SELECT takes, as in a default Redis.
const Databases = 16

// reachedBy reports whether an operation's database may use the counter.
func (rec *record) reachedBy(op *Op) bool {
	return op.Database == 0 || rec.database == 0 || rec.database == op.Database
}

// claim gives a counter that belongs to no database to that of an operation, if the operation goes on to save it.
func (t *txn) claim(op *Op, c *counter) {
	if t.format >= Format3 && c.database == 0 && !op.Kind.Reads() {
		c.database = op.Database
	}
}

func (c *counter) refuseDatabase() Result {
	return refusal(OtherDatabase, fmt.Sprintf("%[1]s belongs to database %[2]d, and all databases share one set of keys; "+
		"give each application its own key prefix, or to share the key: SELECT %[2]d", Quote(c.key), c.database))
}
