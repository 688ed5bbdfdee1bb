package mutants

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Test is the name of the test that must catch the mutant.
func (m Mutant) Test() string { return m.test }

// Control requires the mutant's test to pass on the module at root as it is.
func (m Mutant) Control(ctx context.Context, root string) error {
	if out := m.runTest(ctx, root, ""); !strings.Contains(out, "--- PASS: "+m.test+" ") {
		return fmt.Errorf("%s does not pass without the mutation:\n%s", m.test, out)
	}
	return nil
}

// Catch requires the mutant to build, and its test to fail with the symptom.
func (m Mutant) Catch(ctx context.Context, root string) error {
	dir, err := os.MkdirTemp("", "incrd-mutant-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }() // it is in the temporary folder
	overlay, err := m.writeOverlay(root, dir)
	if err != nil {
		return err
	}
	// A test that builds its own server would report a compile error as its failure.
	if out, err := goCommand(ctx, root, overlay, "build", "./internal/server").CombinedOutput(); err != nil {
		return fmt.Errorf("it does not build: %w\n%s", err, out)
	}
	return m.verdict(m.runTest(ctx, root, overlay))
}

func (m Mutant) verdict(out string) error {
	switch {
	case strings.Contains(out, "--- PASS: "+m.test+" "):
		return errors.New("it survived")
	case !strings.Contains(out, "--- FAIL: "+m.test+" ") || !strings.Contains(out, m.symptom):
		return fmt.Errorf("the test did not fail as it should:\n%s", out)
	}
	return nil
}

func (m Mutant) runTest(ctx context.Context, root, overlay string) string {
	args := []string{"test", "-v", "-count=1", "-vet=off", "-timeout=5m", "-run=^" + m.test + "$", m.pkg}
	if m.pkg == simulation {
		args = append(args, "-schedules", simulatedSchedules)
	}
	out, err := goCommand(ctx, root, overlay, args...).CombinedOutput()
	if err != nil {
		out = fmt.Appendln(out, err)
	}
	return string(out)
}

// goCommand passes the overlay in the environment, so that it also reaches the
// servers that a test builds.
func goCommand(ctx context.Context, root, overlay string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "go", args...)
	if cmd.Dir = root; overlay != "" {
		cmd.Env = append(cmd.Environ(), fmt.Sprintf("GOFLAGS=%s '-overlay=%s'", os.Getenv("GOFLAGS"), overlay))
	}
	return cmd
}

// mutate returns the changed files by their paths.
func (m Mutant) mutate(root string) (map[string]string, error) {
	files := map[string]string{}
	for _, e := range m.edits {
		path := filepath.Join(root, e.file)
		if _, ok := files[path]; !ok {
			source, err := os.ReadFile(path)
			if err != nil {
				return nil, err
			}
			files[path] = string(source)
		}
		if n := strings.Count(files[path], e.old); n != 1 {
			return nil, fmt.Errorf("%q occurs %d times in %s, not once; update the mutant %s", e.old, n, e.file, m.Name)
		}
		files[path] = strings.Replace(files[path], e.old, e.new, 1)
	}
	return files, nil
}

func (m Mutant) writeOverlay(root, dir string) (string, error) {
	files, err := m.mutate(root)
	if err != nil {
		return "", err
	}
	replace := map[string]string{}
	for path, source := range files {
		replace[path] = filepath.Join(dir, fmt.Sprintf("%d.go", len(replace)))
		if err := os.WriteFile(replace[path], []byte(source), 0o600); err != nil {
			return "", err
		}
	}
	text, _ := json.Marshal(struct{ Replace map[string]string }{replace}) // strings always encode
	overlay := filepath.Join(dir, "overlay.json")
	return overlay, os.WriteFile(overlay, text, 0o600)
}
