package resp

import (
	"bytes"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/resp/internal/wire"
)

const errTokenOptions = errSyntax + "; after one pattern, the options are NAME name, ACCESS issue or write, MAXCOUNT n, and MAXKEYS n or none"

func tokenCommands() []command {
	return []command{
		container("SEQ.TOKEN", "Manages passwords that are limited to some keys",
			command{
				name: "ADD", arity: -4, flags: writes | admin, summary: "Lets a token use matching keys", plan: planTokenAdd,
				syntax: "token pattern [NAME name] [ACCESS issue/write] [MAXCOUNT n] [MAXKEYS n-or-none]",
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
	var limits op.TokenLimits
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
		case wire.Is(options[0], "MAXCOUNT"):
			n, ok := wire.ParseInt(options[1])
			if !ok || n < 1 {
				return nil, op.Refuse(op.Invalid, "MAXCOUNT must be an integer of 1 or more")
			}
			limits = limits.WithMaxCount(n)
		case wire.Is(options[0], "MAXKEYS") && wire.Is(options[1], "NONE"):
			limits = limits.WithMaxKeys(op.AnyKeys)
		case wire.Is(options[0], "MAXKEYS"):
			n, ok := wire.ParseInt(options[1])
			if !ok || n < 0 {
				return nil, op.Refuse(op.Invalid, "MAXKEYS must be an integer of 0 or more, or none")
			}
			limits = limits.WithMaxKeys(n)
		default:
			return nil, errTokenOptions
		}
	}
	c.add(op.TokenAdd(op.HashToken(args[2]), args[3]).WithTokenSettings(name, access).WithTokenLimits(limits))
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
		usage := tokens[i].Usage
		c.Map(4 + 3*count(usage != nil))
		c.Field("id", tokens[i].ID)
		c.Bulk("patterns")
		c.Strings(tokens[i].Patterns)
		c.TextField("name", tokens[i].Name)
		c.Field("access", tokens[i].Access.String())
		if usage != nil {
			c.IntField("maxcount", usage.MaxCount())
			c.OptionalField("maxkeys", usage.MaxKeys(), usage.MaxKeys() != op.AnyKeys)
			c.IntField("keys", usage.Keys)
		}
	}
}
