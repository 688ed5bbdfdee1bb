package backups

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"
)

const (
	s3Scheme         = "s3://"
	endpointVariable = "AWS_ENDPOINT_URL"
	// maxPutBytes is the most that S3 takes in one request. Unlike a multipart upload, one request leaves nothing
	// behind when interrupted.
	maxPutBytes = 5 << 30
	s3Attempts  = 3
	// stallTimeout bounds a pause in a download.
	stallTimeout = time.Minute
)

var (
	errNoCredentials = errors.New("there are no S3 credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, " +
		"or name a readable file that has them in AWS_SHARED_CREDENTIALS_FILE")
	errStalled = errors.New("the S3 server has stopped sending")
)

// IsS3 reports whether a location names a bucket.
func IsS3(location string) bool { return strings.HasPrefix(location, s3Scheme) }

// A bucket is a Store of the objects under a prefix.
type bucket struct {
	client      *minio.Client
	credentials *credentials.Credentials
	name        string
	prefix      string // empty, or ends with a slash
}

// newBucket has no default server, so that a forgotten setting sends no backup to a stranger. The errors quote no
// input, since a mistaken URL may contain an access key.
func newBucket(location string) (*bucket, error) {
	name, prefix, _ := strings.Cut(strings.TrimPrefix(location, s3Scheme), "/")
	if s3utils.CheckValidBucketName(name) != nil || strings.Contains(name, ":") {
		return nil, errors.New("that is no s3://BUCKET/PREFIX; the server goes in " + endpointVariable +
			", and the key in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	b := &bucket{name: name, credentials: credentials.NewChainCredentials(
		[]credentials.Provider{new(credentials.EnvAWS), new(credentials.FileAWSCredentials)},
	)}
	if prefix = strings.Trim(prefix, "/"); prefix != "" {
		b.prefix = prefix + "/"
	}
	endpoint, err := url.Parse(cmp.Or(os.Getenv(endpointVariable+"_S3"), os.Getenv(endpointVariable)))
	if err == nil && (endpoint.Scheme == "https" || endpoint.Scheme == "http") && endpoint.User == nil && strings.Trim(endpoint.Path, "/") == "" {
		b.client, _ = minio.New(endpoint.Host, &minio.Options{ // without a client, the error below says what to do
			Creds: b.credentials, Secure: endpoint.Scheme == "https", MaxRetries: s3Attempts,
			Region: cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
		})
	}
	if b.client == nil {
		return nil, errors.New("set " + endpointVariable + " to the S3 server's scheme and host, such as https://s3.eu-west-1.amazonaws.com")
	}
	return b, nil
}

func (b *bucket) String() string { return s3Scheme + b.name + "/" + b.prefix }

// signIn rereads the credentials, so that changing their file needs no restart. Without any, minio would go on
// anonymously.
func (b *bucket) signIn(ctx context.Context) error {
	b.credentials.Expire()
	with := b.client.CredContext()
	with.Context = ctx
	if value, err := b.credentials.GetWithContext(with); err != nil || value.SignerType.IsAnonymous() {
		return errNoCredentials
	}
	return nil
}

func (b *bucket) Put(ctx context.Context, name string, content *io.SectionReader) error {
	if err := b.signIn(ctx); err != nil {
		return err
	}
	_, err := b.client.PutObject(ctx, b.name, b.prefix+name, content, content.Size(),
		minio.PutObjectOptions{SendContentMd5: true, DisableMultipart: content.Size() <= maxPutBytes})
	return err
}

func (b *bucket) Open(ctx context.Context, name string) (io.ReadCloser, int64, error) {
	if err := b.signIn(ctx); err != nil {
		return nil, 0, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	body, info, _, err := minio.Core{Client: b.client}.GetObject(ctx, b.name, b.prefix+name, minio.GetObjectOptions{})
	if err != nil {
		cancel(nil)
		if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
			err = fmt.Errorf("%s%s: %w", b, name, fs.ErrNotExist)
		}
		return nil, 0, err
	}
	return &download{body, cancel}, info.Size, nil
}

// A download fails when a read stalls for stallTimeout.
type download struct {
	body   io.ReadCloser
	cancel context.CancelCauseFunc
}

func (d *download) Read(p []byte) (int, error) {
	defer time.AfterFunc(stallTimeout, func() { d.cancel(errStalled) }).Stop()
	return d.body.Read(p)
}

func (d *download) Close() error {
	d.cancel(nil)
	return d.body.Close()
}

func (b *bucket) List(ctx context.Context, prefix string, visit func(name string)) error {
	if err := b.signIn(ctx); err != nil {
		return err
	}
	for object := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: b.prefix + prefix}) {
		if object.Err != nil {
			return object.Err
		}
		visit(strings.TrimPrefix(object.Key, b.prefix))
	}
	return ctx.Err() // minio ends a cancelled listing as if it were complete
}

func (b *bucket) Delete(ctx context.Context, name string) error {
	if err := b.signIn(ctx); err != nil {
		return err
	}
	return b.client.RemoveObject(ctx, b.name, b.prefix+name, minio.RemoveObjectOptions{})
}
