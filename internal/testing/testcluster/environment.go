package testcluster

import (
	"os"
	"slices"
	"strings"
)

const (
	// noMetadata keeps AWS's SDK from asking a cloud's metadata address, as it does when it finds no other credentials.
	noMetadata = "AWS_EC2_METADATA_DISABLED=true"
	// ClosedURL is an address on loopback at which nothing listens.
	ClosedURL = "http://127.0.0.1:1"
)

// awsDefaults hide the AWS files of whoever runs the tests, and put a closed port in Amazon's place. The SDK's clients
// that fetch credentials ignore AWS_ENDPOINT_URL, so each has its own variable.
var awsDefaults = []string{
	"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull, "AWS_ENDPOINT_URL=" + ClosedURL,
	"AWS_ENDPOINT_URL_STS=" + ClosedURL, "AWS_ENDPOINT_URL_SSO=" + ClosedURL, "AWS_ENDPOINT_URL_SSO_OIDC=" + ClosedURL,
	"AWS_ENDPOINT_URL_SIGNIN=" + ClosedURL,
}

// init replaces the AWS variables of the test's own process, so that the SDK stays on loopback there and in every
// program that inherits them.
func init() {
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "AWS_") {
			_ = os.Unsetenv(name) // fails only for a bad name, as Setenv does
		}
	}
	for _, setting := range Env() {
		if name, value, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "AWS_") {
			_ = os.Setenv(name, value)
		}
	}
}

// Env is the environment of a program that inherits none: the settings, and what keeps AWS's SDK on loopback. A setting
// may name the test's own S3 server or files, but cannot turn the metadata address on.
func Env(settings ...string) []string {
	// The race detector would otherwise sleep for a second at every exit.
	return slices.Concat([]string{"GORACE=atexit_sleep_ms=0"}, awsDefaults, settings, []string{noMetadata})
}

// shellSettings is this process's environment without the variables that configure incrd.
func shellSettings() []string {
	return slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "INCRD_") || strings.HasPrefix(v, "AWS_") })
}
