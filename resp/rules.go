package resp

import (
	"fmt"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/fsm/rule/serial"
	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/resp/internal/wire"
)

func ruleCommands() []command {
	return []command{
		container("SEQ.RULE", "Manages the rules of keys",
			command{
				name: "SET", arity: -3, flags: writes | admin, summary: "Names options for a pattern's rule; the value inherit ends a naming", plan: planRuleSet,
				syntax: "pattern " + rule.Syntax() + " [CASCADE]",
			},
			command{name: "DEL", arity: 3, flags: writes | admin, syntax: "pattern", summary: "Removes a rule", plan: planRuleDel},
			command{name: "LIST", arity: 2, flags: reads | forTokens | alone, summary: "Lists the rules", plan: keyless(op.KindRuleList, renderRules)},
		),
	}
}

func planRuleSet(c *conn, args [][]byte) (render, error) {
	var patch rule.Patch
	var flags op.Flags
	for options := args[3:]; len(options) > 0; {
		if wire.Is(options[0], "CASCADE") {
			flags, options = op.Cascade, options[1:]
			continue
		}
		if len(options) < 2 {
			return nil, op.Refuse(op.Invalid, fmt.Sprintf("the option %s needs a value", clip(options[0], echoBytes)))
		}
		if err := patch.Set(string(options[0]), string(options[1])); err != nil {
			return nil, refuseInvalid(err)
		}
		options = options[2:]
	}
	c.add(patch.Op(args[2]).With(flags))
	return renderRuleSet, nil
}

// renderRuleSet writes any warning to the log and not the reply, since clients require a bare OK.
func renderRuleSet(c *conn, _ []op.Op, results []op.Result) {
	for _, r := range rule.DecodeList(results[0].Text) {
		zone, err := serial.LoadZone(r.Zone)
		if err != nil {
			continue
		}
		if at, ok := serial.NextRepeat(zone, time.UnixMilli(c.server.cfg.Node.Now().UnixMs)); ok {
			c.server.cfg.Log.Warn("when summer time ends, the whole repeated hour is one period of this FORMAT, so its number grows "+
				"for an hour and a MAX may run out; use ZONE UTC, or leave room for that",
				"rule", op.Quote([]byte(r.Pattern)), "zone", r.Zone, "next", at.Format(time.DateOnly))
		}
	}
	c.OK()
}

func planRuleDel(c *conn, args [][]byte) (render, error) {
	c.add(op.Op{Kind: op.KindRuleDel, Key: args[2]})
	return renderChanged, nil
}

// renderRules decodes one rule at a time, since a decoded rule takes tens of times the memory of its text.
func renderRules(c *conn, _ []op.Op, results []op.Result) {
	encoded, rules := []byte(results[0].Text), 0
	results[0].Text = ""
	for in := codec.NewReader(encoded); in.More(); rules++ {
		rule.Read(in)
	}
	c.Array(rules)
	for in := codec.NewReader(encoded); in.More() && c.Spill(); {
		c.describeRule(new(rule.Read(in)))
	}
}

func (c *conn) describeRule(r *rule.Rule) {
	settings := r.Settings()
	if r.Literal() {
		settings = append(settings, rule.Setting{Name: "literal", Text: "yes"})
	}
	if id := r.SecretID(); id != "" {
		settings = append(settings, rule.Setting{Name: "secret_id", Text: id})
	}
	named, inherits := r.Named()
	c.Map(1 + len(settings) + count(inherits))
	c.Field("pattern", r.Pattern)
	for _, s := range settings {
		if s.Numeric {
			c.OptionalField(s.Name, s.Number, !s.Unset)
		} else {
			c.Field(s.Name, s.Text)
		}
	}
	if inherits {
		c.Bulk("named")
		c.Strings(named)
	}
}
