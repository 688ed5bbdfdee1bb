package backups

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// withoutAWS hides the settings of whoever runs the test.
func withoutAWS(t *testing.T) {
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("AWS_CONFIG_FILE", filepath.Join(t.TempDir(), "config"))
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", filepath.Join(t.TempDir(), "credentials"))
}

func TestABadLocationIsRefusedWithoutQuotingIt(t *testing.T) {
	withoutAWS(t)
	const server = "http://127.0.0.1:1"
	for _, tc := range []struct{ location, endpoint, want string }{
		{"s3://", server, "no s3://BUCKET/PREFIX"},
		{"s3://key:SECRET@bucket/incrd", server, "AWS_SECRET_ACCESS_KEY"},
		{"s3://key:SECRET/more@bucket/incrd", server, "AWS_SECRET_ACCESS_KEY"},
		{"s3://127.0.0.1:9000/bucket", server, "the server goes in AWS_ENDPOINT_URL"},
		{"https://key:SECRET@127.0.0.1/bucket", server, "only a folder or s3://"},
		{"s3://bucket", "", "set AWS_ENDPOINT_URL"},
		{"s3://bucket", "127.0.0.1:9000", "set AWS_ENDPOINT_URL"},
		{"s3://bucket", server + "/bucket", "set AWS_ENDPOINT_URL"},
		{"s3://bucket", "http://key:SECRET@127.0.0.1:1", "set AWS_ENDPOINT_URL"},
	} {
		t.Setenv(endpointVariable, tc.endpoint)
		_, err := NewStore(tc.location)
		if err == nil || !strings.Contains(err.Error(), tc.want) || strings.Contains(strings.ReplaceAll(err.Error(), "AWS_SECRET", ""), "SECRET") {
			t.Errorf("%s at %q: got %v, want %q", tc.location, tc.endpoint, err, tc.want)
		}
	}
}

func TestABucketIsNotUsedAnonymously(t *testing.T) {
	withoutAWS(t)
	t.Setenv(endpointVariable, "http://127.0.0.1:1")
	succeeds(t, os.WriteFile(os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), []byte("[default]\nSECRET\n"), 0o600))
	store, err := NewStore("s3://bucket/a/b")
	succeeds(t, err)
	if err := store.Put(t.Context(), "name", sectionOf(nil)); !errors.Is(err, errNoCredentials) || store.String() != "s3://bucket/a/b/" {
		t.Fatalf("%s: %v", store, err)
	}
}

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
	if name, err := soleNewest(t.Context(), f); name != present {
		t.Fatalf("got %q, %v", name, err)
	}
	succeeds(t, f.Put(t.Context(), future, sectionOf(nil)))
	if name, err := soleNewest(t.Context(), f); err == nil || !strings.Contains(err.Error(), future+" is dated ahead") {
		t.Fatalf("got %q, %v", name, err)
	}
}
