package resp

import "github.com/incrd/incrd/fsm"

func tokenCommands() []command {
	return []command{
		container("SEQ.TOKEN", "Manages passwords that are limited to some keys",
			command{name: "ADD", arity: 4, flags: writes | admin, syntax: "token pattern", summary: "Lets a token take and read the IDs of matching keys", plan: planTokenAdd},
			command{name: "DEL", arity: 3, flags: writes | admin, syntax: "token", summary: "Revokes a token", plan: planTokenDel},
			command{name: "LIST", arity: 2, flags: reads | admin | alone, summary: "Lists the tokens' patterns", plan: keyless(fsm.OpTokenList, renderTokens)},
		),
	}
}

func planTokenAdd(c *conn, args [][]byte) (render, error) {
	if token := args[2]; len(token) == 0 || len(token) > fsm.MaxKeyBytes || c.server.access.IsPassword(token) {
		return nil, fsm.Error("ERR a token must have 1 to 1024 bytes, and differ from the password")
	}
	c.add(fsm.TokenAddOp(fsm.HashToken(args[2]), args[3]))
	return renderOK, nil
}

func planTokenDel(c *conn, args [][]byte) (render, error) {
	c.add(fsm.Op{Kind: fsm.OpTokenDel, Key: []byte(fsm.HashToken(args[2]))})
	return renderChanged, nil
}

func renderTokens(c *conn, _ []fsm.Op, results []fsm.Result) {
	tokens := fsm.DecodeTokens(results[0].Text)
	c.array(len(tokens))
	for i := 0; i < len(tokens) && c.spill(); i++ {
		c.mapOf(2)
		c.field("id", tokens[i].ID)
		c.bulk("patterns")
		c.strings(tokens[i].Patterns)
	}
}
