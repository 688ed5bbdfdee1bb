package e2e

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

var (
	shellBlock  = regexp.MustCompile("(?s)```console\n\\$ (.*?)\n```")
	examplePath = regexp.MustCompile(`/v1/[^?' ]+`)
)

func TestV1ExamplesRunAndCoverEveryRoute(t *testing.T) {
	t.Parallel()
	testcluster.Tool(t, "curl")
	node := testcluster.Alone(t, testcluster.Options{})
	api := newV1Client(t, node)
	unshown := api.description.Paths.Map()
	for _, block := range shellBlock.FindAllStringSubmatch(string(contentOf(t, "../docs/examples/http.md")), -1) {
		for step := range strings.SplitSeq(block[1], "\n$ ") {
			command, want, _ := strings.Cut(step, "\n")
			if setup, ok := strings.CutPrefix(command, "redis-cli "); ok {
				expect(t, node.Client(), strings.ReplaceAll(setup, "'", ""), want)
				continue
			}
			delete(unshown, api.routeOf(examplePath.FindString(command)).Path)
			got, err := exec.CommandContext(t.Context(), "sh", "-c", strings.Replace(command, "localhost:8080", node.HTTPAddr, 1)+" --noproxy '*'").Output()
			pattern := "(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(want), `\.\.\.`, ".+") + "\n$"
			if err != nil || !regexp.MustCompile(pattern).Match(got) {
				t.Errorf("%s gave %v\n%s\nbut the page has\n%s", command, err, got, want)
			}
		}
	}
	for path := range unshown {
		t.Errorf("%s has no example", path)
	}
}
