package deploy

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

// matchIn returns what the first group of a pattern matches in a file.
func matchIn(t *testing.T, path, pattern string) string {
	t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(contentOf(t, path))
	if match == nil {
		t.Fatalf("%s has nothing like %s", path, pattern)
	}
	return match[1]
}

// startsAloneOnlyOnceFounded requires a host to refuse its empty volume, and to serve after the given init.
func startsAloneOnlyOnceFounded(t *testing.T, h *host, serveArgs, initArgs []string) {
	log := new(testcluster.Log)
	if code := testcluster.Spawn(t, h.incrd(h.env, serveArgs...), log).Wait(); code != 1 || !strings.Contains(log.String(), "incrd init --data") {
		t.Fatalf("a start on an empty volume ended with %d: %s", code, log)
	}
	succeeds(t, h.run(h.env, initArgs...))
	testcluster.Spawn(t, h.incrd(h.env, serveArgs...), log)
	testcluster.Eventually(t, "the node", func() error { return h.run(nil, "status", "--addr", "127.0.0.1:6379") })
	resptest.Dial(t, h.move("127.0.0.1:6379")[0]).Expect("INCR orders", ":1")
}

func TestTheImageStandsAloneOnlyOnceFounded(t *testing.T) {
	t.Parallel()
	var serveArgs []string
	succeeds(t, json.Unmarshal([]byte(matchIn(t, "Dockerfile", `(?m)^ENTRYPOINT \["incrd"\]\nCMD (.*)`)), &serveArgs))
	for _, path := range []string{"Dockerfile", "../docs/reference/deployment.md"} {
		startsAloneOnlyOnceFounded(t, newHosts(t, nil)[0], serveArgs, strings.Fields(matchIn(t, path, `incrd:local (init .*)`)))
	}
}

func TestTheUnitStandsAloneOnlyOnceFounded(t *testing.T) {
	t.Parallel()
	const unit = "systemd/incrd.service"
	if commands := regexp.MustCompile(`(?m)^Exec(Start|Condition).*`).FindAllString(contentOf(t, unit), -1); len(commands) != 1 {
		t.Fatalf("each start runs %q", commands)
	}
	h := newHosts(t, nil)[0]
	h.env = []string{"INCRD_LISTEN=127.0.0.1:6379", "INCRD_DATA=/var/lib" + matchIn(t, unit, `Environment=INCRD_DATA=%S(.*)`)}
	startsAloneOnlyOnceFounded(t, h, strings.Fields(matchIn(t, unit, `ExecStart=\S+/incrd (.*)`)),
		strings.Fields(matchIn(t, "../docs/reference/deployment.md", `runuser .*/incrd (init .*)`)))
}

func TestNoOrdinaryStartOfAClusterRunsInit(t *testing.T) {
	t.Parallel()
	for name, service := range load[composeFile](t, "compose.yaml").Services {
		if slices.Contains(service.Command, "init") && len(service.Profiles) == 0 {
			t.Errorf("every docker compose up runs %s", name)
		}
	}
	for _, resource := range load[struct{ Resources []string }](t, "kubernetes/kustomization.yaml").Resources {
		if command := regexp.MustCompile(`(?m)^[^#\n]*\binit\b.*`).FindString(contentOf(t, "kubernetes/"+resource)); command != "" {
			t.Errorf("every kubectl apply has %s, with %s", resource, command)
		}
	}
}
