package bucket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/processcreds"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

const regionHeader = "X-Amz-Bucket-Region"

// A refusal is a server's answer and its remedy.
type refusal struct {
	text string
	kind error // fs.ErrNotExist, fs.ErrPermission or nil
}

func (r *refusal) Error() string { return r.text }
func (r *refusal) Unwrap() error { return r.kind }

// responseIn returns the answer that caused an error, or nil if none came.
func responseIn(err error) *smithyhttp.Response {
	if failed, ok := errors.AsType[*smithyhttp.ResponseError](err); ok && failed.Response != nil && failed.Response.StatusCode != 0 {
		return failed.Response
	}
	return nil
}

// explain gives the cause of a request's error, if there is one, and the remedy. It names the server, because a
// forgotten AWS_ENDPOINT_URL sends requests to Amazon.
func explain(ctx context.Context, client *s3.Client, err error) error {
	if err == nil {
		return nil
	} else if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	server := cmp.Or(aws.ToString(client.Options().BaseEndpoint), "Amazon S3")
	if unsent, ok := errors.AsType[*url.Error](err); ok {
		return fmt.Errorf("cannot reach %s: %w; check the network and AWS_ENDPOINT_URL, and give a private authority in AWS_CA_BUNDLE", server, unsent.Err)
	}
	answer, ok := errors.AsType[smithy.APIError](err)
	response := responseIn(err)
	if !ok || response == nil {
		return fmt.Errorf("%s: %w; check AWS_ENDPOINT_URL and AWS_REGION", server, err)
	}
	var kind error
	remedy := "check the server, AWS_ENDPOINT_URL and AWS_REGION"
	switch code, region := answer.ErrorCode(), response.Header.Get(regionHeader); {
	case code == "NoSuchKey":
		kind, remedy = fs.ErrNotExist, "check the name"
	case code == "NoSuchBucket":
		remedy = "check the bucket's name, or create the bucket"
	case code == "AccessDenied":
		kind, remedy = fs.ErrPermission, "check the name, and that the key may list, get, put and delete under the prefix"
	case region != "" && region != client.Options().Region:
		remedy = fmt.Sprintf("the bucket is in the region %q, so set AWS_REGION to that", region)
	case response.StatusCode == http.StatusForbidden:
		remedy = "check the credentials, this machine's clock, AWS_ENDPOINT_URL and AWS_REGION"
	}
	return &refusal{fmt.Sprintf("%s answered %d %q; %s", server, response.StatusCode, answer.ErrorCode()+": "+answer.ErrorMessage(), remedy), kind}
}

func explainSettings(err error) error {
	return fmt.Errorf("cannot use the AWS settings: %s%s; check AWS_PROFILE, the other AWS_ variables and the files that they name", unreadFiles(), oneLine(err))
}

func oneLine(err error) string { return strings.Join(strings.Fields(err.Error()), " ") }

func explainCredentials(err error) error {
	// The SDK quotes output that it cannot parse, secrets and all.
	if failed, ok := errors.AsType[*processcreds.ProviderError](err); ok && strings.HasPrefix(failed.Err.Error(), "parse failed") {
		err = errors.New("the profile's credential_process did not print the JSON that AWS specifies")
	}
	return fmt.Errorf("there are no S3 credentials: %s%s; set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "+
		"name a readable file in AWS_SHARED_CREDENTIALS_FILE, or give the machine or pod a role", unreadFiles(), oneLine(err))
}

// unreadFiles says which of AWS's files cannot be opened, since the SDK skips them in silence. A default file may be missing.
func unreadFiles() (causes string) {
	for _, file := range []struct{ named, usual string }{
		{os.Getenv("AWS_SHARED_CREDENTIALS_FILE"), config.DefaultSharedCredentialsFilename()},
		{os.Getenv("AWS_CONFIG_FILE"), config.DefaultSharedConfigFilename()},
	} {
		if opened, err := os.Open(cmp.Or(file.named, file.usual)); err == nil {
			_ = opened.Close()
		} else if file.named != "" || !errors.Is(err, fs.ErrNotExist) {
			causes += err.Error() + ", and "
		}
	}
	return causes
}
