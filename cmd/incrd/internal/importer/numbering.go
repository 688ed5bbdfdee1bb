package importer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/fsm/rule/serial"
	"github.com/incrd/incrd/fsm/site"
)

// A numbering is how a rule turns numbers into IDs, as far as a server shows it. The zero value writes the bare number.
type numbering struct {
	format string
	// chosen has those of the numberingOptions that differ from their defaults.
	chosen []rule.Setting
	// secretID is empty without a {code}, and from a server that does not show it.
	secretID string
	// template has a stand-in for the secret. It compares as the real one does, but writes other codes.
	template serial.Template
}

// numberingOptions are the options beside the FORMAT and the SECRET that decide how an ID is written.
var numberingOptions = []string{"reset", "yearstart", "alphabet"}

// readRule takes the options by their names in SEQ.RULE LIST. One that is empty has its default.
func readRule(home site.Site, inherits bool, option func(name string) string) (*rule.Rule, numbering, error) {
	n := numbering{secretID: option("secret_id")}
	r, err := rule.Listed(home, inherits, n.secretID, option)
	if err != nil {
		return nil, n, err
	}
	n.format, n.template = r.Format, r.Template
	n.chosen = slices.DeleteFunc(r.ChosenSettings(), func(s rule.Setting) bool { return !slices.Contains(numberingOptions, s.Name) })
	return r, n, nil
}

func (n *numbering) String() string {
	if n.format == "" || n.format == bareFormat {
		return "no FORMAT"
	}
	text := fmt.Sprintf("FORMAT %q", n.format)
	for _, s := range n.chosen {
		text += " " + strings.ToUpper(s.Name) + " " + s.Text
	}
	return text
}
