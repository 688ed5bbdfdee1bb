package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	fencedCode   = regexp.MustCompile("(?s)```.*?```")
	relativeLink = regexp.MustCompile(`\]\(([^):]+)\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInAnchor  = regexp.MustCompile(`[^a-z0-9 _-]`)
	// pagePath is how code, alerts and deployment files name a page.
	pagePath = regexp.MustCompile(`\bdocs/[\w/-]+\.md(?:#[\w-]+)?`)
)

// anchorsOf returns the anchors that GitHub gives a page's headings.
func anchorsOf(t *testing.T, page string) (anchors []string) {
	for _, match := range heading.FindAllSubmatch(fencedCode.ReplaceAll(contentOf(t, page), nil), -1) {
		anchors = append(anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(string(match[1])), ""), " ", "-"))
	}
	return anchors
}

func TestEveryLinkToTheManualLeadsSomewhere(t *testing.T) {
	t.Parallel()
	followed := 0
	follow := func(from, target string) {
		followed++
		file, anchor, _ := strings.Cut(target, "#")
		if _, err := os.Stat(file); err != nil {
			t.Errorf("%s links to %s, which is missing", from, file)
		} else if anchor != "" && !slices.Contains(anchorsOf(t, file), anchor) {
			t.Errorf("%s links to %s, which has no such heading", from, target)
		}
	}
	err := filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		switch name := filepath.Base(path); {
		case err != nil:
			return err
		case entry.IsDir() && path != ".." && (name[0] == '.' || name == "node_modules"):
			return fs.SkipDir
		case filepath.Ext(name) == ".md":
			for _, match := range relativeLink.FindAllSubmatch(fencedCode.ReplaceAll(contentOf(t, path), nil), -1) {
				if target := string(match[1]); target[0] == '#' {
					follow(path, path+target)
				} else {
					follow(path, filepath.Join(filepath.Dir(path), target))
				}
			}
		case slices.Contains([]string{".go", ".yaml", ".json", ".js", ".sh", ".cfg", ".service", ".example"}, filepath.Ext(name)):
			for _, target := range pagePath.FindAll(contentOf(t, path), -1) {
				follow(path, "../"+string(target))
			}
		}
		return nil
	})
	if err != nil || followed == 0 {
		t.Fatalf("followed %d links: %v", followed, err)
	}
}
