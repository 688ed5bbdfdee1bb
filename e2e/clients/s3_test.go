//go:build clients

package clients

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

const (
	s3Key, s3Secret = "incrd-test", "a-secret-for-no-log"
	s3Bucket        = "backups"
)

// An s3Server is a MinIO on loopback, with one bucket.
type s3Server struct {
	*testcluster.Process
	t      *testing.T
	client *minio.Client
	// endpoint is the variable that names it.
	endpoint string
}

func startS3(t *testing.T) *s3Server {
	addr, home := testcluster.FreeAddr(t), t.TempDir()
	cmd := exec.Command(testcluster.Tool(t, installed("s3/bin/minio")), "server", "--quiet", "--address", addr, t.TempDir())
	cmd.Env = []string{
		"HOME=" + home, "MINIO_ROOT_USER=" + s3Key, "MINIO_ROOT_PASSWORD=" + s3Secret,
		"MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CALLHOME_ENABLE=off",
	}
	s := &s3Server{Process: testcluster.Spawn(t, cmd, new(testcluster.Log)), t: t, endpoint: "AWS_ENDPOINT_URL=http://" + addr}
	var err error
	s.client, err = minio.New(addr, &minio.Options{Creds: credentials.NewStaticV4(s3Key, s3Secret, ""), MaxRetries: 1})
	if err != nil {
		t.Fatal(err)
	}
	testcluster.Eventually(t, "the S3 server", func() error { return s.client.MakeBucket(t.Context(), s3Bucket, minio.MakeBucketOptions{}) })
	return s
}

func (s *s3Server) put(key, content string) {
	s.t.Helper()
	if _, err := s.client.PutObject(s.t.Context(), s3Bucket, key, strings.NewReader(content), int64(len(content)), minio.PutObjectOptions{}); err != nil {
		s.t.Fatal(err)
	}
}

// keys lists those with a prefix, in order.
func (s *s3Server) keys(prefix string) (keys []string) {
	s.t.Helper()
	for object := range s.client.ListObjectsIter(s.t.Context(), s3Bucket, minio.ListObjectsOptions{Prefix: prefix, Recursive: true}) {
		if object.Err != nil {
			s.t.Fatal(object.Err)
		}
		keys = append(keys, object.Key)
	}
	return keys
}

// awaitTwoAfter waits until exactly two keys have a prefix, and both come after another. It returns the later.
func (s *s3Server) awaitTwoAfter(prefix, after string) string {
	s.t.Helper()
	var keys []string
	testcluster.Eventually(s.t, "two newer backups", func() error {
		if keys = s.keys(prefix); len(keys) != 2 || keys[0] <= after {
			return fmt.Errorf("there are %q", keys)
		}
		return nil
	})
	return keys[1]
}

// restore requires incrd restore to say something, and reports whether it succeeded.
func (s *s3Server) restore(source, dir, secret, says string) bool {
	s.t.Helper()
	cmd := testcluster.Command(s.t, "restore", source, "--data", dir, "--skip", "1000")
	cmd.Env = append(cmd.Env, s.endpoint, "AWS_REGION=us-east-1", "AWS_ACCESS_KEY_ID="+s3Key, "AWS_SECRET_ACCESS_KEY="+secret)
	out, err := cmd.CombinedOutput()
	if !strings.Contains(string(out), says) || strings.Contains(string(out), s3Secret) {
		s.t.Fatalf("restore %s: want %q and no secret, got %v:\n%s", source, says, err, out)
	}
	return err == nil
}

func TestScheduledBackupsReachS3AndRestoreFromIt(t *testing.T) {
	s3 := startS3(t)
	const stranger = "prod/ids/incrd-0123456789abcdef-20200101T000000Z.backup"
	s3.put(stranger, "another cluster's")
	keyFile := filepath.Join(t.TempDir(), "credentials")
	writeKey := func(secret string) {
		text := fmt.Sprintf("[default]\naws_access_key_id = %s\naws_secret_access_key = %s\n", s3Key, secret)
		if err := errors.Join(os.WriteFile(keyFile+".new", []byte(text), 0o600), os.Rename(keyFile+".new", keyFile)); err != nil {
			t.Fatal(err)
		}
	}
	writeKey(s3Secret + "-outdated")
	c := testcluster.Start(t, 3, testcluster.Options{
		Flags: []string{"--election-timeout", "400ms", "--backup-to", "s3://backups/prod/ids", "--backup-every", "1s", "--backup-keep", "2"},
		Env:   []string{s3.endpoint, "AWS_SHARED_CREDENTIALS_FILE=" + keyFile, "AWS_CONFIG_FILE=" + keyFile + ".none"},
	})
	leader := c.Leader()
	info, err := leader.Info()
	if err = errors.Join(err, leader.Client().Set(t.Context(), "orders", 41, 0).Err()); err != nil {
		t.Fatal(err)
	}
	own := "prod/ids/incrd-" + info["raft_cluster_id"]
	leader.AwaitLog("signature we calculated does not match")

	// A new key needs no restart, and a failover and a frozen server only a little time.
	writeKey(s3Secret)
	last := s3.awaitTwoAfter(own, "")
	s3.Signal(syscall.SIGSTOP)
	leader.Kill()
	if err := c.Leader().Client().Set(t.Context(), "orders", 42, 0).Err(); err != nil {
		t.Fatal(err)
	}
	s3.Signal(syscall.SIGCONT)
	s3.awaitTwoAfter(own, s3.awaitTwoAfter(own, last))
	for _, node := range c.Nodes {
		node.Kill()
		if strings.Contains(node.Log.String(), s3Secret) {
			t.Fatalf("%s logged the secret:\n%s", node.Name, node.Log)
		}
	}

	last = slices.Max(s3.keys(own))
	node := testcluster.NewNode(t, "restored", testcluster.Options{})
	for _, bad := range []struct{ source, secret, says string }{
		{"s3://backups/prod/ids", s3Secret, "several clusters"},
		{"s3://backups/" + stranger, s3Secret, "does not start as an incrd backup"},
		{"s3://backups/prod/typo", s3Secret, "is no object"},
		{"s3://no-such-bucket/prod", s3Secret, "does not exist"},
		{"s3://backups/" + last, s3Secret + "-outdated", "check the name, the credentials"},
	} {
		if s3.restore(bad.source, node.Dir, bad.secret, bad.says) {
			t.Fatalf("it restored %s", bad.source)
		}
	}
	if err := s3.client.RemoveObject(t.Context(), s3Bucket, stranger, minio.RemoveObjectOptions{}); err != nil {
		t.Fatal(err)
	}
	for source, dir := range map[string]string{"s3://backups/" + last: t.TempDir(), "s3://backups/prod/ids": node.Dir} {
		if !s3.restore(source, dir, s3Secret, "reading s3://backups/"+last+"\nrestored 1 counters") {
			t.Fatalf("it did not restore %s", source)
		}
	}
	if id, err := node.Start().Client().Incr(t.Context(), "orders").Result(); id != 1043 {
		t.Fatalf("after the restore, INCR gave %d, %v", id, err)
	}
}
