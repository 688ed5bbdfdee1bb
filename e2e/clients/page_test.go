//go:build clients

package clients

import (
	"net"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// The code blocks of a client's section, in order.
const (
	plainBlock = iota
	sentinelBlock
	usageBlock
)

var codeBlock = regexp.MustCompile("(?s)```\\w+\n(.*?)```")

// examples returns the code blocks of each section of the clients page.
func examples(t *testing.T) map[string][]string {
	return sectionBlocks(readPage(t, "examples/clients.md"))
}

func readPage(t *testing.T, name string) string {
	page, err := os.ReadFile("../../docs/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

// sectionBlocks returns a page's code blocks by the third-level heading above them.
func sectionBlocks(page string) map[string][]string {
	sections := map[string][]string{}
	for _, section := range strings.Split(page, "\n### ")[1:] {
		title, _, _ := strings.Cut(section, "\n")
		for _, match := range codeBlock.FindAllStringSubmatch(section, -1) {
			sections[title] = append(sections[title], match[1])
		}
	}
	return sections
}

func portOf(addr string) string {
	_, port, _ := net.SplitHostPort(addr)
	return port
}

// aim replaces an example's ports with a cluster's, and its key. The plain
// address is a follower's. The first Sentinel is the leader's, so it dies too.
func aim(t *testing.T, code string, cluster *testcluster.Cluster, key string) string {
	leader := cluster.Leader()
	others := cluster.Others(leader)
	ports := map[string]string{
		"6379":  portOf(others[0].Addr),
		"26379": portOf(leader.SentinelAddr), "26380": portOf(others[0].SentinelAddr), "26381": portOf(others[1].SentinelAddr),
	}
	// With no port of its own, a client would use its default and meet some other server.
	aimed := false
	code = regexp.MustCompile(`\b2?63\d\d\b`).ReplaceAllStringFunc(code, func(port string) string {
		if aimed = true; ports[port] == "" {
			t.Fatalf("the example has the unknown port %s", port)
		}
		return ports[port]
	})
	if !aimed {
		t.Fatalf("the example names no port:\n%s", code)
	}
	return strings.ReplaceAll(code, "order:id", key)
}
