//go:build deploy && linux

package guest

import (
	"regexp"
	"strings"
	"testing"
)

const (
	guide     = "docs/guides/production.md"
	reference = "docs/reference/deployment.md"
	runbooks  = "docs/guides/troubleshooting.md"
)

var shellBlock = regexp.MustCompile("(?ms)^( *)```sh\n(.*?)^ *```$")

// printed returns the blocks of commands under a heading of a page. The test must know of every block there, so that
// a new one does not go unrun.
func printed(t *testing.T, page, heading string, count int) (blocks []string) {
	t.Helper()
	_, section, _ := strings.Cut(contentOf(t, repository+page), "# "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n##")
	for _, match := range shellBlock.FindAllStringSubmatch(section, -1) {
		indent := regexp.MustCompile("(?m)^" + match[1])
		blocks = append(blocks, indent.ReplaceAllString(match[2], ""))
	}
	if len(blocks) != count {
		t.Fatalf("%s has %d blocks of commands under %q, and the test runs %d", page, len(blocks), heading, count)
	}
	return blocks
}
