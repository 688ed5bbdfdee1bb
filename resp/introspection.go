package resp

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/incrd/incrd/fsm"
)

func introspectionCommands() []command {
	return []command{
		container("CONFIG", "Reads the settings that Redis tools ask for",
			command{name: "GET", arity: -3, flags: forTokens, syntax: "pattern...", summary: "Reads settings", run: runConfigGet}),
	}
}

// absentCommands explain features of Redis that clients probe for or users try.
func absentCommands() (commands []command) {
	for reason, names := range map[fsm.Error][]string{
		"ERR This instance has cluster support disabled": {"CLUSTER", "READONLY", "READWRITE"},
		"ERR incrd has no functions; use EVAL":           {"FCALL", "FUNCTION"},
	} {
		for _, name := range names {
			commands = append(commands, command{
				name: name, arity: -1, flags: forTokens, summary: "Is not supported", run: func(c *conn, _ [][]byte) { c.fail(reason) },
			})
		}
	}
	return commands
}

func runConfigGet(c *conn, args [][]byte) {
	var found []string
	for _, setting := range [][]string{
		{"appendfsync", "always"}, {"appendonly", "yes"}, {"databases", "1"}, {"maxclients", strconv.Itoa(c.server.cfg.MaxClients)},
		{"maxmemory", "0"}, {"maxmemory-policy", "noeviction"}, {"save", ""}, {"timeout", "0"},
	} {
		if slices.ContainsFunc(args[2:], func(glob []byte) bool {
			ok, _ := path.Match(strings.ToLower(string(glob)), setting[0]) // a malformed one matches nothing
			return ok
		}) {
			found = append(found, setting...)
		}
	}
	c.pairs(found...)
}
