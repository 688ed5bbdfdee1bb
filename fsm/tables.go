package fsm

import (
	"encoding/binary"
)

// The first byte of a row's key names the table. The byte also keeps the empty counter name from becoming an empty key,
// which bbolt rejects.
const (
	stateRow        = "!"  // State
	seedRow         = "#"  // op.Seed
	creatorTable    = "b"  // a token's identity → how many live keys the token has created
	counterTable    = "c"  // key → record
	deadlineTable   = "d"  // deadline, then what is due: see expireSome → nothing
	purgeRow        = "f"  // purge
	generatorTable  = "g"  // name → op.Generator
	holderTable     = "h"  // generator and holder → the holder's worker number
	creationTable   = "i"  // the version that created a counter → its key: the order of SCAN
	workerTable     = "k"  // generator settings → worker
	ledgerTable     = "l"  // a ledger's number, then a row of that ledger; see ledger.go
	onceTable       = "o"  // key and request ID → onceRecord
	positionTable   = "p"  // generator settings → record
	shareTable      = "q"  // a token's identity → how many ONCE records the token has made
	ruleTable       = "r"  // pattern → rule.Rule
	sessionTable    = "s"  // session → its latest logged request's results
	tokenTable      = "t"  // the op.TokenHash of a secret → op.Reach
	surveyRow       = "u"  // survey
	surveyEditsRow  = "u+" // the Arg of a survey's op.KindConfigure
	tombstoneTable  = "v"  // a slot of key hashes → the version of its latest deletion
	refitRow        = "w"  // refit
	refitNextRow    = "w+" // the counter row at which the refit's sweeps go on
	retirementTable = "x"  // node ID → nothing
)

// present is the value of a row whose key says everything.
var present = []byte{}

// numberedKey is a row key that sorts by a non-negative number.
func numberedKey(table string, n int64) string {
	return string(binary.BigEndian.AppendUint64([]byte(table), uint64(n)))
}

// splitNumberedKey returns the number of a numberedKey and what follows it.
func splitNumberedKey[T string | []byte](key T) (int64, T) {
	return int64(binary.BigEndian.Uint64([]byte(key[1:9]))), key[9:]
}
