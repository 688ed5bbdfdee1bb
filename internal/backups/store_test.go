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

func TestAnUnfinishedBackupStopsTheChoiceUnlessAWholeOneFollowedIt(t *testing.T) {
	partial := func(cluster string, unix int64) string { return backupID{cluster, unix}.name() + ".7.partial" }
	whole := backupID{clusterID, 200}.name()
	for _, tc := range []struct {
		names []string
		sure  bool
	}{
		{[]string{whole, partial(clusterID, 100), partial(clusterID, 200), "incrd-by-hand.backup.7.partial"}, true},
		{[]string{whole, partial(clusterID, 100), partial(clusterID, 300)}, false},
		{[]string{whole, partial("c2", 100)}, false},
		{[]string{partial(clusterID, 100)}, false},
	} {
		f := folder(t.TempDir())
		for _, name := range tc.names {
			succeeds(t, os.WriteFile(f.path(name), nil, 0o600))
		}
		name, err := Choose(t.Context(), f)
		if tc.sure && name != whole || !tc.sure && (err == nil || !strings.Contains(err.Error(), tc.names[len(tc.names)-1])) {
			t.Errorf("of %q, got %q, %v", tc.names, name, err)
		}
	}
}
