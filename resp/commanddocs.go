package resp

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

func commandCommand() command {
	cmd := container("COMMAND", "Describes the commands",
		command{name: "COUNT", arity: 2, flags: forTokens, summary: "Counts the commands", run: func(c *conn, _ [][]byte) { c.Integer(int64(len(c.server.commands))) }},
		command{name: "LIST", arity: 2, flags: forTokens, summary: "Names the commands", run: runCommandList},
		command{name: "INFO", arity: -2, flags: forTokens, syntax: "[name...]", summary: "Gives commands' arity, flags and keys", run: runCommandInfo},
		command{name: "DOCS", arity: -2, flags: forTokens, syntax: "[name...]", summary: "Gives commands' summaries and arguments", run: runCommandDocs},
	)
	cmd.arity, cmd.flags, cmd.run = -1, forTokens, runCommandInfo
	return cmd
}

// named returns the commands that args[2:] name, with nil for an unknown name. Without names, named returns all.
func (t table) named(args [][]byte) (commands []*command) {
	if len(args) <= 2 {
		return t.sorted()
	}
	for _, name := range args[2:] {
		parent, child, nested := bytes.Cut(name, []byte("|"))
		cmd := t.find(parent)
		if cmd != nil && nested {
			cmd = cmd.sub.find(child)
		}
		commands = append(commands, cmd)
	}
	return commands
}

func runCommandList(c *conn, _ [][]byte) {
	c.Array(len(c.server.commands))
	for _, cmd := range c.server.commands.sorted() {
		c.Bulk(strings.ToLower(cmd.name))
	}
}

func runCommandInfo(c *conn, args [][]byte) { c.commandInfo(c.server.commands.named(args)) }

func (c *conn) commandInfo(commands []*command) {
	c.Array(len(commands))
	for _, cmd := range commands {
		if !c.Spill() {
			return
		} else if cmd == nil {
			c.Null()
			continue
		}
		c.Array(10)
		c.Bulk(strings.ToLower(cmd.name))
		c.Integer(int64(cmd.arity))
		var flags []string
		for flag, name := range [...]string{writes: "write", reads: "readonly", admin: "admin", noAuth: "no_auth"} {
			if name != "" && cmd.flags&commandFlags(flag) != 0 {
				flags = append(flags, name)
			}
		}
		c.statusSet(flags)
		var first, last int64
		if cmd.flags&(manyKeys|keysAndValues) != 0 {
			first, last = 1, -1
		} else if strings.HasPrefix(cmd.syntax, "key") {
			first = int64(1 + strings.Count(cmd.name, "|"))
			last = first
		}
		c.Integer(first)
		c.Integer(last)
		c.Integer(min(first, 1) + int64(count(cmd.flags&keysAndValues != 0)))
		c.Set(0) // ACL categories, tips and key specifications
		c.Set(0)
		c.Set(0)
		c.commandInfo(cmd.sub.sorted())
	}
}

func (c *conn) statusSet(words []string) {
	c.Set(len(words))
	for _, word := range words {
		c.Status(word)
	}
}

func runCommandDocs(c *conn, args [][]byte) {
	c.commandDocs(slices.DeleteFunc(c.server.commands.named(args), func(cmd *command) bool { return cmd == nil }))
}

func (c *conn) commandDocs(commands []*command) {
	c.Map(len(commands))
	for i := 0; i < len(commands) && c.Spill(); i++ {
		cmd := commands[i]
		c.Bulk(strings.ToLower(cmd.name))
		c.Map(3 + count(cmd.syntax != "") + count(cmd.sub != nil))
		c.Field("summary", cmd.summary)
		c.Field("since", "1.0.0")
		c.Field("group", "generic")
		if cmd.syntax != "" {
			c.argumentDocs(parseSyntax(cmd.syntax))
		}
		if cmd.sub != nil {
			c.Bulk("subcommands")
			c.commandDocs(cmd.sub.sorted())
		}
	}
}

// An argument is one element of a command's syntax.
type argument struct {
	keyword, value string
	choices        []argument
	flags          []string
}

// syntaxItem matches one element of a command's syntax: a part in brackets, a keyword with its value and alternatives,
// or a single word.
var syntaxItem = regexp.MustCompile(`\[[^]]*]|[A-Z][A-Z0-9-]*( [a-z-]+)?(\|[A-Z][A-Z0-9-]*( [a-z-]+)?)*|\S+`)

func parseSyntax(syntax string) (arguments []argument) {
	for _, item := range syntaxItem.FindAllString(syntax, -1) {
		var arg argument
		if inner, optional := strings.CutPrefix(item, "["); optional {
			item, arg.flags = strings.TrimSuffix(inner, "]"), []string{"optional"}
		}
		if one, multiple := strings.CutSuffix(item, "..."); multiple {
			item, arg.flags = one, append(arg.flags, "multiple")
		}
		switch {
		case strings.Contains(item, "|"):
			arg.choices = parseSyntax(strings.ReplaceAll(item, "|", " "))
		case item[0] >= 'a':
			arg.value = item
		default:
			arg.keyword, arg.value, _ = strings.Cut(item, " ")
			if strings.Contains(arg.value, "/") {
				for word := range strings.SplitSeq(arg.value, "/") {
					arg.choices = append(arg.choices, argument{keyword: word})
				}
			}
		}
		arguments = append(arguments, arg)
	}
	return arguments
}

func (c *conn) argumentDocs(arguments []argument) {
	c.Bulk("arguments")
	c.Array(len(arguments))
	for _, arg := range arguments {
		name, kind := arg.value, "string"
		switch {
		case arg.choices != nil:
			name, kind = "choice", "oneof"
		case arg.value == "":
			name, kind = strings.ToLower(arg.keyword), "pure-token"
		case arg.value == "key":
			kind = "key"
		}
		c.Map(2 + count(arg.keyword != "") + count(arg.flags != nil) + count(arg.choices != nil))
		c.Field("name", name)
		c.Field("type", kind)
		if arg.keyword != "" {
			c.Field("token", arg.keyword)
		}
		if arg.flags != nil {
			c.Bulk("flags")
			c.statusSet(arg.flags)
		}
		if arg.choices != nil {
			c.argumentDocs(arg.choices)
		}
	}
}
