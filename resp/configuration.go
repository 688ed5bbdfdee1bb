package resp

import (
	"bytes"
	"slices"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/site"
)

func configurationCommands() []command {
	return []command{
		{name: "SEQ.SITE", arity: -1, flags: writes | admin | alone, syntax: "[n]", summary: "Reads the cluster's site, or sets it for good", plan: planSite},
		container("SEQ.CONFIG", "Serves incrd config, apply and compare",
			command{
				name: "GET", arity: 2, flags: reads | admin | alone, summary: "Answers the site, rules, generators and tokens, encoded",
				plan: keyless(op.KindConfiguration, func(c *conn, _ []op.Op, results []op.Result) { c.Bulk(results[0].Text) }),
			},
			command{name: "TRY", arity: -3, flags: reads | admin | alone, syntax: "part...", summary: "Answers what APPLY would, and changes nothing", plan: planEdits(true)},
			command{name: "APPLY", arity: -3, flags: writes | admin | alone, syntax: "part...", summary: "Makes all of some encoded edits, or none", plan: planEdits(false)},
		),
	}
}

func planSite(c *conn, args [][]byte) (render, error) {
	switch len(args) {
	case 1:
		c.add(op.Op{Kind: op.KindSite})
		return renderSite, nil
	case 2:
		home, err := site.Parse(string(args[1]))
		if err != nil {
			return nil, refuseInvalid(err)
		}
		c.add((&op.Edits{Site: home}).Op(false))
		return renderOK, nil
	default:
		return nil, wrongArity("seq.site")
	}
}

func renderSite(c *conn, _ []op.Op, results []op.Result) {
	if n := results[0].Value(); n >= 0 {
		c.Integer(n)
	} else {
		c.Null()
	}
}

// editsOf reads the edits of a SEQ.CONFIG, which come in parts because of the limit on an argument.
func editsOf(args [][]byte) (op.Edits, error) { return op.DecodeEdits(bytes.Join(args[2:], nil)) }

func planEdits(dryRun bool) planFunc {
	return func(c *conn, args [][]byte) (render, error) {
		edits, err := editsOf(args)
		o := edits.Op(dryRun)
		if err == nil {
			_, err = fsm.Needs(&o)
		}
		if err != nil {
			return nil, op.Refuse(op.Invalid, "these edits cannot be read; use the incrd apply of this node's release")
		}
		for i := range edits.Tokens {
			if err := c.checkApartFromPassword(&edits.Tokens[i]); err != nil {
				return nil, op.TokenSubject(&edits.Tokens[i]).Blame(err)
			}
		}
		c.add(o)
		return renderRuleSet, nil
	}
}

// describeEdits lists the subjects of a SEQ.CONFIG APPLY, for the audit log.
func describeEdits(args [][]byte) (words [][]byte) {
	edits, _ := editsOf(args)
	for _, subject := range edits.Subjects() {
		words = append(words, []byte(subject.Section), []byte(subject.Name))
	}
	return slices.Concat(args[:2], words)
}

// checkApartFromPassword refuses a token that would have full access, or would show the password as its name.
func (c *conn) checkApartFromPassword(token *op.TokenSpec) error {
	isPassword := func(secret op.TokenHash) bool { return c.server.access.IsPasswordHash([]byte(secret)) }
	if len(token.Patterns) > 0 && (slices.ContainsFunc(token.Secrets, isPassword) || c.server.access.IsPassword([]byte(token.Name))) {
		return op.Refuse(op.Invalid, "a token and its name must differ from the password")
	}
	return nil
}
