package rule

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/incrd/incrd/fsm/site"
)

// Listed rebuilds a rule of a cluster from the settings that SEQ.RULE LIST shows, so that a tool can ask the rule what
// the cluster would. setting returns an option's text by its name in lower case, or "" for the default. inherits says
// that the cluster has data format 3 or later. The result has no pattern, and is for reading only.
//
// No listing shows the SECRET, so the rule gets a stand-in made from its secret_id. Two such rules compare as the real
// ones do, but write other codes.
func Listed(home site.Site, inherits bool, secretID string, setting func(name string) string) (*Rule, error) {
	standIn := sha256.Sum256([]byte(secretID))
	// The cluster may have a FORMAT or a ZONE that a command could no longer set, so those two are not checked.
	p := Patch{values: Default}
	for _, option := range options {
		text := setting(strings.ToLower(option.name))
		if option.name == "SECRET" {
			text = hex.EncodeToString(standIn[:])
		}
		switch {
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
