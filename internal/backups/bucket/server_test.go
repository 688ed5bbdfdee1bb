package bucket

import (
	"cmp"
	"crypto/md5"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

var credentialScope = regexp.MustCompile(`Credential=([^/]*)/\d+/([^/]*)/`)

// A server is a strict and old-fashioned S3 with one bucket, called "bucket". It also hands out the keys of roles.
// The tests in e2e/clients use a real one.
type server struct {
	*httptest.Server

	mu sync.Mutex // guards all below
	// region is the only one accepted.
	region string
	// lastKey is the ID of the key that signed the last request.
	lastKey string
	objects map[string]string
	// parts has the unfinished upload's parts, by ETag. The part numbered refusedPart is refused.
	parts       map[string]string
	refusedPart string
}

// startServer points AWS's variables at a new server. The SDK sends its newer checksums differently over TLS.
func startServer(t *testing.T) *server {
	s := &server{objects: map[string]string{}}
	s.Server = httptest.NewTLSServer(s)
	t.Cleanup(s.Close)
	t.Setenv("AWS_ENDPOINT_URL", s.URL)
	t.Setenv("AWS_CA_BUNDLE", fileWith(t, certificateOf(s.Server)))
	return s
}

// locked lets a test read or set the server's fields.
func (s *server) locked(use func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	use()
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	_, _ = fmt.Fprintf(w, "<Error><Code>%s</Code><Message>No.</Message></Error>", code)
}

func (s *server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	defer s.mu.Unlock()
	if r.URL.Path == "/" && strings.Contains(string(body), "WebIdentityToken=pod-token") {
		_, _ = io.WriteString(w, `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
			<AccessKeyId>of-the-pod</AccessKeyId><SecretAccessKey>SECRET</SecretAccessKey><SessionToken>SECRET</SessionToken>
			<Expiration>2999-01-01T00:00:00Z</Expiration></Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`)
		return
	} else if r.URL.Path == "/container" {
		_, _ = io.WriteString(w, `{"AccessKeyId": "of-the-container", "SecretAccessKey": "SECRET"}`)
		return
	}
	if s.region != "" {
		w.Header().Set(regionHeader, s.region)
	}
	scope, sum := credentialScope.FindStringSubmatch(r.Header.Get("Authorization")), md5.Sum(body)
	name, key, _ := strings.Cut(r.URL.Path[1:], "/")
	switch {
	case scope == nil || strings.HasPrefix(key, "private/"):
		refuse(w, http.StatusForbidden, "AccessDenied")
	case scope[2] != cmp.Or(s.region, "us-east-1"):
		refuse(w, http.StatusBadRequest, "AuthorizationHeaderMalformed")
	case scope[1] == "revoked":
		refuse(w, http.StatusForbidden, "InvalidAccessKeyId")
	case name != "bucket":
		refuse(w, http.StatusNotFound, "NoSuchBucket")
	case strings.Contains(strings.ToLower(fmt.Sprint(r.Header)), "checksum"):
		refuse(w, http.StatusNotImplemented, "NotImplemented")
	case r.Method == http.MethodPut && r.Header.Get("Content-MD5") != base64.StdEncoding.EncodeToString(sum[:]):
		refuse(w, http.StatusBadRequest, "BadDigest")
	case r.URL.Query().Has("uploads") || r.URL.Query().Has("uploadId"):
		s.serveUpload(w, r, key, body)
	default:
		s.lastKey = scope[1]
		s.serveObject(w, r, key, body)
	}
}

func (s *server) serveObject(w http.ResponseWriter, r *http.Request, key string, body []byte) {
	switch content, found := s.objects[key]; {
	case r.Method == http.MethodHead:
	case r.Method == http.MethodPut:
		s.objects[key] = string(body)
	case r.Method == http.MethodDelete:
		delete(s.objects, key)
	case key == "": // a page has one key
		page := ""
		for _, key := range slices.Sorted(maps.Keys(s.objects)) {
			if page == "" && strings.HasPrefix(key, r.FormValue("prefix")) && key > r.FormValue("continuation-token") {
				page = fmt.Sprintf("<Contents><Key>%s</Key></Contents><IsTruncated>true</IsTruncated><NextContinuationToken>%[1]s</NextContinuationToken>", key)
			}
		}
		_, _ = fmt.Fprintf(w, "<ListBucketResult>%s</ListBucketResult>", page)
	case found:
		_, _ = io.WriteString(w, content)
	default:
		refuse(w, http.StatusNotFound, "NoSuchKey")
	}
}

func (s *server) serveUpload(w http.ResponseWriter, r *http.Request, key string, body []byte) {
	switch number := r.URL.Query().Get("partNumber"); {
	case r.URL.Query().Has("uploads"):
		s.parts = map[string]string{}
		_, _ = io.WriteString(w, "<InitiateMultipartUploadResult><UploadId>1</UploadId></InitiateMultipartUploadResult>")
	case r.Method == http.MethodPut && number == s.refusedPart:
		refuse(w, http.StatusBadRequest, "QuotaExceeded")
	case r.Method == http.MethodPut:
		s.parts["tag"+number] = string(body)
		w.Header().Set("ETag", "tag"+number)
	case r.Method == http.MethodDelete:
		s.parts = nil
	default:
		var list struct {
			Tags []string `xml:"Part>ETag"`
		}
		_ = xml.Unmarshal(body, &list) // a bad list leaves no object
		for _, tag := range list.Tags {
			s.objects[key] += s.parts[tag] + "|"
		}
		s.parts = nil
		_, _ = io.WriteString(w, "<CompleteMultipartUploadResult></CompleteMultipartUploadResult>")
	}
}
