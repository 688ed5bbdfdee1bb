package bucket

import (
	"encoding/pem"
	"errors"
	"io"
	"io/fs"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// TestMain adds to what testcluster does to keep the SDK on loopback: a request for any other host goes to a closed port.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"HTTP_PROXY": testcluster.ClosedURL, "HTTPS_PROXY": testcluster.ClosedURL, "NO_PROXY": "localhost"} {
		if err := os.Setenv(name, value); err != nil {
			panic(err)
		}
	}
	m.Run()
}

func succeeds(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// failsWith requires an error of one line that has each of the parts, and no secret.
func failsWith(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) || strings.Contains(err.Error(), "\n") ||
			strings.Contains(strings.ReplaceAll(err.Error(), "AWS_SECRET", ""), "SECRET") {
			t.Fatalf("got %v, want one line with %q and no secret", err, part)
		}
	}
}

func fileWith(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	succeeds(t, os.WriteFile(path, []byte(content), 0o700))
	return path
}

func certificateOf(s *httptest.Server) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))
}

func setKey(t *testing.T) {
	t.Setenv("AWS_ACCESS_KEY_ID", "key")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "SECRET")
}

func keyFile(id string) string {
	return "[default]\naws_access_key_id = " + id + "\naws_secret_access_key = SECRET\n"
}

func at(t *testing.T, location string) *Bucket {
	b, err := New(location)
	succeeds(t, err)
	return b
}

func put(t *testing.T, b *Bucket, name, content string) error {
	return b.Put(t.Context(), name, io.NewSectionReader(strings.NewReader(content), 0, int64(len(content))))
}

func get(t *testing.T, b *Bucket, name string) (string, error) {
	body, _, err := b.Open(t.Context(), name)
	if err != nil {
		return "", err
	}
	content, err := io.ReadAll(body)
	return string(content), errors.Join(err, body.Close())
}

func TestABadLocationIsRefusedWithoutQuotingIt(t *testing.T) {
	const server = testcluster.ClosedURL
	for _, tc := range []struct{ location, endpoint, want string }{
		{"s3://", server, "no s3://BUCKET/PREFIX"},
		{"s3://key:SECRET@bucket/incrd", server, "AWS_SECRET_ACCESS_KEY"},
		{"s3://key:SECRET/more@bucket/incrd", server, "AWS_SECRET_ACCESS_KEY"},
		{"s3://127.0.0.1:9000/bucket", server, "the server goes in AWS_ENDPOINT_URL"},
		{"s3://bucket", "127.0.0.1:9000", "set AWS_ENDPOINT_URL"},
		{"s3://bucket", server + "/bucket", "set AWS_ENDPOINT_URL"},
		{"s3://bucket", "http://key:SECRET@127.0.0.1:1", "set AWS_ENDPOINT_URL"},
	} {
		t.Setenv("AWS_ENDPOINT_URL", tc.endpoint)
		_, err := New(tc.location)
		failsWith(t, err, tc.want)
	}
}

func TestObjectsAreWrittenListedReadAndDeleted(t *testing.T) {
	startServer(t)
	setKey(t)
	b := at(t, "s3://bucket/a/b")
	for _, name := range []string{"x1", "x2", "x3", "y"} {
		succeeds(t, put(t, b, name, "content of "+name))
	}
	succeeds(t, b.Delete(t.Context(), "x2"))
	var names []string
	succeeds(t, b.List(t.Context(), "x", func(name string) { names = append(names, name) }))
	if content, err := get(t, b, "x3"); content != "content of x3" || !slices.Equal(names, []string{"x1", "x3"}) {
		t.Fatalf("%s lists %q, and x3 is %q, %v", b, names, content, err)
	}
	if _, err := get(t, b, "x2"); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("a deleted object gives %v", err)
	}
}

