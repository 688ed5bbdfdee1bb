package fsm

import (
	"github.com/incrd/incrd/internal/codec"
)

// For MAXKEYS, a counter's record has the identity of the token that created it, and the creator table counts each
// token's live keys. Tokens without MAXKEYS are counted too, so a limit that is set later holds for the keys that they
// already have. A count outlives its token, since the same secret may be added again.
//
// A long flush cannot visit the counts. So each count has the version of the latest long flush before it was written,
// and a count from before the present one is 0.

func (t *txn) keysCreatedBy(token int64) int64 {
	r := codec.NewReader(t.rows.Get(numberedKey(creatorTable, token)))
	if keys, flushedVersion := r.Int(), r.Int(); flushedVersion == t.work.purge.flushedVersion {
		return keys
	}
	return 0
}

// countCreated changes a token's count of live keys, and removes a count of 0.
func (t *txn) countCreated(token, change int64) {
	if token == 0 {
		return
	}
	row := numberedKey(creatorTable, token)
	if keys := t.keysCreatedBy(token) + change; keys > 0 {
		t.rows.Put(row, codec.AppendInt(codec.AppendInt(nil, keys), t.work.purge.flushedVersion))
	} else {
		t.rows.Delete(row)
	}
}
