//go:build clients

package clients

import (
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/incrd/incrd/internal/testing/resptest"
)

// farFuture, in Unix seconds, lies beyond every relative deadline of a script.
const farFuture = 100_000_000_000

// A script makes up one connection's commands. It leaves out the documented
// differences from Redis, and anything whose reply depends on the moment.
type script struct {
	*rand.Rand
	inMulti, watching bool
	// flushed means that the block has a flush, which no script may follow.
	flushed bool
	// recent adds the commands and options that need Redis 8.8.
	recent bool
	// other is the script of the second connection.
	other *script
	// luaRuns are the latest Lua scripts, which EVALSHA may find.
	luaRuns []luaRun
}

func (s *script) oneOf(choices ...string) string { return choices[s.IntN(len(choices))] }

const keyNames = `a b order:1 order/2 "" "\x00\xff\r\n"`

// Templates have words with these placeholders; a repeated one is likelier.
var templates = strings.Split(
	"INCR $key,INCR $key,INCR $key,incr $key,INCRBY $key $number,INCRBY $key $int,DECR $key,DECRBY $key $number,"+
		"GET $key,GET $key,MGET $keys,EXISTS $keys,TYPE $key,DEL $key,DEL $keys,UNLINK $keys,"+
		"SET $key $int,SET $key $int $set,SET $key $int $set $set,SET $key $int $set $set $set,SETNX $key $int,GETSET $key $int,"+
		"MSET $key $int,MSET $key $int $key $int $key $int,MSETNX $key $int $key $int,GETDEL $key,STRLEN $key,$recent,$recent,$recent,$recent,"+
		"SETEX $key $seconds $int,PSETEX $key $ms $int,"+
		"EXPIRE $key $seconds $if,PEXPIRE $key $ms $if,EXPIREAT $key $at $if,PEXPIREAT $key $atms $if $if,PERSIST $key,"+
		"TTL $key,PTTL $key,EXPIRETIME $key,PEXPIRETIME $key,DBSIZE,$flush,KEYS $glob,SCAN 0 COUNT 1000 MATCH $glob $type,"+
		"MULTI,MULTI,EXEC,EXEC,EXEC,EXEC,DISCARD,WATCH $keys,WATCH $key,UNWATCH,PING,ECHO $key,$misc", ",")

func (s *script) expand(word string) string {
	// Relative deadlines lie far apart, so GT and LT do not depend on when they were set.
	seconds := strconv.Itoa(1000 * (1 + s.IntN(1_000_000)))
	at := strconv.Itoa(farFuture + s.IntN(3))
	odd := s.oneOf("0", "-1", "x", "9223372036854775807", "-9223372036854775808", "1.5")
	usually := func(usual, rare string) string { return s.oneOf(usual, usual, usual, usual, usual, rare) }
	switch word {
	case "$key":
		return s.oneOf(strings.Fields("a a b " + keyNames)...)
	case "$keys":
		return s.oneOf("$key", "$key $key", "$key $key $key")
	case "$int":
		return usually(strconv.Itoa(s.IntN(2000)-500), s.oneOf("0", "9223372036854775807", "9223372036854775805", "-9223372036854775808", "-9223372036854775806"))
	case "$number":
		return usually("$int", s.oneOf("+1", "01", "-0", `" 1"`, "1.0", `""`, "9223372036854775808"))
	case "$seconds":
		return usually(seconds, odd)
	case "$ms":
		return usually(seconds+"000", odd)
	case "$at":
		return usually(at, s.oneOf(odd, "1"))
	case "$atms":
		return usually(at+s.oneOf("000", "499", "500"), s.oneOf("0", "-1", "x", "1"))
	case "$set":
		return s.oneOf("NX", "xx", "GET", "GET", "KEEPTTL", "EX $seconds", "px $ms", "EXAT $at", "PXAT $atms", usually("GET", "nope"))
	case "$recent":
		if !s.recent {
			return "GETEX $key " + s.oneOf("", "PERSIST", "EX "+seconds, "EXAT "+at)
		}
		return s.oneOf("INCREX $key $increx", "INCREX $key $increx $increx", "INCREX $key SATURATE $bound $increx $increx", "INCREX $key BYINT $int $bound $increx",
			"GETEX $key $expiry", "GETEX $key $expiry $expiry", "SET $key $int $compare", "SET $key $int $compare $set", "SET $key 1 $set $compare", "SET $key 1 $compare $compare")
	case "$increx":
		return s.oneOf("", "BYINT $number", "$bound", "saturate", "$expiry", "$expiry", "EX $seconds ENX", usually("", "ENX"))
	case "$bound":
		return s.oneOf("LBOUND $number", "ubound $number")
	case "$expiry":
		return s.oneOf("", "PERSIST", "EX $seconds", "px $ms", "EXAT $at", "PXAT $atms", usually("", "KEEPTTL"))
	case "$compare":
		return s.oneOf("IFEQ ", "ifne ") + s.oneOf("1", "1", "2", "01", "$number")
	case "$if":
		return s.oneOf("", "", "", "NX", "XX", "gt", "LT", usually("", "nope"))
	case "$glob":
		return s.oneOf("*", "order*", "?", "[a-b]", "[^a]", "*[:/]?", `o\rder:1`, "[", "*1", "b")
	case "$type":
		return usually(s.oneOf("", "TYPE string"), s.oneOf("TYPE hash", "COUNT 0", "COUNT x", "MATCH"))
	case "$flush":
		return usually("DBSIZE", s.oneOf("FLUSHDB", "FLUSHALL", "FLUSHDB async", "FLUSHALL SYNC", "FLUSHDB now"))
	case "$misc":
		return s.oneOf("NOPE $keys", "PING $key", "SELECT 0", "SELECT 99", "SELECT x", "CLIENT GETNAME", "CLIENT SETNAME n"+at,
			`CLIENT SETNAME "a b"`, "CLIENT nope", "CONFIG GET save", "CLUSTER INFO")
	}
	panic("unknown placeholder " + word)
}

