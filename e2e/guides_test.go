package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// blocksOf returns a page's code blocks of one language.
func blocksOf(t *testing.T, page, language string) (blocks []string) {
	t.Helper()
	fence := regexp.MustCompile("(?s)```" + language + "\n(.*?) *```")
	for _, match := range fence.FindAllStringSubmatch(string(contentOf(t, "../docs/"+page)), -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

func TestTheFileOfTheManualApplies(t *testing.T) {
	t.Parallel()
	node, file := testcluster.Alone(t, testcluster.Options{}), blocksOf(t, "reference/rules.md", "yaml")[0]
	_, output, found := strings.Cut(strings.Join(blocksOf(t, "reference/rules.md", "console"), ""), "$ incrd apply incrd.yaml --dry-run\n")
	if !found {
		t.Fatal("the page has no dry run")
	}
	applies(t, node, file, "--dry-run", 2, output)
	applies(t, node, file, "", 0)
	applies(t, node, file, "--dry-run --prune", 0)
}

func TestTheGuideToSitesHolds(t *testing.T) {
	t.Parallel()
	lost, heir := aloneAtSite(t, 0, testcluster.Options{}), aloneAtSite(t, 1, testcluster.Options{})
	files := blocksOf(t, "reference/sites.md", "yaml")
	applies(t, lost, files[0], "", 0)
	applies(t, heir, files[0], "", 0)
	testcluster.MustCLI(t, "compare", lost.Addr, heir.Addr)
	rows := regexp.MustCompile("(?m)^\\| `((?:INCR|SEQ.NEXT) [^`]+)` \\| `([^`]+)`").FindAllStringSubmatch(string(contentOf(t, "../docs/reference/sites.md")), -1)
	if len(rows) == 0 {
		t.Fatal("the page has no examples")
	}
	for _, row := range rows {
		if got, _, _ := strings.Cut(do(t, heir.Client(), row[1]), " "); got != row[2] {
			t.Errorf("%s gives %s, but the page has %s", row[1], got, row[2])
		}
	}

	expect(t, lost.Client(), "INCRBY contract 4711", "4711")
	applies(t, heir, strings.Replace(files[1], ", create: strict", "", 1), "", 1, "line 2", "CREATE strict")
	applies(t, heir, files[1], "", 0)
	mentions(t, do(t, heir.Client(), "INCR contract"), "SEQ.RAISE contract")
	expect(t, heir.Client(), "SEQ.RAISE contract 4711", "4711")
	expect(t, heir.Client(), "INCR contract", "4712")
	if out, ok := testcluster.CLI(t, "compare", lost.Addr, heir.Addr); ok {
		t.Fatalf("compare passes a site that has missed the move:\n%s", out)
	}
	applies(t, lost, files[1], "", 0)
	testcluster.MustCLI(t, "compare", lost.Addr, heir.Addr)
}
