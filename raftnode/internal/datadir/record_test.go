package datadir

import (
	"log/slog"
	"os"
	"testing"
)

func TestARecordIsEmptyIfMissingDamagedOrAnotherNodes(t *testing.T) {
	d := &Dir{cfg: Config{Log: slog.New(slog.DiscardHandler)}, folder: &folder{dir: t.TempDir()}}
	holds := func(node, want string) *Record[string] {
		t.Helper()
		d.identity.Store(&identity{Node: node})
		r, err := OpenRecord[string](d, HistoryFile)
		if err != nil || r.Load() != want {
			t.Fatalf("got %+v, %v, want %q", r, err, want)
		}
		return r
	}
	r := holds("a", "")
	r.Save("value")
	holds("a", "value")
	holds("b", "")

	content := sealLine(owned[string]{"a", "value"})
	content[len(`{"node":"a","value":"`)] ^= 1
	if err := os.WriteFile(r.path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	holds("a", "")
}
