package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

const lastBackup = "backup_last_success_timestamp_seconds"

func withFlags(opts testcluster.Options, flags ...string) testcluster.Options {
	opts.Flags = slices.Concat(opts.Flags, flags)
	return opts
}

// awaitBackupAfter waits until a node knows of a backup that was begun after a time, and returns its own.
func awaitBackupAfter(t *testing.T, node *testcluster.Node, unix float64) (last float64) {
	t.Helper()
	testcluster.Eventually(t, "a backup that "+node.Name+" knows of", func() error {
		if last = scrapeSeries(t, node)[lastBackup]; last <= unix {
			return fmt.Errorf("the last is of %v", last)
		}
		return nil
	})
	return last
}

func TestScheduledBackupsFollowTheLeader(t *testing.T) {
	t.Parallel()
	c, root := testcluster.New(t, 3, brisk), t.TempDir()
	// Each node has its own folder, so only the members can tell each other of a backup.
	schedule := func(node *testcluster.Node, folder, every string) {
		node.Options = withFlags(brisk, "--backup-to", filepath.Join(root, folder), "--backup-every", every, "--backup-keep", "2")
	}
	stored := func(folder string) []string {
		files, err := filepath.Glob(filepath.Join(root, folder, "*"))
		succeeds(t, err)
		return files
	}
	for _, node := range c.Nodes {
		schedule(node, node.Name, "1h")
	}
	leader := c.Found().Leader()
	first := awaitBackupAfter(t, leader, 0)
	for _, node := range c.Others(leader) {
		awaitSeries(t, node, map[string]float64{lastBackup: first, "backup_interval_seconds": 3600})
	}
	mentions(t, testcluster.MustCLI(t, "status", "--addr", leader.Addr),
		"the last scheduled backup is of "+time.Unix(int64(first), 0).UTC().Format(time.RFC3339))
	leader.Kill()
	expect(t, c.Leader().Client(), "SET orders 41", "OK")
	leader.Options = brisk
	awaitVoters(t, leader.Start(), c.Others(leader)[0], c.Others(leader)[1])
	mentions(t, testcluster.MustCLI(t, "status", "--addr", leader.Addr), "no backups while "+leader.Name+" leads")
	if files := stored("*"); len(files) != 1 {
		t.Fatalf("want one backup after a failover, got %q", files)
	}

	for _, node := range c.Nodes {
		node.Stop()
		schedule(node, "shared", "1s")
	}
	for _, node := range c.Nodes {
		node.Start()
	}
	leader = c.Leader()
	last := awaitBackupAfter(t, leader, first)
	leader.Kill()
	leader = c.Leader()
	for range 2 {
		last = awaitBackupAfter(t, leader, last)
	}
	var files []string
	testcluster.Eventually(t, "the older backups to go", func() error {
		if files = stored("shared"); len(files) != 2 {
			return fmt.Errorf("there are %q", files)
		}
		return nil
	})
	for _, node := range c.Nodes {
		node.Kill()
	}
	restored := testcluster.NewNode(t, "restored", testcluster.Options{})
	testcluster.MustCLI(t, restoreArgs(slices.Max(stored("shared")), restored.Dir)...)
	expect(t, restored.Start().Client(), "GET orders", strconv.Itoa(restoreSkip+41))
}

func TestAStoreThatFailsOrHangsLeavesServiceAlone(t *testing.T) {
	t.Parallel()
	blocked := fileWith(t, "a file in the folder's place")
	node := testcluster.Alone(t, testcluster.Options{Flags: []string{"--backup-to", blocked, "--backup-every", "1s"}})
	node.AwaitLog("a scheduled backup failed")
	expect(t, node.Client(), "INCR orders", "1")
	if series := scrapeSeries(t, node); series["backup_failures_total"] == 0 || series[lastBackup] != 0 {
		t.Fatalf("the metrics hide the failure: %v", series)
	}
	mentions(t, testcluster.MustCLI(t, "status", "--addr", node.Addr), "no scheduled backup yet")
	succeeds(t, os.Remove(blocked))
	awaitBackupAfter(t, node, 0)
	node.Stop()

	silent, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	succeeds(t, err)
	defer func() { _ = silent.Close() }()
	node.Flags = []string{"--backup-to", "s3://bucket"}
	node.Env = []string{"AWS_ENDPOINT_URL=http://" + silent.Addr().String(), "AWS_ACCESS_KEY_ID=key", "AWS_SECRET_ACCESS_KEY=secret"}
	node.Start()
	succeeds(t, silent.SetDeadline(time.Now().Add(testcluster.Patience)))
	conn, err := silent.Accept()
	succeeds(t, err)
	defer func() { _ = conn.Close() }()
	expect(t, node.Client(), "INCR orders", "2")
	testcluster.MustCLI(t, "backup", filepath.Join(t.TempDir(), "by hand"), "--addr", node.Addr)
	node.Stop()
}

func TestBadBackupFlagsStopTheStart(t *testing.T) {
	t.Parallel()
	node := testcluster.NewNode(t, "n", testcluster.Options{})
	for refusal, flags := range map[string][]string{
		"--backup-every must be 1s or more":   {"--backup-to", t.TempDir(), "--backup-every", "0s"},
		"--backup-keep must be from 1":        {"--backup-to", t.TempDir(), "--backup-keep=-1"},
		"lies in the data folder":             {"--backup-to", filepath.Join(node.Dir, "backups")},
		"--backup-to: that is no s3://":       {"--backup-to", "s3://127.0.0.1:1/bucket"},
		"--backup-to: only a folder or s3://": {"--backup-to", "https://key:secret@127.0.0.1:1/bucket"},
	} {
		node.Flags = flags
		failsInOneLine(t, node.Args(), refusal)
	}
	if _, err := os.Stat(node.Dir); !errors.Is(err, os.ErrNotExist) {
		t.Fatalf("a refused start made the data folder: %v", err)
	}
}

func TestBackupAndRestoreUseStandardStreams(t *testing.T) {
	t.Parallel()
	old, node := testcluster.Alone(t, testcluster.Options{}), testcluster.NewNode(t, "restored", testcluster.Options{})
	expect(t, old.Client(), "SET orders 41", "OK")
	var content, notes bytes.Buffer
	backup := testcluster.Command(t, "backup", "-", "--addr", old.Addr)
	backup.Dir, backup.Stdout, backup.Stderr = t.TempDir(), &content, &notes
	succeeds(t, backup.Run())
	mentions(t, notes.String(), fmt.Sprintf("wrote 1 counters, %d bytes", content.Len()))
	if left, _ := os.ReadDir(backup.Dir); len(left) > 0 {
		t.Fatalf("it wrote %v", left)
	}
	old.Stop()
	failsInOneLine(t, []string{"backup", "-", "--addr", old.Addr}, "cannot talk to")

	restoreFrom := func(input []byte) (string, error) {
		restore := testcluster.Command(t, restoreArgs("-", node.Dir)...)
		restore.Stdin = bytes.NewReader(input)
		out, err := restore.CombinedOutput()
		return string(out), err
	}
	for _, size := range []int{0, content.Len() - 1} {
		out, err := restoreFrom(content.Bytes()[:size])
		if _, missing := os.Stat(node.Dir); err == nil || missing == nil || !strings.Contains(out, "cannot restore from standard input") {
			t.Fatalf("%d bytes of a backup gave %v, and the folder %v:\n%s", size, err, missing, out)
		}
	}
	_, err := restoreFrom(content.Bytes())
	succeeds(t, err)
	expect(t, node.Start().Client(), "GET orders", strconv.Itoa(restoreSkip+41))
}
