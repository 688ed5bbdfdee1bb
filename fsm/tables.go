package fsm

import (
	"encoding/binary"
)

// The first byte of a row's key names its table. It also keeps the empty
// counter name from being an empty key, which bbolt rejects.
const (
	stateRow        = "!"  // State
	seedRow         = "#"  // Seed
	counterTable    = "c"  // key → record
	deadlineTable   = "d"  // deadline, then what is due: see expireSome → nothing
	purgeRow        = "f"  // purge
	generatorTable  = "g"  // name → settings, and whether the name has issued
	holderTable     = "h"  // generator and holder → the worker that it has
	creationTable   = "i"  // the version that created a counter → its key: the order of SCAN
	workerTable     = "k"  // generator settings → worker
	ledgerTable     = "l"  // a ledger's number, then a row of that ledger; see ledger.go
	onceTable       = "o"  // key and request ID → the ID given, and to which token
	positionTable   = "p"  // generator settings → record
	shareTable      = "q"  // a token → how many once rows it has made
	ruleTable       = "r"  // pattern → Rule
	sessionTable    = "s"  // session → its latest logged request's results
	tokenTable      = "t"  // TokenHash → patterns
	surveyRow       = "u"  // survey
	tombstoneTable  = "v"  // a slot of key hashes → the version of its latest deletion
	refitRow        = "w"  // refit
	refitNextRow    = "w+" // the counter row at which its sweeps go on
	retirementTable = "x"  // node ID → nothing
)

// present is the value of a row that is only its key.
var present = []byte{}

// numberedKey is a row key that sorts by a number which is not negative.
func numberedKey(table string, n int64) string {
	return string(binary.BigEndian.AppendUint64([]byte(table), uint64(n)))
}

// splitNumberedKey returns the number of a numberedKey and what follows it.
func splitNumberedKey(key string) (int64, string) {
	return int64(binary.BigEndian.Uint64([]byte(key[1:9]))), key[9:]
}
