package mutants

import (
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const root = "../../.."

func TestEveryMutantStillApplies(t *testing.T) {
	for _, m := range All() {
		files, err := m.mutate(root)
		if err != nil {
			t.Error(err)
		}
		for path, source := range files {
			if _, err := parser.ParseFile(token.NewFileSet(), path, source, 0); err != nil {
				t.Errorf("%s: %v", m.Name, err)
			}
		}
		tests, _ := filepath.Glob(filepath.Join(root, m.pkg, "*_test.go"))
		if !slices.ContainsFunc(tests, func(path string) bool {
			source, _ := os.ReadFile(path)
			return strings.Contains(string(source), "func "+m.test+"(")
		}) {
			t.Errorf("%s: %s has no %s", m.Name, m.pkg, m.test)
		}
	}
}

func TestPatternMustMatchExactlyOnce(t *testing.T) {
	for _, old := range []string{"no such text", "\t"} {
		if _, err := (Mutant{edits: []edit{{"go.mod", old, ""}}}).mutate(root); err == nil {
			t.Errorf("%q was accepted", old)
		}
	}
}

func TestOnlyTheSymptomIsACatch(t *testing.T) {
	m := Mutant{test: "TestX", symptom: "repeated"}
	for out, caught := range map[string]bool{
		"x_test.go:1: repeated\n--- FAIL: TestX (1s)":     true,
		"x_test.go:1: no free port\n--- FAIL: TestX (1s)": false,
		"x_test.go:1: repeated\n--- FAIL: TestXY (1s)":    false,
		"--- PASS: TestX (1s)":                            false,
		"x.go:1: repeated case\nFAIL\tpkg [build failed]": false,
		"testing: warning: no tests to run":               false,
	} {
		if err := m.verdict(out); (err == nil) != caught {
			t.Errorf("%q: %v", out, err)
		}
	}
}
