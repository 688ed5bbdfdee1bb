package bucket

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"
)

// firstRegion is where a bucket's region is asked for. Servers that have no regions accept this one.
const firstRegion = "us-east-1"

// bucketInHost matches the endpoints that want a bucket's name in the host name. Other servers get the name in the
// path, since few of them have a DNS name for every bucket.
var bucketInHost = regexp.MustCompile(`\.(amazonaws\.com(\.cn)?|aliyuncs\.com)(:\d+)?/?$`)

// connect reads AWS's variables and files anew, so that a change of key needs no restart.
func (b *Bucket) connect(ctx context.Context) (*s3.Client, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, stallTimeout, errStalled)
	defer cancel()
	cfg, err := loadConfig(ctx, "")
	regionUnknown := err == nil && cfg.Region == ""
	if regionUnknown {
		cfg, err = loadConfig(ctx, firstRegion) // assuming a role takes a region too
	}
	if err != nil {
		return nil, explainSettings(err)
	}
	client := newClient(cfg)
	if err := b.checkEndpoint(aws.ToString(client.Options().BaseEndpoint)); err != nil {
		return nil, err
	}
	if _, err := cfg.Credentials.Retrieve(ctx); err != nil {
		return nil, explainCredentials(err)
	}
	if regionUnknown {
		if cfg.Region, err = b.askRegion(ctx, client); err != nil {
			return nil, explain(ctx, client, err)
		}
		client = newClient(cfg)
	}
	return client, nil
}

func loadConfig(ctx context.Context, defaultRegion string) (aws.Config, error) {
	// Each call has its own client, whose idle connections would pile up.
	transport := awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) { t.DisableKeepAlives = true })
	return config.LoadDefaultConfig(ctx, config.WithDefaultRegion(defaultRegion), config.WithHTTPClient(transport), config.WithLogger(logging.Nop{}))
}

func newClient(cfg aws.Config) *s3.Client {
	return s3.NewFromConfig(cfg, func(o *s3.Options) {
		o.UsePathStyle = o.BaseEndpoint != nil && !bucketInHost.MatchString(*o.BaseEndpoint)
		// Many servers refuse the SDK's default checksums, or store their framing as part of the object.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})
}

// askRegion fails only if the server does not answer. A refusal names the region too, so the key needs no right for this.
func (b *Bucket) askRegion(ctx context.Context, client *s3.Client) (string, error) {
	head, err := client.HeadBucket(ctx, &s3.HeadBucketInput{Bucket: &b.name})
	if err == nil {
		return cmp.Or(aws.ToString(head.BucketRegion), firstRegion), nil
	} else if response := responseIn(err); response != nil {
		return cmp.Or(response.Header.Get(regionHeader), firstRegion), nil
	}
	return "", err
}

// checkEndpoint accepts the empty endpoint, which means Amazon's. The SDK's own errors would quote a key in the URL.
func (b *Bucket) checkEndpoint(endpoint string) error {
	if endpoint == "" {
		return nil
	}
	server, err := url.Parse(endpoint)
	if err != nil || server.Scheme != "https" && server.Scheme != "http" || server.Host == "" || server.User != nil ||
		server.RawQuery != "" || strings.Trim(server.Path, "/") == b.name {
		return errors.New("set AWS_ENDPOINT_URL, or the profile's endpoint_url, to the S3 server's URL without a key or a bucket, " +
			"such as https://s3.example.com; for Amazon, leave it unset")
	}
	return nil
}
