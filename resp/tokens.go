package resp

import (
	"bytes"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/resp/internal/wire"
)

const errTokenOptions = errSyntax + "; after one pattern, the options are NAME name and ACCESS issue or write"

func tokenCommands() []command {
	return []command{
		container("SEQ.TOKEN", "Manages passwords that are limited to some keys",
			command{
				name: "ADD", arity: -4, flags: writes | admin, summary: "Lets a token use matching keys", plan: planTokenAdd,
				syntax: "token pattern [NAME name] [ACCESS issue/write]",
			},
			command{name: "DEL", arity: 3, flags: writes | admin, syntax: "token", summary: "Revokes a token", plan: planTokenDel},
			command{name: "REVOKE", arity: 3, flags: writes | admin, syntax: "id-or-name", summary: "Revokes a token without its secret", plan: planTokenRevoke},
			command{name: "LIST", arity: 2, flags: reads | admin | alone, summary: "Lists the tokens, without their secrets", plan: keyless(op.KindTokenList, renderTokens)},
		),
	}
}

func planTokenAdd(c *conn, args [][]byte) (render, error) {
	if token := args[2]; len(token) == 0 || len(token) > op.MaxKeyBytes || c.server.access.IsPassword(token) {
		return nil, op.Refuse(op.Invalid, "a token must have 1 to 1024 bytes, and differ from the password")
	}
	var name []byte
	var access op.TokenAccess
	for options := args[4:]; len(options) > 0; options = options[2:] {
		switch {
		case len(options) < 2:
			return nil, errTokenOptions
		case wire.Is(options[0], "NAME"):
			name = options[1]
			if err := op.CheckTokenName(name); err != nil {
				return nil, err
			} else if bytes.Equal(name, args[2]) || c.server.access.IsPassword(name) {
				return nil, op.Refuse(op.Invalid, "a token's name is listed and logged, so it must differ from the token and the password")
			}
		case wire.Is(options[0], "ACCESS") && wire.Is(options[1], "ISSUE"):
			access = op.AccessIssue
		case wire.Is(options[0], "ACCESS") && wire.Is(options[1], "WRITE"):
			access = op.AccessWrite
		default:
			return nil, errTokenOptions
		}
	}
	c.add(op.TokenAdd(op.HashToken(args[2]), args[3]).WithTokenSettings(name, access))
	return renderOK, nil
}

func planTokenRevoke(c *conn, args [][]byte) (render, error) {
	c.add(op.TokenRevoke(args[2]))
	return renderChanged, nil
}

func planTokenDel(c *conn, args [][]byte) (render, error) {
	c.add(op.Op{Kind: op.KindTokenDel, Key: []byte(op.HashToken(args[2]))})
	return renderChanged, nil
}

func renderTokens(c *conn, _ []op.Op, results []op.Result) {
	tokens := op.DecodeTokens(results[0].Text)
	c.Array(len(tokens))
	for i := 0; i < len(tokens) && c.Spill(); i++ {
		c.Map(4)
		c.Field("id", tokens[i].ID)
		c.Bulk("patterns")
		c.Strings(tokens[i].Patterns)
		c.TextField("name", tokens[i].Name)
		c.Field("access", tokens[i].Access.String())
	}
}
