package datadir

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/durable"
	"github.com/incrd/incrd/internal/testing/smalldisk"
)

func TestACopyOfTheLogLeavesTheDisksLastSpace(t *testing.T) {
	t.Parallel()
	dir, leaveFree := smalldisk.Enter(t)
	if dir == "" {
		return
	}
	b := newBench(t, func(cfg *Config) { cfg.Path = filepath.Join(dir, "data") })
	b.vote(2)
	b.fill(1, 40, 2, 512<<10)
	b.snapshot(38, 2)
	b.Compact(t.Context(), 37)
	large := b.LogFile().Bytes

	// The copy would fit, but a snapshot or a flush beside it would end the node.
	leaveFree(16 << 20)
	if b.ShrinkLog(t.Context()); b.LogFile().Bytes != large {
		t.Fatal("it used the disk's last space")
	}
	leaveFree(2 * durable.SpareBytes)
	if b.ShrinkLog(t.Context()); b.LogFile().Bytes >= large {
		t.Error("it did not shrink once there was room")
	}
	b.expectAfterStart(37, 40, 2, 2)
}

func TestAScheduledBackupLeavesTheDisksLastSpace(t *testing.T) {
	t.Parallel()
	dir, leaveFree := smalldisk.Enter(t)
	if dir == "" {
		return
	}
	b := newBench(t, func(cfg *Config) { cfg.Path = filepath.Join(dir, "data") })
	leaveFree(16 << 20)
	for range maxBackups + 1 {
		if _, _, err := b.BackupIfRoom(t.Context()); err == nil || !strings.Contains(err.Error(), "no room") {
			t.Fatalf("beside the disk's last space: %v", err)
		}
	}
	leaveFree(2 * durable.SpareBytes)
	content, release, err := b.BackupIfRoom(t.Context())
	if err == nil {
		defer release()
		_, err = fsm.VerifySnapshot(content)
	}
	if err != nil {
		t.Fatal(err)
	}
}
