package e2e

import (
	"os"
	"path/filepath"
	"strconv"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

func TestRestoreTakesTheNewestBackupOfAFolderOrNone(t *testing.T) {
	t.Parallel()
	old, folder := testcluster.Alone(t, testcluster.Options{}), t.TempDir()
	node := testcluster.NewNode(t, "restored", testcluster.Options{})
	older, newest := filepath.Join(folder, "incrd-c1-20200101T000000Z.backup"), filepath.Join(folder, "incrd-c1-20200102T000000Z.backup")
	// Only the names count, since copying changes the files' own times.
	expect(t, old.Client(), "SET orders 41", "OK")
	testcluster.MustCLI(t, "backup", newest, "--addr", old.Addr)
	expect(t, old.Client(), "SET orders 42", "OK")
	testcluster.MustCLI(t, "backup", older, "--addr", old.Addr)
	old.Stop()

	for name, says := range map[string]string{
		"incrd-c2-20190101T000000Z.backup":           "several clusters",
		"incrd-c1-20200103T000000Z.backup":           "20200103T000000Z.backup: ",
		"incrd-c1-20200103T000000Z.backup.7.partial": "unfinished",
		"incrd-c1-29990101T000000Z.backup":           "dated ahead",
	} {
		path := filepath.Join(folder, name)
		succeeds(t, os.WriteFile(path, contentOf(t, newest)[:20], 0o600))
		out, ok := testcluster.CLI(t, restoreArgs(folder, node.Dir)...)
		if _, err := os.Stat(node.Dir); ok || err == nil {
			t.Fatalf("with %s there, it made a data folder:\n%s", name, out)
		}
		mentions(t, out, name, says)
		succeeds(t, os.Remove(path))
	}
	mentions(t, testcluster.MustCLI(t, restoreArgs(folder, node.Dir)...), "reading "+newest+"\n")
	expect(t, node.Start().Client(), "GET orders", strconv.Itoa(restoreSkip+41))

	// A data folder is read as one, whatever else lies in it.
	succeeds(t, os.Rename(newest, filepath.Join(old.Dir, filepath.Base(newest))))
	survivor := testcluster.NewNode(t, "from-survivor", testcluster.Options{})
	testcluster.MustCLI(t, restoreArgs(old.Dir, survivor.Dir)...)
	expect(t, survivor.Start().Client(), "GET orders", strconv.Itoa(restoreSkip+42))
}
