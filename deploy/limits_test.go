package deploy

import (
	"maps"
	"testing"
)

// The manual gives one size for a node, however it is deployed.
func TestAllFilesSizeANodeAlike(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"GOMEMLIMIT", "INCRD_MAX_KEYS"} {
		values := map[string]string{"the unit": matchIn(t, "systemd/incrd.service", `(?m)^Environment=`+name+`=(.+)`)}
		for _, node := range composeNodes {
			values[node] = load[composeFile](t, "compose.yaml").Services[node].Environment[name]
		}
		pod := matchIn(t, "kubernetes/statefulset.yaml", `name: `+name+`\s+value: "?(\w+)`)
		if maps.DeleteFunc(values, func(_, value string) bool { return value == pod }); len(values) > 0 {
			t.Errorf("%s is %s in Kubernetes, but %q", name, pod, values)
		}
	}
}
