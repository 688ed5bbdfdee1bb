package script

import (
	"strconv"
	"strings"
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
			c.raise(nil, reply)
		}
		c.push(reply)
	},
	"pcall": func(c call) {
		reply, _ := c.command()
		c.push(reply)
	},
	"error_reply":        replyHelper(func(c call, text string) value { return c.errorReply(strings.TrimPrefix(text, "-")) }),
	"status_reply":       replyHelper(func(c call, text string) value { return c.newRecord("ok", stringValue(text)) }),
	"sha1hex":            redisSHA1,
	"log":                redisLog,
	"setresp":            redisSetResp,
	"set_repl":           redisSetRepl,
	"replicate_commands": func(c call) { c.push(booleanValue(true)) },
}

// redisVersionField supplies the fields that come from the run's input.
func redisVersionField(c call) {
	switch c.arg(2).text {
	case "REDIS_VERSION":
		c.push(stringValue(c.redisVersion))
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
	return m.newRecord("err", stringValue(code+" "+strings.Trim(message, "\r\n")))
}

func (c call) raiseReply(message string) { c.raise(nil, c.errorReply("ERR "+message)) }

// command sends the arguments to the Host.
func (c call) command() (reply value, failed bool) {
	if len(c.args) == 0 {
		return c.errorReply("ERR Please specify at least one argument for this redis lib call"), true
	}
	c.spend(commandSteps)
	args, text := c.commandArgs[:0], c.commandText[:0]
	for _, arg := range c.args {
		if !arg.isText() {
			return c.errorReply("ERR Lua redis lib command arguments must be strings or integers"), true
		}
		if arg.isRough() {
			c.refuseInexact("pass this number to a command")
		}
		if arg.isNumber() {
			arg = stringValue(c.preciseText(arg))
		}
		// If the buffer moves, the earlier arguments keep the old one.
		start := len(text)
		c.allocate(valueBytes / 2)
		text = c.write(text, arg.text)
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
		if len(c.args) != 1 || c.arg(1).kind != stringKind {
			c.push(c.errorReply("ERR wrong number or type of arguments"))
			return
		}
		c.push(build(c, c.arg(1).text))
	}
}

func redisSHA1(c call) {
	if len(c.args) != 1 {
		c.raiseReply("wrong number of arguments")
	}
	text := ""
	if c.arg(1).isText() {
		text = c.textArg(1)
	}
	c.spend(30)
	c.spendOnScan(len(text))
	c.allocate(40)
	c.push(stringValue(SHA([]byte(text))))
}

// redisLog writes nothing: a script may run more than once, and its client must
// not be able to fill the server's log.
func redisLog(c call) {
	if len(c.args) < 2 {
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
	if len(c.args) != 1 {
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
