package resp

import (
	"slices"
	"strings"
	"testing"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/resp/internal/lua"
)

// validArgs has the commands that need more than a 1 for each required argument.
var validArgs = map[string]string{
	"SEQ.SITE": "1", "SEQ.CONFIG|TRY": noEdits, "SEQ.CONFIG|APPLY": noEdits,
	"SEQ.CLOCK": "RESET", "SNOWFLAKE.CREATE": "name LAYOUT twitter", "SEQ.FLOOR": "1", "GETEX": "key PERSIST",
	"SEQ.TOKEN|SET": "name ACCESS read",
	"EVAL":          "return 0", "EVAL_RO": "return 0", "EVALSHA": lua.SHA(nil) + " 0", "EVALSHA_RO": lua.SHA(nil) + " 0",

	"SNOWFLAKE.BOUNDS": "1 2",
}

var noEdits = string(new(op.Edits).Encode())

func TestCommandsFlagsAgreeWithTheirOperations(t *testing.T) {
	everything := op.DecodeReach(string(codec.AppendStrings(nil, []string{"*"})))
	const settingsFollow = 1 << 20
	writer := op.DecodeReach(string(codec.AppendBool(codec.AppendText(codec.AppendUint(codec.AppendStrings(nil, []string{"*"}), settingsFollow), ""), true)))
	for _, cmd := range everyCommand() {
		if cmd.plan == nil || cmd.flags&runsInsideMulti != 0 || cmd.name == "UNWATCH" || cmd.name == "SELECT" {
			continue
		}
		var args [][]byte
		for word := range strings.FieldsSeq(strings.Replace(cmd.name, "|", " ", 1) + " " + validArgs[cmd.name]) {
			args = append(args, []byte(word))
		}
		for len(args) < max(cmd.arity, -cmd.arity) {
			args = append(args, []byte("1"))
		}
		c := &conn{server: newServer(nil, bareConfig(), nil), batch: new(batch)}
		if _, err := cmd.plan(c, args); err != nil || len(c.ops) == 0 {
			t.Errorf("%s plans %d operations (%v); give it a row in validArgs", args, len(c.ops), err)
			continue
		}
		check := func(name string, flag commandFlags, want bool) {
			if has := cmd.flags&flag != 0; has != want {
				t.Errorf("the flag %s of %s is %v, but by its operations it must be %v", name, cmd.name, has, want)
			}
		}
		changes := slices.ContainsFunc(c.ops, func(o op.Op) bool { return !o.Kind.Reads() && !o.Has(op.ReadOnly) })
		check("writes", writes, changes)
		check("reads", reads, !changes)
		if cmd.flags&aboutScripts == 0 { // these share one kind of operation, though only some are for tokens
			check("forTokens", forTokens, !slices.ContainsFunc(c.ops, func(o op.Op) bool { return !everything.Permits(&o) }))
			check("forWriters", forWriters, cmd.flags&forTokens == 0 && !slices.ContainsFunc(c.ops, func(o op.Op) bool { return !writer.Permits(&o) }))
		}
		if c.ops[0].Kind.Lists() {
			check("alone", alone, true)
		}
	}
}

func TestACommandThatIssuesWithoutAnOperationSaysSo(t *testing.T) {
	for _, cmd := range everyCommand() {
		if want := cmd.run != nil && strings.HasPrefix(cmd.summary, "Issues"); want != (cmd.flags&issuesHere != 0) {
			t.Errorf("the flag issuesHere of %s must be %v, since it decides whether ACCESS read may run the command", cmd.name, want)
		}
	}
}