func (s *script) fill(template string) (args []string) {
	for _, word := range resptest.Words(template) {
		if strings.HasPrefix(word, "$") {
			args = append(args, s.fill(s.expand(word))...)
		} else {
			args = append(args, word)
		}
	}
	return args
}

func setsInPast(args []string) bool {
	return args[0] == "SET" && strings.Contains(strings.Join(args, " ")+" ", "XAT 1 ")
}

// When these change nothing, incrd and Redis can differ on whether that aborts a watcher.
func mayChangeNothing(args []string) bool {
	name := args[0]
	return setsInPast(args) || name == "INCREX" || name == "GETEX" || strings.HasSuffix(name, "CRBY") || strings.Contains(name, "EXPIRE") && len(args) > 3
}

// next returns a command, and any that must follow it.
func (s *script) next() [][]string {
	if s.IntN(6) == 0 && (!s.inMulti || !s.flushed) {
		return [][]string{s.nextLua()}
	}
	args := s.fill(s.oneOf(templates...))
	if s.IntN(50) == 0 && !strings.HasPrefix(args[0], "CL") && args[0] != "SCAN" {
		if args = append(args, "7"); len(args) > 2 && s.IntN(2) == 0 {
			args = args[:1]
		}
	}
	name := args[0]
	if strings.HasPrefix(name, "MSET") && len(args)%2 == 0 && !s.recent {
		return s.next() // older releases word this error differently
	}
	switch {
	case s.inMulti && (name == "KEYS" || name == "SCAN"),
		mayChangeNothing(args) && (s.watching || s.other.watching), name == "WATCH" && s.other.inMulti:
		return s.next()
	case name == "MULTI" && len(args) == 1:
		s.inMulti, s.flushed = true, s.inMulti && s.flushed
	case strings.HasPrefix(name, "FLUSH"):
		s.flushed = true
	case name == "WATCH" && !s.inMulti:
		s.watching = true
	case name == "EXEC" && s.inMulti, name == "DISCARD" && s.inMulti && len(args) == 1, name == "UNWATCH" && !s.inMulti && len(args) == 1:
		s.inMulti, s.watching = false, false
	case setsInPast(args):
		// Redis 7.0 stores a key whose deadline has passed, and DBSIZE counts it until it is read.
		return [][]string{args, {"EXISTS", args[1]}}
	}
	return [][]string{args}
}
