package lua

import (
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

const (
	logWarning = 3
	replAll    = 3
)

var redisConstants = map[string]value{
	"LOG_DEBUG": intValue(0), "LOG_VERBOSE": intValue(1), "LOG_NOTICE": intValue(2), "LOG_WARNING": intValue(logWarning),
	"REPL_NONE": intValue(0), "REPL_AOF": intValue(1), "REPL_SLAVE": intValue(2), "REPL_REPLICA": intValue(2), "REPL_ALL": intValue(replAll),
}

var redisFunctions = builtins{
	"call": func(c call) {
		reply, failed := c.command()
		if failed {
			c.raise(reply)
		}
		c.push(reply)
	},
	"pcall": func(c call) {
		reply, _ := c.command()
		c.push(reply)
	},
	"error_reply":        replyHelper(func(c call, text string) value { return c.errorReply(strings.TrimPrefix(text, "-")) }),
	"status_reply":       replyHelper(func(c call, text string) value { return c.newRecord("ok", lua.LString(text)) }),
	"sha1hex":            redisSHA1,
	"log":                redisLog,
	"setresp":            redisSetResp,
	"set_repl":           redisSetRepl,
	"replicate_commands": func(c call) { c.push(lua.LBool(true)) },
}

// redisVersionField supplies the fields that come from the run's input.
func redisVersionField(c call) {
	switch stringOf(c.arg(2)) {
	case "REDIS_VERSION":
		c.push(lua.LString(c.redisVersion))
	case "REDIS_VERSION_NUM":
		c.spend(objectSteps)
		number := 0
		for part := range strings.SplitSeq(c.redisVersion, ".") {
			n, _ := strconv.Atoi(part)
			number = number<<8 | n
		}
		c.push(intValue(number))
	}
}

// errorReply makes the table for an error. A single word gets the code ERR.
func (m *machine) errorReply(text string) value {
	m.spendOnScan(len(text))
	m.allocate(len(text))
	code, message, found := strings.Cut(text, " ")
	if !found {
		code, message = "ERR", text
	}
	return m.newRecord("err", lua.LString(code+" "+strings.Trim(message, "\r\n")))
}

func (c call) raiseReply(message string) { c.raise(c.errorReply("ERR " + message)) }

// command sends the arguments to the Host.
func (c call) command() (reply value, failed bool) {
	if c.argCount == 0 {
		return c.errorReply("ERR Please specify at least one argument for this redis lib call"), true
	}
	c.spend(commandSteps)
	args, text := c.commandArgs[:0], c.commandText[:0]
	for n := range c.argCount {
		arg := c.arg(n + 1)
		if !isText(arg) {
			return c.errorReply("ERR Lua redis lib command arguments must be strings or integers"), true
		}
		if isRough(arg) {
			c.refuseInexact("pass this number to a command")
		}
		if isNumber(arg) {
			arg = lua.LString(c.preciseText(arg))
		}
		// If the buffer moves, the earlier arguments keep the old one.
		start := len(text)
		c.allocate(2 * valueBytes)
		text = c.write(text, stringOf(arg))
		args = append(args, text[start:len(text):len(text)])
	}
	c.commandArgs, c.commandText = args, text
	c.left.Calls--
	if c.left.Calls < 0 {
		c.exceed(Calls, c.limits.Calls)
	}
	encoded, err := c.host.Call(args, c.protocol)
	if err != nil {
		c.abort(err)
	}
	return c.readReply(encoded), encoded[0] == '-'
}

func replyHelper(build func(c call, text string) value) func(call) {
	return func(c call) {
		if c.argCount != 1 || !isString(c.arg(1)) {
			c.push(c.errorReply("ERR wrong number or type of arguments"))
			return
		}
		c.push(build(c, stringOf(c.arg(1))))
	}
}

func redisSHA1(c call) {
	if c.argCount != 1 {
		c.raiseReply("wrong number of arguments")
	}
	text := ""
	if isText(c.arg(1)) {
		text = c.textArg(1)
	}
	c.spend(30)
	c.spendOnScan(len(text))
	c.allocate(40)
	c.push(lua.LString(SHA([]byte(text))))
}

// redisLog writes nothing: a script may run more than once, and its client must not be able to fill the server's log.
func redisLog(c call) {
	if c.argCount < 2 {
		c.raiseReply("redis.log() requires two arguments or more.")
	}
	if _, ok := c.toNumber(c.arg(1)); !ok {
		c.raiseReply("First argument must be a number (log level).")
	}
	if level := c.intArg(1); level < 0 || level > logWarning {
		c.raiseReply("Invalid log level.")
	}
}

// setting returns the only argument as an integer, or 0 if it is no number.
func (c call) setting(function string) int {
	if c.argCount != 1 {
		c.raiseReply(function + " requires one argument.")
	}
	if _, ok := c.toNumber(c.arg(1)); !ok {
		return 0
	}
	return c.intArg(1)
}

func redisSetResp(c call) {
	protocol := c.setting("redis.setresp()")
	if protocol != 2 && protocol != 3 {
		c.raiseReply("RESP version must be 2 or 3.")
	}
	c.protocol = protocol
}

// redisSetRepl changes nothing: every effect is replicated.
func redisSetRepl(c call) {
	if c.setting("redis.set_repl()")&^replAll != 0 {
		c.raiseReply("Invalid replication flags. Use REPL_AOF, REPL_REPLICA, REPL_ALL or REPL_NONE.")
	}
}
