package resp

import (
	"maps"
	"slices"
	"strings"
)

type commandFlags uint32

const (
	writes commandFlags = 1 << iota
	reads
	admin
	// noAuth commands need no authentication.
	noAuth
	// forTokens commands may be run with any token.
	forTokens
	// forWriters commands may be run with a token that has ACCESS write.
	forWriters
	// forObservers commands may be run with a token that has ACCESS read and the pattern *.
	forObservers
	// issuesHere commands make IDs without an operation, so the front end itself must refuse ACCESS read.
	issuesHere
	// runsInsideMulti commands run at once inside MULTI, and are not queued.
	runsInsideMulti
	// alone commands run in a batch of their own, and are refused inside MULTI.
	alone
	// endsBatch commands finish before the next command is planned.
	endsBatch
	// whileSubscribed commands are allowed on a RESP2 connection that has subscriptions.
	whileSubscribed
	// manyKeys commands take keys from the first argument to the last.
	manyKeys
	// keysAndValues commands take a key in every second argument.
	keysAndValues
	// caches marks CLIENT CACHING.
	caches
	// aboutScripts commands run or manage scripts, and no script may call them.
	aboutScripts
)

// A command is one row of the table that drives dispatch, access checks and COMMAND.
type command struct {
	// name is in upper case; a subcommand's is "PARENT|CHILD".
	name string
	// arity counts the name too. A negative arity is a minimum, as in Redis.
	arity int
	flags commandFlags
	// syntax gives the arguments: keywords in upper case, [optional], A|B, KEYWORD this/that, many...
	syntax, summary string

	// Either plan adds the command's operations to the batch, or run writes its reply.
	plan planFunc
	run  func(c *conn, args [][]byte)
	sub  table
}

// A planFunc adds a command's operations to the batch, and returns the function that will write the reply.
//
// The planFunc of a command with the flag reads or writes must have no other effect. MULTI plans such a command twice:
// once when queuing, to check access, and again at EXEC.
type planFunc func(c *conn, args [][]byte) (render, error)

// A table finds commands by their upper-case names.
type table map[string]*command

func newTable(groups ...[]command) table {
	t := table{}
	for _, cmd := range slices.Concat(groups...) {
		t[cmd.name] = &cmd
	}
	return t
}

// container returns a command that consists of subcommands, and adds a HELP subcommand.
func container(name, summary string, subs ...command) command {
	parent := command{name: name, arity: -2, summary: summary, sub: newTable(subs)}
	parent.sub["HELP"] = &command{arity: 2, flags: forTokens, summary: "Lists the subcommands", run: func(c *conn, _ [][]byte) {
		c.Array(len(parent.sub))
		for _, sub := range parent.sub.sorted() {
			c.Status(strings.TrimSpace(strings.Replace(sub.name, "|", " ", 1)+" "+sub.syntax) + ": " + sub.summary)
		}
	}}
	for word, sub := range parent.sub {
		sub.name = name + "|" + word
	}
	return parent
}

func (t table) sorted() []*command {
	return slices.SortedFunc(maps.Values(t), func(a, b *command) int { return strings.Compare(a.name, b.name) })
}

func dataCommands() table {
	return newTable(connectionCommands(), introspectionCommands(), subscriptionCommands(), counterCommands(),
		expiryCommands(), keyCommands(), transactionCommands(), sequenceCommands(), ledgerCommands(), ruleCommands(), configurationCommands(),
		tokenCommands(), topCommands(), clockCommands(), snowflakeCommands(), generatorCommands(), raftCommands(), scriptCommands(), absentCommands())
}