func TestALargeFileGoesInPartsAndAFailureLeavesNone(t *testing.T) {
	s := startServer(t)
	setKey(t)
	b := at(t, "s3://bucket")
	b.maxPutBytes, b.partBytes = 5, 3
	for content, want := range map[string]string{"12345": "12345", "123456": "123|456|", "1234567": "123|456|7|"} {
		succeeds(t, put(t, b, content, content))
		if got, err := get(t, b, content); got != want {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
	s.locked(func() { s.refusedPart = "2" })
	failsWith(t, put(t, b, "refused", "1234567"), "QuotaExceeded")
	s.locked(func() {
		if _, stored := s.objects["refused"]; stored || s.parts != nil {
			t.Errorf("the server has %q, and the parts %q", s.objects, s.parts)
		}
	})
}

func TestCredentialsComeFromWhereAWSLooks(t *testing.T) {
	s := startServer(t)
	roles := httptest.NewServer(s)
	defer roles.Close()
	t.Setenv("AWS_ENDPOINT_URL_STS", roles.URL)
	process := fileWith(t, "#!/bin/sh\necho '{\"Version\": 1, \"AccessKeyId\": \"of-the-process\", \"SecretAccessKey\": \"SECRET\"}'\n")
	// A path through a file cannot be opened even by root, like a home folder under the unit's ProtectHome.
	unreadable := filepath.Join(process, "config")
	for want, settings := range map[string]map[string]string{
		"of-the-file":      {"AWS_SHARED_CREDENTIALS_FILE": fileWith(t, keyFile("of-the-file")), "AWS_CONFIG_FILE": unreadable},
		"of-the-process":   {"AWS_CONFIG_FILE": fileWith(t, "[profile ids]\ncredential_process = "+process), "AWS_PROFILE": "ids"},
		"of-the-pod":       {"AWS_WEB_IDENTITY_TOKEN_FILE": fileWith(t, "pod-token"), "AWS_ROLE_ARN": "arn:aws:iam::123456789012:role/ids"},
		"of-the-container": {"AWS_CONTAINER_CREDENTIALS_FULL_URI": roles.URL + "/container"},
	} {
		t.Run(want, func(t *testing.T) {
			for name, value := range settings {
				t.Setenv(name, value)
			}
			succeeds(t, put(t, at(t, "s3://bucket"), "name", ""))
			s.locked(func() {
				if s.lastKey != want {
					t.Errorf("the request was signed by %q", s.lastKey)
				}
			})
		})
	}
}

func TestTheHarnessKeepsRequestsForARoleOnLoopback(t *testing.T) {
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	t.Setenv("AWS_WEB_IDENTITY_TOKEN_FILE", fileWith(t, "SECRET"))
	t.Setenv("AWS_ROLE_ARN", "arn:aws:iam::123456789012:role/ids")
	failsWith(t, put(t, at(t, "s3://bucket"), "name", ""), "there are no S3 credentials", `Post "`+testcluster.ClosedURL)
}

func TestANewKeyNeedsNoRestart(t *testing.T) {
	startServer(t)
	file, b := fileWith(t, keyFile("revoked")), at(t, "s3://bucket")
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", file)
	failsWith(t, put(t, b, "name", ""), "InvalidAccessKeyId", "check the credentials")
	succeeds(t, os.WriteFile(file, []byte(keyFile("new")), 0o600))
	succeeds(t, put(t, b, "name", ""))
}

func TestMissingCredentialsAreExplained(t *testing.T) {
	startServer(t)
	missing := filepath.Join(t.TempDir(), "missing")
	for _, tc := range []struct{ variable, value, want string }{
		{"AWS_ACCESS_KEY_ID", "alone", "set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"},
		{"AWS_SHARED_CREDENTIALS_FILE", missing, missing + ": no such file"},
		{"AWS_SHARED_CREDENTIALS_FILE", filepath.Join(fileWith(t, ""), "below"), "below: not a directory"},
		{"AWS_SHARED_CREDENTIALS_FILE", fileWith(t, "[default]\nSECRET\n"), "there are no S3 credentials"},
		{"AWS_SHARED_CREDENTIALS_FILE", fileWith(t, "[default]\naws_secret_access_key = SECRET\n"), "partial credentials"},
		{"AWS_PROFILE", "typo", "profile, typo; check AWS_PROFILE"},
		{"AWS_CONFIG_FILE", fileWith(t, "[default]\ncredential_process = exit 3\n"), "credential_process: exit status 3"},
		{"AWS_CONFIG_FILE", fileWith(t, "[default]\ncredential_process = echo SECRET\n"), "credential_process did not print the JSON"},
	} {
		t.Run(tc.variable, func(t *testing.T) {
			t.Setenv(tc.variable, tc.value)
			failsWith(t, put(t, at(t, "s3://bucket"), "name", ""), tc.want)
		})
	}
}

func TestWithoutARegionTheServerIsAsked(t *testing.T) {
	s, b := startServer(t), at(t, "s3://bucket")
	setKey(t)
	s.locked(func() { s.region = "eu-west-1" })
	succeeds(t, put(t, b, "name", ""))
	t.Setenv("AWS_CONFIG_FILE", fileWith(t, "[default]\nregion = us-west-2\n"))
	failsWith(t, put(t, b, "name", ""), `the bucket is in the region "eu-west-1", so set AWS_REGION`)
	t.Setenv("AWS_DEFAULT_REGION", "eu-west-1")
	succeeds(t, put(t, b, "name", ""))
}

func TestAFailedRequestNamesTheServerAndTheRemedy(t *testing.T) {
	s := startServer(t)
	setKey(t)
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
	failsWith(t, put(t, at(t, "s3://other"), "name", ""), s.URL, "NoSuchBucket", "create the bucket")
	_, err := get(t, at(t, "s3://bucket/private"), "name")
	if failsWith(t, err, "AccessDenied", "the key may list, get, put and delete"); !errors.Is(err, fs.ErrPermission) {
		t.Errorf("%v is not fs.ErrPermission", err)
	}
	s.Close()
	failsWith(t, put(t, at(t, "s3://bucket"), "name", ""), "cannot reach "+s.URL, "connection refused", "AWS_ENDPOINT_URL")
}

// To presign a request resolves its URL, and sends nothing.
func TestTheDefaultServerIsAmazonsAndOthersGetTheBucketInThePath(t *testing.T) {
	for endpoint, want := range map[string]string{
		"":                                     "https://bucket.s3.eu-west-1.amazonaws.com/name?",
		"https://s3.eu-west-1.amazonaws.com":   "https://bucket.s3.eu-west-1.amazonaws.com/name?",
		"https://oss-cn-hangzhou.aliyuncs.com": "https://bucket.oss-cn-hangzhou.aliyuncs.com/name?",
		"https://s3.example.com":               "https://s3.example.com/bucket/name?",
		"https://example.com/storage/s3":       "https://example.com/storage/s3/bucket/name?",
	} {
		succeeds(t, at(t, "s3://bucket").checkEndpoint(endpoint))
		cfg := aws.Config{Region: "eu-west-1", Credentials: credentials.NewStaticCredentialsProvider("key", "secret", "")}
		if endpoint != "" {
			cfg.BaseEndpoint = &endpoint
		}
		request, err := s3.NewPresignClient(newClient(cfg)).PresignGetObject(t.Context(), &s3.GetObjectInput{Bucket: new("bucket"), Key: new("name")})
		succeeds(t, err)
		if !strings.HasPrefix(request.URL, want) {
			t.Errorf("%q leads to %s, want %s", endpoint, request.URL, want)
		}
	}
}
