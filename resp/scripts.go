package resp

import (
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer"
	"github.com/incrd/incrd/resp/internal/lua"
	"github.com/incrd/incrd/resp/internal/scripting"
	"github.com/incrd/incrd/resp/internal/wire"
)

func scriptCommands() []command {
	const flags, keys = forTokens | aboutScripts, " numkeys [key...] [arg...]"
	return []command{
		{name: "EVAL", arity: -3, flags: writes | flags, syntax: "script" + keys, summary: "Runs a Lua script atomically", plan: planEval(scripting.EvalSource, 0)},
		{name: "EVALSHA", arity: -3, flags: writes | flags, syntax: "sha1" + keys, summary: "Runs a script that the leader has seen", plan: planEval(scripting.EvalKnown, 0)},
		{name: "EVAL_RO", arity: -3, flags: reads | flags, syntax: "script" + keys, summary: "Runs a script that only reads", plan: planEval(scripting.EvalSource, op.ReadOnly)},
		{name: "EVALSHA_RO", arity: -3, flags: reads | flags, syntax: "sha1" + keys, summary: "Runs a known script that only reads", plan: planEval(scripting.EvalKnown, op.ReadOnly)},
		container("SCRIPT", "Manages the scripts that the leader knows",
			command{name: "LOAD", arity: 3, flags: reads | flags, syntax: "script", summary: "Checks a script, and answers its SHA-1", plan: planScriptLoad},
			command{name: "EXISTS", arity: -3, flags: reads | flags, syntax: "sha1...", summary: "Says which scripts are known", plan: planScriptExists},
			command{name: "FLUSH", arity: -2, flags: reads | aboutScripts, syntax: "[ASYNC|SYNC]", summary: "Forgets all scripts", plan: planScriptFlush},
			command{name: "KILL", arity: 2, summary: "Has nothing to do, since every script ends soon", run: func(c *conn, _ [][]byte) {
				c.fail(op.Error("NOTBUSY No scripts in execution right now."))
			}},
		),
	}
}

func planEval(action scripting.Action, flags op.Flags) planFunc {
	return func(c *conn, args [][]byte) (render, error) {
		request, sha := scripting.Request{Action: action, RESP3: c.RESP3, Words: args[3:]}, scripting.LowerSHA(args[1])
		if action == scripting.EvalSource {
			request.Source, sha = args[1], []byte(lua.SHA(args[1]))
		}
		keys, ok := wire.ParseInt(args[2])
		switch {
		case sha == nil:
			return nil, scripting.ErrNoScript
		case !ok:
			return nil, errNotInteger
		case keys > int64(len(request.Words)):
			return nil, op.Error("ERR Number of keys can't be greater than number of args")
		case keys < 0:
			return nil, op.Error("ERR Number of keys can't be negative")
		}
		request.Keys = int(keys)
		// As with Redis's ACL, a token must cover the KEYS. The leader also checks each command that the script calls.
		for _, key := range request.Words[:keys] {
			if c.token != "" && !c.server.cfg.Issuer.Permits(c.token, &op.Op{Kind: op.KindGet, Key: key}) {
				return nil, issuer.ErrDenied
			}
		}
		c.add(request.Op(sha).With(flags))
		return renderScripts, nil
	}
}

func renderScripts(c *conn, _ []op.Op, results []op.Result) {
	for i := 0; i < len(results) && c.Spill(); i++ {
		c.Encoded(results[i].ScriptReply().Reply)
	}
}

func (c *conn) addScriptRequest(request scripting.Request, sha []byte) {
	c.add(request.Op(sha).With(op.ReadOnly))
}

func planScriptLoad(c *conn, args [][]byte) (render, error) {
	c.addScriptRequest(scripting.Request{Action: scripting.Load, Source: args[2]}, []byte(lua.SHA(args[2])))
	return renderScripts, nil
}

func planScriptExists(c *conn, args [][]byte) (render, error) {
	for _, sha := range args[2:] {
		c.addScriptRequest(scripting.Request{Action: scripting.Find}, scripting.LowerSHA(sha))
	}
	return func(c *conn, ops []op.Op, results []op.Result) {
		c.Array(len(results))
		renderScripts(c, ops, results)
	}, nil
}

func planScriptFlush(c *conn, args [][]byte) (render, error) {
	if len(args) > 3 || len(args) == 3 && !wire.Is(args[2], "ASYNC") && !wire.Is(args[2], "SYNC") {
		return nil, op.Error("ERR SCRIPT FLUSH only support SYNC|ASYNC option")
	}
	c.addScriptRequest(scripting.Request{Action: scripting.Forget}, nil)
	return renderScripts, nil
}
