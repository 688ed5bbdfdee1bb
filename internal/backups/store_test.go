package backups

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestOnlyTheOwnerCanReadAFoldersBackups(t *testing.T) {
	f := folder(filepath.Join(t.TempDir(), "backups"))
	succeeds(t, f.Put(t.Context(), "name", sectionOf(wholeBackup(t))))
	for _, path := range []string{string(f), f.path("name")} {
		info, err := os.Stat(path)
		succeeds(t, err)
		if info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
	}
}

func TestABackupDatedInTheFutureIsNotTakenForTheNewest(t *testing.T) {
	f := folder(t.TempDir())
	present, future := backupID{clusterID, time.Now().Unix()}.name(), backupID{clusterID, time.Now().Add(time.Hour).Unix()}.name()
	succeeds(t, f.Put(t.Context(), present, sectionOf(nil)))
	if name, err := Choose(t.Context(), f); name != present {
		t.Fatalf("got %q, %v", name, err)
	}
	succeeds(t, f.Put(t.Context(), future, sectionOf(nil)))
	if name, err := Choose(t.Context(), f); err == nil || !strings.Contains(err.Error(), future+" is dated ahead") {
		t.Fatalf("got %q, %v", name, err)
	}
}
