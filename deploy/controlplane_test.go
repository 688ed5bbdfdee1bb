package deploy

import (
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

var kubernetesBin = flag.String("kubernetes", "", "a folder with etcd, kube-apiserver, kube-controller-manager and kubectl")

// A controlPlane is Kubernetes's own API server and controllers, on loopback. It has
// no machines, so the test says which pods are ready.
type controlPlane struct {
	t      *testing.T
	config string
}

func startControlPlane(t *testing.T) *controlPlane {
	if *kubernetesBin == "" {
		t.Skip("needs -kubernetes; see docs/testing.md")
	}
	spawn := func(program string, args ...string) {
		log := new(testcluster.Log)
		testcluster.Spawn(t, exec.Command(filepath.Join(*kubernetesBin, program), args...), log)
		t.Cleanup(func() {
			if text := log.String(); t.Failed() {
				t.Logf("the log of %s ends:\n%s", program, text[max(0, len(text)-1000):])
			}
		})
	}
	etcd, etcdPeer, api := "http://"+testcluster.FreeAddr(t), "http://"+testcluster.FreeAddr(t), testcluster.FreeAddr(t)
	spawn("etcd", "--data-dir", t.TempDir(), "--listen-client-urls", etcd, "--advertise-client-urls", etcd,
		"--listen-peer-urls", etcdPeer, "--initial-advertise-peer-urls", etcdPeer, "--initial-cluster", "default="+etcdPeer)

	authority := testcluster.NewAuthority(t)
	cert := authority.Issue()
	_, port, _ := net.SplitHostPort(api)
	spawn("kube-apiserver", "--etcd-servers", etcd, "--bind-address", "127.0.0.1", "--secure-port", port,
		"--advertise-address", "127.0.0.1", "--endpoint-reconciler-type", "none", "--service-cluster-ip-range", "192.0.2.0/24",
		"--tls-cert-file", cert.CertFile, "--tls-private-key-file", cert.KeyFile, "--client-ca-file", authority.File,
		"--service-account-issuer", "test", "--service-account-key-file", cert.CertFile, "--service-account-signing-key-file", cert.KeyFile)

	c := &controlPlane{t, filepath.Join(t.TempDir(), "config")}
	succeeds(t, os.WriteFile(c.config, fmt.Appendf(nil, `
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: %q}}]
users: [{name: test, user: {client-certificate: %q, client-key: %q}}]
contexts: [{name: test, context: {cluster: test, user: test, namespace: shop}}]
current-context: test
`, api, authority.File, cert.CertFile, cert.KeyFile), 0o600))
	testcluster.Eventually(t, "the API server", func() error { _, err := c.try("get", "--raw", "/readyz"); return err })
	c.kubectl("create", "namespace", "shop")
	spawn("kube-controller-manager", "--kubeconfig", c.config, "--secure-port", "0", "--leader-elect=false",
		"--controllers", "statefulset,disruption,serviceaccount")
	return c
}

func (c *controlPlane) try(args ...string) (string, error) {
	cmd := exec.Command(filepath.Join(*kubernetesBin, "kubectl"), args...)
	cmd.Env = []string{"KUBECONFIG=" + c.config, "HOME=" + filepath.Dir(c.config)}
	out, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		err = fmt.Errorf("kubectl %s: %s", strings.Join(args, " "), exit.Stderr)
	}
	return string(out), err
}

func (c *controlPlane) kubectl(args ...string) string {
	c.t.Helper()
	out, err := c.try(args...)
	succeeds(c.t, err)
	return out
}

// await waits until an object has a value at a JSONPath.
func (c *controlPlane) await(object, path, want string) {
	c.t.Helper()
	testcluster.Eventually(c.t, object+" to have "+path+" = "+want, func() error {
		got, err := c.try("get", object, "--output", "jsonpath={"+path+"}")
		if err == nil && got != want {
			err = fmt.Errorf("got %q", got)
		}
		return err
	})
}

// report does a kubelet's part, for a pod that runs an image.
func (c *controlPlane) report(pod, image, ready string) {
	c.t.Helper()
	c.await("pod/"+pod, ".spec.containers[0].image", image)
	c.kubectl("patch", "pod", pod, "--subresource", "status", "--type", "merge", "--patch", fmt.Sprintf(
		`{"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": %q, "lastTransitionTime": "2020-01-01T00:00:00Z"}]}}`, ready))
}

func (c *controlPlane) hasImages(want string) {
	c.t.Helper()
	c.await("pods", ".items[*].spec.containers[0].image", want)
}
