package deploy

import (
	"slices"
	"strings"
	"testing"
)

// An install's incrd.env may name no secrets, and only root may be able to read them.
func TestTheUnitNeedsNoAccessToTheSecrets(t *testing.T) {
	t.Parallel()
	unit := strings.Split(contentOf(t, "systemd/incrd.service"), "\n")
	example := strings.Split(contentOf(t, "systemd/incrd.env.example"), "\n")
	for variable, name := range map[string]string{"INCRD_PASSWORD_FILE": "password", "INCRD_PEER_SECRET_FILE": "peer-secret"} {
		original := "/etc/incrd/" + name
		if !slices.Contains(unit, "LoadCredential="+name+":"+original) || !slices.Contains(unit, "Environment="+variable+"=%d/"+name) {
			t.Errorf("the unit does not hand over a copy of %s", original)
		}
		if !slices.Contains(example, variable+"="+original) {
			t.Errorf("a new install would not reload %s", original)
		}
	}
}
