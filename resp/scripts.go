package resp

import (
	"bytes"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/internal/issuer"
	"github.com/incrd/incrd/resp/internal/lua"
)

const errNoScript = op.Error("NOSCRIPT No matching script. Please use EVAL.")

func scriptCommands() []command {
	const flags, keys = forTokens | scripting, " numkeys [key...] [arg...]"
	return []command{
		{name: "EVAL", arity: -3, flags: writes | flags, syntax: "script" + keys, summary: "Runs a Lua script atomically", plan: planEval(evalSource, 0)},
		{name: "EVALSHA", arity: -3, flags: writes | flags, syntax: "sha1" + keys, summary: "Runs a script that the leader has seen", plan: planEval(evalKnown, 0)},
		{name: "EVAL_RO", arity: -3, flags: reads | flags, syntax: "script" + keys, summary: "Runs a script that only reads", plan: planEval(evalSource, op.ReadOnly)},
		{name: "EVALSHA_RO", arity: -3, flags: reads | flags, syntax: "sha1" + keys, summary: "Runs a known script that only reads", plan: planEval(evalKnown, op.ReadOnly)},
		container("SCRIPT", "Manages the scripts that the leader knows",
			command{name: "LOAD", arity: 3, flags: reads | flags, syntax: "script", summary: "Checks a script, and answers its SHA-1", plan: planScriptLoad},
			command{name: "EXISTS", arity: -3, flags: reads | flags, syntax: "sha1...", summary: "Says which scripts are known", plan: planScriptExists},
			command{name: "FLUSH", arity: -2, flags: reads | scripting, syntax: "[ASYNC|SYNC]", summary: "Forgets all scripts", plan: planScriptFlush},
			command{name: "KILL", arity: 2, summary: "Has nothing to do, since every script ends soon", run: func(c *conn, _ [][]byte) {
				c.fail(op.Error("NOTBUSY No scripts in execution right now."))
			}},
		),
	}
}

// A scriptAction is what the leader is asked to do. The numbers pass between members.
type scriptAction uint8

const (
	evalSource scriptAction = iota + 1
	evalKnown
	loadScript
	findScript
	forgetScripts
)

// A scriptRequest is the part of an op.KindScript that only this package reads.
type scriptRequest struct {
	action scriptAction
	resp3  bool
	source []byte
	// words has the keys, and then the arguments.
	words [][]byte
	keys  int
}

func (r *scriptRequest) op(sha []byte) op.Op {
	b := make([]byte, 0, 16+len(r.source)+sizeOf(r.words)+len(r.words))
	b = codec.AppendText(codec.AppendBool(append(b, byte(r.action)), r.resp3), r.source)
	b = codec.AppendUint(b, uint64(r.keys))
	for _, word := range r.words {
		b = codec.AppendText(b, word)
	}
	return op.Script(sha, b)
}

// read reuses the request's words, which then point into the operation.
func (r *scriptRequest) read(o *op.Op) {
	in := codec.NewReader(o.Arg)
	r.action, r.resp3, r.source = scriptAction(in.Byte()), in.Bool(), in.Bytes()
	keys := in.Uint()
	for r.words = r.words[:0]; in.More(); {
		r.words = append(r.words, in.Bytes())
	}
	r.keys = int(min(keys, uint64(len(r.words))))
}

// lowerSHA returns nil for a text that names no script.
func lowerSHA(text []byte) []byte {
	switch {
	case len(text) != len(scriptName{}):
		return nil
	case bytes.ContainsAny(text, "ABCDEF"):
		return bytes.ToLower(text)
	default:
		return text
	}
}

func planEval(action scriptAction, flags op.Flags) planner {
	return func(c *conn, args [][]byte) (render, error) {
		request, sha := scriptRequest{action: action, resp3: c.resp3, words: args[3:]}, lowerSHA(args[1])
		if action == evalSource {
			request.source, sha = args[1], []byte(lua.SHA(args[1]))
		}
		keys, ok := parseInt(args[2])
		switch {
		case sha == nil:
			return nil, errNoScript
		case !ok:
			return nil, errNotInteger
		case keys > int64(len(request.words)):
			return nil, op.Error("ERR Number of keys can't be greater than number of args")
		case keys < 0:
			return nil, op.Error("ERR Number of keys can't be negative")
		}
		request.keys = int(keys)
		for _, key := range request.words[:keys] {
			if c.token != "" && !c.server.cfg.Issuer.Permits(c.token, &op.Op{Kind: op.KindGet, Key: key}) {
				return nil, issuer.ErrDenied
			}
		}
		c.add(request.op(sha).With(flags))
		return renderScripts, nil
	}
}

func renderScripts(c *conn, _ []op.Op, results []op.Result) {
	for i := 0; i < len(results) && c.spill(); i++ {
		c.encoded(results[i].ScriptReply().Reply)
		results[i] = op.Result{} // the batch is kept for reuse
	}
}

func (c *conn) addScriptRequest(request scriptRequest, sha []byte) {
	c.add(request.op(sha).With(op.ReadOnly))
}

func planScriptLoad(c *conn, args [][]byte) (render, error) {
	c.addScriptRequest(scriptRequest{action: loadScript, source: args[2]}, []byte(lua.SHA(args[2])))
	return renderScripts, nil
}

func planScriptExists(c *conn, args [][]byte) (render, error) {
	for _, sha := range args[2:] {
		c.addScriptRequest(scriptRequest{action: findScript}, lowerSHA(sha))
	}
	return func(c *conn, ops []op.Op, results []op.Result) {
		c.array(len(results))
		renderScripts(c, ops, results)
	}, nil
}

func planScriptFlush(c *conn, args [][]byte) (render, error) {
	if len(args) > 3 || len(args) == 3 && !is(args[2], "ASYNC") && !is(args[2], "SYNC") {
		return nil, op.Error("ERR SCRIPT FLUSH only support SYNC|ASYNC option")
	}
	c.addScriptRequest(scriptRequest{action: forgetScripts}, nil)
	return renderScripts, nil
}
