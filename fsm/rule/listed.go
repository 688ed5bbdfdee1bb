package rule

import (
	"strings"

	"github.com/incrd/incrd/fsm/site"
)

// Listed rebuilds a rule of a cluster from the settings that SEQ.RULE LIST shows, so that a tool can ask the rule what
// the cluster would. setting returns an option's text by its name in lower case, or "" for the default. inherits says
// that the cluster has data format 3 or later. The result has no pattern, and is for reading only.
func Listed(home site.Site, inherits bool, setting func(name string) string) (*Rule, error) {
	// The cluster may have a FORMAT or a ZONE that a command could no longer set, so those two are not checked.
	p := Patch{values: Default}
	for _, option := range options {
		switch text := setting(strings.ToLower(option.name)); {
		case text == "":
		case option.name == "FORMAT":
			p.values.Format = text
		case option.name == "ZONE":
			p.values.Zone = text
		default:
			if err := p.Set(option.name, text); err != nil {
				return nil, err
			}
		}
	}
	r := &p.values
	r.home, r.inherits = home, inherits
	return r, r.compile()
}
