package resp

import (
	"strings"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/resp/internal/wire"
)

// maxLoggedBytes is about how much of a command the log repeats.
const maxLoggedBytes = 4096

// A change is a command for the log, whose operation waits in the batch.
type change struct {
	command string
	op      int
}

// audited reports whether the command changes something that no token may.
func (cmd *command) audited() bool { return cmd.flags&(writes|forTokens|forWriters) == writes }

// noteChange comes after the command's plan, and before its reply is expected.
func (c *conn) noteChange(cmd *command, args [][]byte) {
	if last := len(c.ops) - 1; last >= c.claimed && !c.ops[last].Kind.Reads() {
		c.changes = append(c.changes, change{withoutSecrets(cmd, args), last})
	}
}

// withoutSecrets writes a command as redis-cli would read it, with a token's id in the token's place.
func withoutSecrets(cmd *command, args [][]byte) string {
	words := strings.Split(cmd.name, "|")
	for i, size := len(words), 0; i < len(args); i++ {
		word := op.Quote(args[i])
		switch {
		case size > maxLoggedBytes:
			return strings.Join(words, " ") + " ..."
		case i == 2 && (cmd.name == "SEQ.TOKEN|ADD" || cmd.name == "SEQ.TOKEN|DEL"):
			word = "id:" + op.HashToken(args[i]).ID()
		case cmd.name == "SEQ.RULE|SET" && i > 3 && wire.Is(args[i-1], "SECRET"):
			word = "(hidden)"
		}
		words, size = append(words, word), size+len(word)+1
	}
	return strings.Join(words, " ")
}

// logChanges logs those of the batch that have happened, or may have.
func (c *conn) logChanges() {
	for _, change := range c.changes {
		switch kind, res := c.ops[change.op].Kind, &c.results[change.op]; {
		case res.Code == op.OK:
			if res.Changed() || !mayFindNothing(kind) {
				c.logChange(change.command, true)
			}
		case !isUncertain(&c.ops[change.op], res):
		case kind == op.KindTokenRevoke:
			// Only success shows that the argument is no secret, given by mistake.
			c.logChange("SEQ.TOKEN REVOKE (hidden)", false)
		default:
			c.logChange(change.command, false)
		}
	}
	c.changes = nil
}

func mayFindNothing(kind op.Kind) bool {
	return kind == op.KindRuleDel || kind == op.KindTokenDel || kind == op.KindTokenRevoke || kind == op.KindDrop
}

// isUncertain knows that an operation which is safe to repeat gets LOADING in place of UNKNOWN.
func isUncertain(o *op.Op, res *op.Result) bool {
	code := errorCode(res.Err())
	return code == "UNKNOWN" || code == "LOADING" && o.Retry() == op.RetrySafe
}

func (c *conn) logChange(command string, certain bool) {
	outcome, auth := "done", "password"
	if !certain {
		outcome = "unknown"
	}
	if c.server.open() {
		auth = "anonymous"
	} else if c.oldPassword {
		auth = "old password"
	}
	log := c.server.cfg.Log.With("command", command, "outcome", outcome, "client", c.RemoteAddr().String(), "auth", auth)
	if c.label.name != "" {
		log = log.With("client_name", c.label.name)
	}
	log.Info("administrative change")
}
