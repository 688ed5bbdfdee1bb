package resp

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
)

func commandCommand() command {
	cmd := container("COMMAND", "Describes the commands",
		command{name: "COUNT", arity: 2, flags: forTokens, summary: "Counts the commands", run: func(c *conn, _ [][]byte) { c.integer(int64(len(c.server.commands))) }},
		command{name: "LIST", arity: 2, flags: forTokens, summary: "Names the commands", run: runCommandList},
		command{name: "INFO", arity: -2, flags: forTokens, syntax: "[name...]", summary: "Gives commands' arity, flags and keys", run: runCommandInfo},
		command{name: "DOCS", arity: -2, flags: forTokens, syntax: "[name...]", summary: "Gives commands' summaries and arguments", run: runCommandDocs},
	)
	cmd.arity, cmd.flags, cmd.run = -1, forTokens, runCommandInfo
	return cmd
}

// named returns the commands that args name, with nil for an unknown one, or all of them.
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
	c.array(len(c.server.commands))
	for _, cmd := range c.server.commands.sorted() {
		c.bulk(strings.ToLower(cmd.name))
	}
}

func runCommandInfo(c *conn, args [][]byte) { c.commandInfo(c.server.commands.named(args)) }

func (c *conn) commandInfo(commands []*command) {
	c.array(len(commands))
	for _, cmd := range commands {
		if !c.spill() {
			return
		} else if cmd == nil {
			c.null()
			continue
		}
		c.array(10)
		c.bulk(strings.ToLower(cmd.name))
		c.integer(int64(cmd.arity))
		var flags []string
		for flag, name := range [...]string{writes: "write", reads: "readonly", admin: "admin", guest: "no_auth"} {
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
		c.integer(first)
		c.integer(last)
		c.integer(min(first, 1) + int64(count(cmd.flags&keysAndValues != 0)))
		c.set(0) // ACL categories, tips and key specifications
		c.set(0)
		c.set(0)
		c.commandInfo(cmd.sub.sorted())
	}
}

func (c *conn) statusSet(words []string) {
	c.set(len(words))
	for _, word := range words {
		c.status(word)
	}
}

func runCommandDocs(c *conn, args [][]byte) {
	c.commandDocs(slices.DeleteFunc(c.server.commands.named(args), func(cmd *command) bool { return cmd == nil }))
}

func (c *conn) commandDocs(commands []*command) {
	c.mapOf(len(commands))
	for i := 0; i < len(commands) && c.spill(); i++ {
		cmd := commands[i]
		c.bulk(strings.ToLower(cmd.name))
		c.mapOf(3 + count(cmd.syntax != "") + count(cmd.sub != nil))
		c.field("summary", cmd.summary)
		c.field("since", "1.0.0")
		c.field("group", "generic")
		if cmd.syntax != "" {
			c.argumentDocs(parseSyntax(cmd.syntax))
		}
		if cmd.sub != nil {
			c.bulk("subcommands")
			c.commandDocs(cmd.sub.sorted())
		}
	}
}

func count(present bool) int {
	if present {
		return 1
	}
	return 0
}

// An argument is one element of a command's syntax.
type argument struct {
	keyword, value string
	choices        []argument
	flags          []string
}

// syntaxItem matches something optional, or a keyword with its value and its
// alternatives, or one word.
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
	c.bulk("arguments")
	c.array(len(arguments))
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
		c.mapOf(2 + count(arg.keyword != "") + count(arg.flags != nil) + count(arg.choices != nil))
		c.field("name", name)
		c.field("type", kind)
		if arg.keyword != "" {
			c.field("token", arg.keyword)
		}
		if arg.flags != nil {
			c.bulk("flags")
			c.statusSet(arg.flags)
		}
		if arg.choices != nil {
			c.argumentDocs(arg.choices)
		}
	}
}
