package resp

import (
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/resp/internal/wire"
)

const errTokenOptions = errSyntax + "; after one pattern, or the id or name of SET, the options are NAME name, " +
	"ACCESS read, issue or write, MAXCOUNT n, and MAXKEYS n or none"

var errNameIsSecret = op.Refuse(op.Invalid, "a token's name is listed and logged, so it must differ from the token and the password")

func tokenCommands() []command {
	const (
		flags   = writes | admin
		options = "[NAME name] [ACCESS read/issue/write] [MAXCOUNT n] [MAXKEYS n-or-none]"
	)
	return []command{
		container("SEQ.TOKEN", "Manages passwords that are limited to some keys",
			command{name: "ADD", arity: -4, flags: flags, syntax: "token pattern " + options, summary: "Lets a token use matching keys", plan: planTokenAdd},
			command{name: "SET", arity: -5, flags: flags, syntax: "id-or-name " + options, summary: "Changes a token's options", plan: planTokenSet},
			command{name: "ADDPATTERN", arity: 4, flags: flags, syntax: "id-or-name pattern", summary: "Gives a token a pattern", plan: planTokenPattern(op.AddPattern)},
			command{name: "DELPATTERN", arity: 4, flags: flags, syntax: "id-or-name pattern", summary: "Takes a pattern from a token", plan: planTokenPattern(op.RemovePattern)},
			command{name: "ROTATE", arity: 4, flags: flags, syntax: "id-or-name new-token", summary: "Gives a named token a second secret", plan: planTokenRotate},
			command{name: "DEL", arity: 3, flags: flags, syntax: "token", summary: "Revokes one secret of a token", plan: planTokenDel},
			command{name: "REVOKE", arity: 3, flags: flags, syntax: "id-or-name", summary: "Revokes the secret with an id, or the token with a name", plan: planTokenRevoke},
			command{name: "LIST", arity: 2, flags: reads | admin | alone, summary: "Lists the tokens, without their secrets", plan: keyless(op.KindTokenList, renderTokens)},
		),
	}
}

func (c *conn) parseSecret(secret []byte) (op.TokenHash, error) {
	if len(secret) == 0 || len(secret) > op.MaxKeyBytes || c.server.access.IsPassword(secret) {
		return "", op.Refuse(op.Invalid, "a token must have 1 to 1024 bytes, and differ from the password")
	}
	return op.HashToken(secret), nil
}

func (c *conn) parseTokenOptions(args [][]byte) (options op.TokenOptions, err error) {
	for ; len(args) >= 2 && err == nil; args = args[2:] {
		name, value := args[0], args[1]
		switch {
		case wire.Is(name, "NAME") && c.server.access.IsPassword(value):
			err = errNameIsSecret
		case wire.Is(name, "NAME"):
			options.Name, err = string(value), op.CheckTokenName(value)
		case wire.Is(name, "ACCESS"):
			if options.Access, err = op.ParseTokenAccess(string(value)); err != nil {
				err = errTokenOptions
			}
		case wire.Is(name, "MAXCOUNT"), wire.Is(name, "MAXKEYS"):
			options.Limits, err = options.Limits.With(string(name), string(value))
		default:
			err = errTokenOptions
		}
	}
	if err == nil && len(args) > 0 {
		err = errTokenOptions
	}
	return options, err
}

func planTokenAdd(c *conn, args [][]byte) (render, error) {
	secret, err := c.parseSecret(args[2])
	if err != nil {
		return nil, err
	}
	options, err := c.parseTokenOptions(args[4:])
	if err != nil {
		return nil, err
	} else if options.Name == string(args[2]) {
		return nil, errNameIsSecret
	}
	c.add(op.TokenAdd(secret, args[3]).WithTokenSettings([]byte(options.Name), options.Access).WithTokenLimits(options.Limits))
	return renderOK, nil
}

func planTokenSet(c *conn, args [][]byte) (render, error) {
	options, err := c.parseTokenOptions(args[3:])
	if err != nil {
		return nil, err
	}
	c.add(op.TokenChange{Token: op.RefToken(args[2]), Verb: op.SetOptions, Options: options}.Op())
	return renderOK, nil
}

func planTokenPattern(verb op.TokenVerb) planFunc {
	return func(c *conn, args [][]byte) (render, error) {
		c.add(op.TokenChange{Token: op.RefToken(args[2]), Verb: verb, Pattern: args[3]}.Op())
		return renderChanged, nil
	}
}

func planTokenRotate(c *conn, args [][]byte) (render, error) {
	secret, err := c.parseSecret(args[3])
	if err != nil {
		return nil, err
	}
	c.add(op.TokenChange{Token: op.RefToken(args[2]), Verb: op.AddSecret, Secret: secret}.Op())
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
		c.Map(4 + 4*count(usage != nil))
		c.Field("id", tokens[i].ID)
		c.Bulk("patterns")
		c.Strings(tokens[i].Patterns)
		c.TextField("name", tokens[i].Name)
		c.Field("access", tokens[i].Access.String())
		if usage != nil {
			c.IntField("maxcount", usage.MaxCount())
			c.OptionalField("maxkeys", usage.MaxKeys(), usage.MaxKeys() != op.AnyKeys)
			c.IntField("keys", usage.Keys)
			c.Bulk("ids")
			c.Strings(tokens[i].IDs())
		}
	}
}
