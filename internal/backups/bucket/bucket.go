// Package bucket stores files in Amazon S3, or in a server that speaks its protocol. Only this package uses AWS's SDK.
package bucket

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

const (
	scheme = "s3://"
	// stallTimeout bounds each wait that does not grow with a file's size.
	stallTimeout = time.Minute
)

var (
	errStalled = errors.New("the S3 server has sent nothing for a minute; check the server and the network")
	// bucketName allows more than Amazon does today, as old buckets and other servers need.
	bucketName = regexp.MustCompile(`^[A-Za-z0-9][\w.-]{1,61}[A-Za-z0-9]$`)
)

// IsURL reports whether a location names a bucket.
func IsURL(location string) bool { return strings.HasPrefix(location, scheme) }

// A Bucket is a backups.Store of the objects under a prefix. The error for a request that the key may not make wraps
// fs.ErrPermission.
type Bucket struct {
	name   string
	prefix string // empty, or ends with a slash
	// A file of more than maxPutBytes is uploaded in parts of partBytes.
	maxPutBytes, partBytes int64
}

// New returns the bucket at s3://BUCKET/PREFIX. It does no I/O. The errors quote no input, since a mistaken URL may
// contain an access key.
func New(location string) (*Bucket, error) {
	name, prefix, _ := strings.Cut(strings.TrimPrefix(location, scheme), "/")
	if !bucketName.MatchString(name) {
		return nil, errors.New("that is no s3://BUCKET/PREFIX; the server goes in AWS_ENDPOINT_URL, " +
			"and the key in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	b := &Bucket{name: name, maxPutBytes: maxPutBytes, partBytes: partBytes}
	if prefix = strings.Trim(prefix, "/"); prefix != "" {
		b.prefix = prefix + "/"
	}
	if err := b.checkEndpoint(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"))); err != nil {
		return nil, err
	}
	return b, nil
}

func (b *Bucket) String() string { return scheme + b.name + "/" + b.prefix }

// Split takes the last part of the prefix for an object's name, which is empty if there is no prefix.
func (b *Bucket) Split() (parent *Bucket, name string) {
	above := *b
	above.prefix, name = path.Split(strings.TrimSuffix(b.prefix, "/"))
	return &above, name
}

// Open returns an object and its size. A key that may list only a prefix gets fs.ErrPermission for a missing object.
func (b *Bucket) Open(ctx context.Context, name string) (io.ReadCloser, int64, error) {
	client, err := b.connect(ctx)
	if err != nil {
		return nil, 0, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer time.AfterFunc(stallTimeout, func() { cancel(errStalled) }).Stop()
	object, err := client.GetObject(ctx, &s3.GetObjectInput{Bucket: &b.name, Key: new(b.prefix + name)})
	if err != nil {
		defer cancel(nil)
		return nil, 0, explain(ctx, client, err)
	}
	return &download{object.Body, cancel}, aws.ToInt64(object.ContentLength), nil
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

// List visits the names that begin with a prefix.
func (b *Bucket) List(ctx context.Context, prefix string, visit func(name string)) error {
	client, err := b.connect(ctx)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallTimeout, func() { cancel(errStalled) })
	defer stall.Stop()
	pages := s3.NewListObjectsV2Paginator(client, &s3.ListObjectsV2Input{Bucket: &b.name, Prefix: new(b.prefix + prefix), Delimiter: new("/")})
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return explain(ctx, client, err)
		}
		for _, object := range page.Contents {
			visit(strings.TrimPrefix(aws.ToString(object.Key), b.prefix))
		}
		stall.Reset(stallTimeout)
	}
	return nil
}

// Delete succeeds for a missing object.
func (b *Bucket) Delete(ctx context.Context, name string) error {
	client, err := b.connect(ctx)
	if err != nil {
		return err
	}
	_, err = client.DeleteObject(ctx, &s3.DeleteObjectInput{Bucket: &b.name, Key: new(b.prefix + name)})
	return explain(ctx, client, err)
}
