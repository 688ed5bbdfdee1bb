package resp

import (
	"strings"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/resp/internal/wire"
)

// maxLoggedBytes is roughly how much of a command the audit log shows.
const maxLoggedBytes = 4096

// A change is an administrative command that waits for its result, to be written to the audit log. op is the index of
// the command's last operation in the batch.
type change struct {
	name, command string
	op            int
}

// audited reports whether the command is a write that needs the password.
func (cmd *command) audited() bool { return cmd.flags&(writes|forTokens|forWriters) == writes }

// noteChange remembers a command for logChanges. Call noteChange after planning the command, and before expect.
func (c *conn) noteChange(cmd *command, args [][]byte) {
	if last := len(c.ops) - 1; last >= c.claimed && !c.ops[last].Kind.Reads() {
		c.changes = append(c.changes, change{cmd.name, withoutSecrets(cmd, args), last})
	}
}

// withoutSecrets formats a command as redis-cli would read it. A token is replaced by its ID, and a rule's SECRET is
// hidden.
func withoutSecrets(cmd *command, args [][]byte) string {
	if cmd.name == "SEQ.CONFIG|APPLY" {
		args = describeEdits(args)
	}
	words := strings.Split(cmd.name, "|")
	for i, size := len(words), 0; i < len(args); i++ {
		word := op.Quote(args[i])
		switch {
		case size > maxLoggedBytes:
			return strings.Join(words, " ") + " ..."
		case i == 2 && (cmd.name == "SEQ.TOKEN|ADD" || cmd.name == "SEQ.TOKEN|DEL"), i == 3 && cmd.name == "SEQ.TOKEN|ROTATE":
			word = "id:" + op.HashToken(args[i]).ID()
		case cmd.name == "SEQ.RULE|SET" && i > 3 && wire.Is(args[i-1], "SECRET"):
			word = "(hidden)"
		}
		words, size = append(words, word), size+len(word)+1
	}
	return strings.Join(words, " ")
}

// logChanges logs the batch's changes that took effect, or whose outcome is unknown.
func (c *conn) logChanges() {
	for _, change := range c.changes {
		switch o, res := &c.ops[change.op], &c.results[change.op]; {
		case res.Code == op.OK:
			if res.Changed() || !mayFindNothing(o) {
				c.logChange(change.command, true)
			}
		case !isUncertain(o, res):
		case o.Kind == op.KindTokenRevoke, o.Kind == op.KindTokenChange:
			// The id or name may be a token's secret, given by mistake. Only success proves otherwise.
			c.logChange(strings.Replace(change.name, "|", " ", 1)+" (hidden)", false)
		default:
			c.logChange(change.command, false)
		}
	}
	c.changes = nil
}

func mayFindNothing(o *op.Op) bool {
	if o.Kind == op.KindTokenChange {
		change, _ := o.TokenChange() // this node has encoded it
		return change.Verb == op.AddPattern || change.Verb == op.RemovePattern
	}
	return o.Kind == op.KindRuleDel || o.Kind == op.KindTokenDel || o.Kind == op.KindTokenRevoke || o.Kind == op.KindDrop
}

// isUncertain reports whether a failed operation may have taken effect. An operation that is safe to repeat gets
// LOADING in place of UNKNOWN.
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
