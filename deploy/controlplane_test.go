//go:build clients

package deploy

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// kubernetesTool finds a program that .ci/install-clients has installed.
func kubernetesTool(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs("../.tools/kubernetes/bin/" + name)
	succeeds(t, err)
	return testcluster.Tool(t, path)
}

// A controlPlane is Kubernetes's own API server and controllers, on loopback. It has
// no machines, so the test says which pods are ready.
type controlPlane struct {
	t *testing.T
	// addr is the API server's address, and authority is the file of the certificate that vouches for it.
	addr, authority string
	// config is an administrator's kubeconfig file.
	config    string
	namespace string
}

func startControlPlane(t *testing.T) *controlPlane {
	spawn := func(program string, args ...string) {
		log := new(testcluster.Log)
		testcluster.Spawn(t, exec.Command(kubernetesTool(t, program), args...), log)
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
	cert := authority.Issue(func(c *x509.Certificate) { c.Subject.Organization = []string{"system:masters"} })
	_, port, _ := net.SplitHostPort(api)
	spawn("kube-apiserver", "--etcd-servers", etcd, "--bind-address", "127.0.0.1", "--secure-port", port,
		"--advertise-address", "127.0.0.1", "--endpoint-reconciler-type", "none", "--service-cluster-ip-range", "192.0.2.0/24",
		"--tls-cert-file", cert.CertFile, "--tls-private-key-file", cert.KeyFile, "--client-ca-file", authority.File, "--authorization-mode", "RBAC",
		"--service-account-issuer", "test", "--service-account-key-file", cert.CertFile, "--service-account-signing-key-file", cert.KeyFile)

	c := &controlPlane{t: t, addr: api, authority: authority.File, config: filepath.Join(t.TempDir(), "config"), namespace: "default"}
	succeeds(t, os.WriteFile(c.config, fmt.Appendf(nil, `
clusters: [{name: test, cluster: {server: "https://%s", certificate-authority: %q}}]
users: [{name: test, user: {client-certificate: %q, client-key: %q}}]
contexts: [{name: test, context: {cluster: test, user: test}}]
current-context: test
`, api, authority.File, cert.CertFile, cert.KeyFile), 0o600))
	testcluster.Eventually(t, "the API server", func() error { _, err := c.try("get", "--raw", "/readyz"); return err })
	spawn("kube-controller-manager", "--kubeconfig", c.config, "--secure-port", "0", "--leader-elect=false",
		"--controllers", "statefulset,disruption,serviceaccount")
	return c
}

// inNewNamespace lets tests share the control plane, which takes seconds to start.
func (c controlPlane) inNewNamespace(t *testing.T, name string) *controlPlane {
	c.t, c.namespace = t, name
	c.kubectl("create", "namespace", name)
	return &c
}

func (c *controlPlane) try(args ...string) (string, error) {
	cmd := exec.Command(kubernetesTool(c.t, "kubectl"), append([]string{"--namespace", c.namespace}, args...)...)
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

// inPod prepares a program that finds the API server as a pod's programs do: by two variables, and by the
// files of a service account. Those files exist only in the program's own mount namespace.
func (c *controlPlane) inPod(account, program string) *exec.Cmd {
	files := c.t.TempDir()
	for name, content := range map[string]string{
		"token": c.kubectl("create", "token", account), "ca.crt": contentOf(c.t, c.authority), "namespace": c.namespace,
	} {
		succeeds(c.t, os.WriteFile(filepath.Join(files, name), []byte(content), 0o600))
	}
	const script = `mount -t tmpfs tmpfs /var/run && mkdir -p /var/run/secrets/kubernetes.io &&
		ln -s "$1" /var/run/secrets/kubernetes.io/serviceaccount && exec "$2"`
	cmd := exec.Command(testcluster.Tool(c.t, "unshare"), "--map-root-user", "--mount", "sh", "-c", script, "sh", files, program)
	host, port, _ := net.SplitHostPort(c.addr)
	// A kubectl that ignores these settings goes to KUBERNETES_MASTER, or else to whatever has port 8080.
	cmd.Env = []string{"KUBERNETES_SERVICE_HOST=" + host, "KUBERNETES_SERVICE_PORT=" + port, "KUBERNETES_MASTER=http://" + testcluster.FreeAddr(c.t)}
	return cmd
}
