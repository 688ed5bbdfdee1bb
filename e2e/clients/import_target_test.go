//go:build clients

package clients

import (
	"slices"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// An importTarget is a new incrd node to import into.
type importTarget struct {
	t *testing.T
	*testcluster.Node
}

func newImportTarget(t *testing.T) importTarget {
	t.Helper()
	return importTarget{t, testcluster.Alone(t, testcluster.Options{})}
}

// run requires that the output never shows the tests' secret.
func (to importTarget) run(args ...string) (string, bool) {
	to.t.Helper()
	out, ok := testcluster.CLI(to.t, slices.Concat([]string{"import", "--addr", to.Addr}, args)...)
	if strings.Contains(out, "s3cret") {
		to.t.Fatalf("the output shows a secret:\n%s", out)
	}
	return out, ok
}

func (to importTarget) mustImport(args ...string) importOutput {
	to.t.Helper()
	out, ok := to.run(args...)
	if !ok {
		to.t.Fatalf("the import failed:\n%s", out)
	}
	return importOutput{to.t, out}
}

// refuses requires a failure for a cause, with nothing written.
func (to importTarget) refuses(cause string, args ...string) {
	to.t.Helper()
	if out, ok := to.run(args...); ok || !strings.Contains(out, cause) {
		to.t.Fatalf("want a failure with %q, got:\n%s", cause, out)
	}
	to.hasOnly(nil)
}

// hasOnly requires exactly these keys, and takes the next ID of each.
func (to importTarget) hasOnly(next map[string]int64) {
	to.t.Helper()
	client := to.Client()
	if keys, err := client.Keys(to.t.Context(), "*").Result(); err != nil || len(keys) != len(next) {
		to.t.Fatalf("incrd has the keys %q (%v), want those of %v", keys, err, next)
	}
	for key, want := range next {
		if client.Exists(to.t.Context(), key).Val() != 1 {
			to.t.Errorf("%q is missing", key)
		} else if got, err := client.Incr(to.t.Context(), key).Result(); got != want {
			to.t.Errorf("INCR %s gives %d (%v), want %d", key, got, err, want)
		}
	}
}

type importOutput struct {
	t    *testing.T
	text string
}

// warnsOf requires one warning for each part, and no other.
func (out importOutput) warnsOf(parts ...string) {
	out.t.Helper()
	for _, part := range parts {
		if !strings.Contains(out.text, part) {
			out.t.Errorf("%q is missing from:\n%s", part, out.text)
		}
	}
	if n := strings.Count(out.text, "warning: "); n != len(parts) {
		out.t.Errorf("got %d warnings, want %d:\n%s", n, len(parts), out.text)
	}
}
