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

	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

const (
	s3Key, s3Secret = "incrd-test", "a-secret-for-no-log"
	s3Bucket        = "backups"
	s3Region        = "eu-test-1"
	// prefixPolicy allows no more than a restore from prod/ids needs.
	prefixPolicy = `{"Version": "2012-10-17", "Statement": [
		{"Effect": "Allow", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::backups/prod/ids/*"},
		{"Effect": "Allow", "Action": "s3:ListBucket", "Resource": "arn:aws:s3:::backups", "Condition": {"StringLike": {"s3:prefix": "prod/ids/*"}}}]}`
)

// An s3Server is a MinIO on loopback, with one bucket. It has a region, which incrd is not told.
type s3Server struct {
	*testcluster.Process
	t      *testing.T
	client *s3.Client
	// endpoint is the variable that names it.
	endpoint string
}

func startS3(t *testing.T) *s3Server {
	addr, home := testcluster.FreeAddr(t), t.TempDir()
	cmd := exec.Command(testcluster.Tool(t, installed("s3/bin/minio")), "server", "--quiet", "--address", addr, t.TempDir())
	cmd.Env = []string{
		"HOME=" + home, "MINIO_ROOT_USER=" + s3Key, "MINIO_ROOT_PASSWORD=" + s3Secret,
		"MINIO_SITE_REGION=" + s3Region, "MINIO_UPDATE=off", "MINIO_BROWSER=off", "MINIO_CALLHOME_ENABLE=off",
	}
	s := &s3Server{Process: testcluster.Spawn(t, cmd, new(testcluster.Log)), t: t, endpoint: "AWS_ENDPOINT_URL=http://" + addr}
	s.client = s3.New(s3.Options{
		BaseEndpoint: new("http://" + addr), Region: s3Region, UsePathStyle: true, RetryMaxAttempts: 1,
		Credentials: credentials.NewStaticCredentialsProvider(s3Key, s3Secret, ""),
	})
	testcluster.Eventually(t, "the S3 server", func() error {
		_, err := s.client.CreateBucket(t.Context(), &s3.CreateBucketInput{Bucket: new(s3Bucket)})
		return err
	})
	return s
}

func (s *s3Server) put(key, content string) {
	s.t.Helper()
	if _, err := s.client.PutObject(s.t.Context(), &s3.PutObjectInput{Bucket: new(s3Bucket), Key: &key, Body: strings.NewReader(content)}); err != nil {
		s.t.Fatal(err)
	}
}

func (s *s3Server) remove(key string) {
	s.t.Helper()
	if _, err := s.client.DeleteObject(s.t.Context(), &s3.DeleteObjectInput{Bucket: new(s3Bucket), Key: &key}); err != nil {
		s.t.Fatal(err)
	}
}

// keys lists those with a prefix, in order.
func (s *s3Server) keys(prefix string) (keys []string) {
	s.t.Helper()
	page, err := s.client.ListObjectsV2(s.t.Context(), &s3.ListObjectsV2Input{Bucket: new(s3Bucket), Prefix: &prefix})
	if err != nil {
		s.t.Fatal(err)
	}
	for _, object := range page.Contents {
		keys = append(keys, *object.Key)
	}
	return keys
}

func keyVariables(id, secret string) []string {
	return []string{"AWS_ACCESS_KEY_ID=" + id, "AWS_SECRET_ACCESS_KEY=" + secret}
}

// limitedKey returns the variables of a key that has prefixPolicy.
func (s *s3Server) limitedKey() []string {
	s.t.Helper()
	root := s.client.Options()
	role, err := sts.New(sts.Options{BaseEndpoint: root.BaseEndpoint, Region: root.Region, Credentials: root.Credentials}).AssumeRole(s.t.Context(),
		&sts.AssumeRoleInput{RoleArn: new("arn:minio:iam:::role/restore"), RoleSessionName: new("restore"), Policy: new(prefixPolicy)})
	if err != nil {
		s.t.Fatal(err)
	}
	key := role.Credentials
	return append(keyVariables(*key.AccessKeyId, *key.SecretAccessKey), "AWS_SESSION_TOKEN="+*key.SessionToken)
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
func (s *s3Server) restore(source, dir string, key []string, says string) bool {
	s.t.Helper()
	cmd := testcluster.Command(s.t, "restore", source, "--data", dir, "--skip", "1000")
	cmd.Env = append(append(cmd.Env, s.endpoint), key...)
	out, err := cmd.CombinedOutput()
	if !strings.Contains(string(out), says) || strings.Contains(string(out), s3Secret) {
		s.t.Fatalf("restore %s: want %q and no secret, got %v:\n%s", source, says, err, out)
	}
	return err == nil
}

func TestScheduledBackupsReachS3AndRestoreFromIt(t *testing.T) {
	store := startS3(t)
	const stranger = "prod/ids/incrd-0123456789abcdef-20200101T000000Z.backup"
	store.put(stranger, "another cluster's")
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
		Env:   []string{store.endpoint, "AWS_SHARED_CREDENTIALS_FILE=" + keyFile, "AWS_CONFIG_FILE=" + keyFile + "/unreadable"},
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
	last := store.awaitTwoAfter(own, "")
	store.Signal(syscall.SIGSTOP)
	leader.Kill()
	if err := c.Leader().Client().Set(t.Context(), "orders", 42, 0).Err(); err != nil {
		t.Fatal(err)
	}
	store.Signal(syscall.SIGCONT)
	store.awaitTwoAfter(own, store.awaitTwoAfter(own, last))
	for _, node := range c.Nodes {
		node.Kill()
		if strings.Contains(node.Log.String(), s3Secret) {
			t.Fatalf("%s logged the secret:\n%s", node.Name, node.Log)
		}
	}

	last = slices.Max(store.keys(own))
	node := testcluster.NewNode(t, "restored", testcluster.Options{})
	full, limited := keyVariables(s3Key, s3Secret), store.limitedKey()
	for _, bad := range []struct {
		source string
		key    []string
		says   string
	}{
		{"s3://backups/prod/ids", full, "several clusters"},
		{"s3://backups/prod/ids", limited, "several clusters"},
		{"s3://backups/" + stranger, full, "does not start as an incrd backup"},
		{"s3://backups/prod/typo", full, "is no object"},
		{"s3://backups/prod/typo", limited, "AccessDenied"},
		{"s3://no-such-bucket/prod", full, "does not exist"},
		{"s3://backups/" + last, keyVariables(s3Key, s3Secret+"-outdated"), "check the credentials"},
		{"s3://backups/" + last, nil, "there are no S3 credentials"},
	} {
		if store.restore(bad.source, node.Dir, bad.key, bad.says) {
			t.Fatalf("it restored %s", bad.source)
		}
	}
	store.remove(stranger)
	for source, dir := range map[string]string{"s3://backups/" + last: t.TempDir(), "s3://backups/prod/ids/": t.TempDir(), "s3://backups/prod/ids": node.Dir} {
		if !store.restore(source, dir, limited, "reading s3://backups/"+last+"\nrestored 1 counters") {
			t.Fatalf("it did not restore %s", source)
		}
	}
	if id, err := node.Start().Client().Incr(t.Context(), "orders").Result(); id != 1043 {
		t.Fatalf("after the restore, INCR gave %d, %v", id, err)
	}
}
