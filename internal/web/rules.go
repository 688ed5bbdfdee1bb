package web

import (
	"net/http"
	"strconv"
	"strings"

	"github.com/incrd/incrd/fsm/rule"
)

const maxRuleRows = 200

type ruleList struct {
	Rules []ruleRow `json:"rules"`
	Total int       `json:"total"`
}

type ruleRow struct {
	Pattern string `json:"pattern"`
	// Options has the options that differ from the default, in the syntax of SEQ.RULE SET. The SECRET is never
	// included.
	Options []string `json:"options"`
}

func (b *backend) serveRules(w http.ResponseWriter, _ *http.Request) {
	rules := b.Node.Store().Rules()
	list := ruleList{Rules: []ruleRow{}, Total: len(rules)}
	for _, r := range rules[:min(len(rules), maxRuleRows)] {
		list.Rules = append(list.Rules, showRule(r))
	}
	writeJSON(w, list)
}

func showRule(r *rule.Rule) ruleRow {
	row := ruleRow{Pattern: showName(r.Pattern), Options: []string{}}
	for _, s := range r.ChosenSettings() {
		value := showName(s.Text)
		if s.Numeric {
			value = strconv.FormatInt(s.Number, 10)
		}
		row.Options = append(row.Options, strings.ToUpper(s.Name)+" "+value)
	}
	return row
}
