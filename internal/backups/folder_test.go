package backups

import (
	"os"
	"slices"
	"testing"
	"time"
)

func TestAFolderLosesWhatAKilledBackupHasLeft(t *testing.T) {
	f, name := folder(t.TempDir()), backupID{"c", 0}.name()
	for file, age := range map[string]time.Duration{name + ".1.partial": 2 * time.Hour, name + ".2.partial": time.Minute, "incrd-notes.partial": 2 * time.Hour} {
		succeeds(t, os.WriteFile(f.path(file), nil, 0o600))
		succeeds(t, os.Chtimes(f.path(file), time.Time{}, time.Now().Add(-age)))
	}
	succeeds(t, f.Put(t.Context(), name, sectionOf([]byte("whole"))))
	var left []string
	succeeds(t, f.List(t.Context(), "", func(name string) { left = append(left, name) }))
	if slices.Sort(left); !slices.Equal(left, []string{name, name + ".2.partial", "incrd-notes.partial"}) {
		t.Errorf("the folder has %q", left)
	}
}
