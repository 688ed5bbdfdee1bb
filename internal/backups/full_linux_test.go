package backups

import (
	"testing"

	"github.com/incrd/incrd/internal/durable"
	"github.com/incrd/incrd/internal/testing/smalldisk"
)

func TestAFolderLeavesTheDisksLastSpace(t *testing.T) {
	dir, leaveFree := smalldisk.Enter(t)
	if dir == "" {
		return
	}
	leaveFree(16 << 20)
	if folder(dir).Put(t.Context(), "name", sectionOf(wholeBackup(t))) == nil {
		t.Fatal("it used the disk's last space")
	}
	leaveFree(2 * durable.SpareBytes)
	succeeds(t, folder(dir).Put(t.Context(), "name", sectionOf(wholeBackup(t))))
}
