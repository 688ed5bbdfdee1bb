package bucket

import (
	"context"
	"crypto/md5"
	"encoding/base64"
	"io"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

const (
	// maxPutBytes is the most that S3 takes in one request. Unlike an upload in parts, one request leaves nothing
	// behind when the process is killed.
	maxPutBytes = 5 << 30
	// partBytes allows about 5 TB in S3's 10,000 parts.
	partBytes = 512 << 20
)

// Put writes an object, which appears only once complete.
func (b *Bucket) Put(ctx context.Context, name string, content *io.SectionReader) error {
	client, err := b.connect(ctx)
	if err != nil {
		return err
	}
	if content.Size() > b.maxPutBytes {
		return explain(ctx, client, b.putInParts(ctx, client, b.prefix+name, content))
	}
	sum, err := contentMD5(content)
	if err == nil {
		_, err = client.PutObject(ctx, &s3.PutObjectInput{Bucket: &b.name, Key: new(b.prefix + name), Body: content, ContentMD5: &sum})
	}
	return explain(ctx, client, err)
}

// putInParts streams each part from the file. The SDK's transfer manager would copy the parts into memory.
func (b *Bucket) putInParts(ctx context.Context, client *s3.Client, key string, content *io.SectionReader) (err error) {
	upload, err := client.CreateMultipartUpload(ctx, &s3.CreateMultipartUploadInput{Bucket: &b.name, Key: &key})
	if err != nil {
		return err
	}
	defer func() {
		if err != nil { // the server would keep the parts, and charge for them
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stallTimeout)
			defer cancel()
			_, _ = client.AbortMultipartUpload(ctx, &s3.AbortMultipartUploadInput{Bucket: &b.name, Key: &key, UploadId: upload.UploadId})
		}
	}()
	var parts []types.CompletedPart
	for offset := int64(0); offset < content.Size(); offset += b.partBytes {
		part, number := io.NewSectionReader(content, offset, min(b.partBytes, content.Size()-offset)), int32(len(parts)+1)
		sum, err := contentMD5(part)
		if err != nil {
			return err
		}
		stored, err := client.UploadPart(ctx, &s3.UploadPartInput{
			Bucket: &b.name, Key: &key, UploadId: upload.UploadId, PartNumber: &number, Body: part, ContentMD5: &sum,
		})
		if err != nil {
			return err
		}
		parts = append(parts, types.CompletedPart{PartNumber: &number, ETag: stored.ETag})
	}
	_, err = client.CompleteMultipartUpload(ctx, &s3.CompleteMultipartUploadInput{
		Bucket: &b.name, Key: &key, UploadId: upload.UploadId, MultipartUpload: &types.CompletedMultipartUpload{Parts: parts},
	})
	return err
}

// contentMD5 is the one checksum that every S3 server knows. A bucket with Object Lock refuses an upload that has none.
func contentMD5(content *io.SectionReader) (string, error) {
	hash := md5.New()
	_, err := io.Copy(hash, io.NewSectionReader(content, 0, content.Size()))
	return base64.StdEncoding.EncodeToString(hash.Sum(nil)), err
}
