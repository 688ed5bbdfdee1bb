//go:build clients

package deploy

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

var pods = []string{"incrd-0", "incrd-1", "incrd-2"}

// install applies the manifests. Every pod must appear before any is ready.
func (c *controlPlane) install() {
	c.kubectl("apply", "--kustomize", "kubernetes", "--validate=strict")
	c.allStart("incrd:local")
}

func (c *controlPlane) allStart(image string) {
	c.hasImages(image + " " + image + " " + image)
	for _, pod := range pods {
		c.report(pod, image, "True")
	}
	c.await("statefulset/incrd", ".status.availableReplicas", "3")
}

func (c *controlPlane) setImage(image string) {
	c.kubectl("set", "image", "statefulset/incrd", "incrd="+image)
	generation := c.kubectl("get", "statefulset/incrd", "--output", "jsonpath={.metadata.generation}")
	c.await("statefulset/incrd", ".status.observedGeneration", generation)
}

const updateScript = "kubernetes/update.sh"

func (c *controlPlane) updateAsAdministrator() *exec.Cmd {
	return exec.Command(updateScript, "--kubeconfig", c.config, "--namespace", c.namespace)
}

// updateInPod has no flags, and only the rights that the manual lists.
func (c *controlPlane) updateInPod() *exec.Cmd {
	c.kubectl("create", "serviceaccount", "updater")
	for role, rights := range map[string][]string{
		"read": {"--verb", "get,list", "--resource", "statefulsets,poddisruptionbudgets,pods"},
		"act":  {"--verb", "create", "--resource", "pods/exec,pods/eviction"},
	} {
		c.kubectl(append([]string{"create", "role", role}, rights...)...)
		c.kubectl("create", "rolebinding", role, "--role", role, "--serviceaccount", c.namespace+":updater")
	}
	return c.inPod("updater", updateScript)
}

// update starts a command for update.sh, whose kubectl exec reaches the node of the pod's name.
func (c *controlPlane) update(cmd *exec.Cmd, nodes *testcluster.Cluster, timeoutSeconds int) (*testcluster.Process, *testcluster.Log) {
	shim := "#!/bin/sh\ncase \"$*\" in\n"
	for _, node := range nodes.Nodes {
		shim += fmt.Sprintf("*'exec %s -- incrd status') exec %q status --addr %s ;;\n", node.Name, testcluster.Incrd(c.t), node.Addr)
	}
	shim += fmt.Sprintf("esac\nexec %q \"$@\"\n", kubernetesTool(c.t, "kubectl"))
	bin := c.t.TempDir()
	succeeds(c.t, os.WriteFile(filepath.Join(bin, "kubectl"), []byte(shim), 0o700))
	cmd.Env = append(cmd.Env, "PATH="+bin+":"+os.Getenv("PATH"), "HOME="+bin, fmt.Sprint("TIMEOUT=", timeoutSeconds))
	log := new(testcluster.Log)
	return testcluster.Spawn(c.t, cmd, log), log
}

func TestKubernetes(t *testing.T) {
	t.Parallel()
	c := startControlPlane(t)
	t.Run("a rolling update would lose the quorum", func(t *testing.T) { rollingUpdateLosesTheQuorum(c.inNewNamespace(t, "trial")) })
	t.Run("updates keep the quorum", func(t *testing.T) { updatesKeepTheQuorum(t, c.inNewNamespace(t, "shop")) })
}

// This is why the manifest has OnDelete.
func rollingUpdateLosesTheQuorum(c *controlPlane) {
	c.install()
	c.kubectl("patch", "statefulset/incrd", "--patch", `{"spec": {"updateStrategy": {"type": "RollingUpdate"}}}`)
	c.report("incrd-0", "incrd:local", "False")
	c.await("pdb/incrd", ".status.currentHealthy", "2")
	c.setImage("incrd:new")
	c.await("statefulset/incrd", ".status.readyReplicas", "1")

	c.kubectl("apply", "--kustomize", "kubernetes")
	c.await("statefulset/incrd", ".spec.updateStrategy.type", "OnDelete")
}

func updatesKeepTheQuorum(t *testing.T, c *controlPlane) {
	nodes := testcluster.New(t, len(pods), testcluster.Options{})
	for i, node := range nodes.Nodes {
		node.Name = pods[i]
	}
	nodes.Found()
	givesUp := func(reason, images string) {
		t.Helper()
		update, log := c.update(c.updateAsAdministrator(), nodes, 3)
		if code := update.Wait(); code != 1 || !strings.Contains(log.String(), reason) {
			t.Fatalf("update.sh ended with %d, want 1 and %q:\n%s", code, reason, log)
		}
		c.hasImages(images)
	}
	c.install()

	t.Log("a node is down, and Kubernetes has yet to notice")
	nodes.Nodes[1].Kill()
	c.setImage("incrd:bad")
	awaitUnreachable(t, nodes.Nodes[0], 1)
	givesUp("does not show every member", "incrd:local incrd:local incrd:local")
	nodes.Nodes[1].Start()
	awaitUnreachable(t, nodes.Nodes[2], 0)

	t.Log("the budget refuses while two pods are not ready")
	c.report("incrd-0", "incrd:local", "False")
	c.report("incrd-1", "incrd:local", "False")
	c.await("pdb/incrd", ".status.currentHealthy", "1")
	givesUp("disruption budget", "incrd:local incrd:local incrd:local")

	t.Log("the pod that is down goes first, and a bad image stops there")
	c.report("incrd-1", "incrd:local", "True")
	c.await("pdb/incrd", ".status.currentHealthy", "2")
	givesUp("not every pod is ready", "incrd:bad incrd:local incrd:local")

	t.Log("a good image replaces one pod at a time, also when update.sh runs in a pod")
	c.setImage("incrd:good")
	update, log := c.update(c.updateInPod(), nodes, 60)
	for _, next := range []struct{ pod, images string }{
		{"incrd-0", "incrd:good incrd:local incrd:local"},
		{"incrd-2", "incrd:good incrd:local incrd:good"},
		{"incrd-1", "incrd:good incrd:good incrd:good"},
	} {
		testcluster.Eventually(t, "update.sh to wait for "+next.pod, func() error {
			if !strings.Contains(log.String(), "evicted "+next.pod+"\nwaiting: not every pod is ready") {
				return fmt.Errorf("got %s", log)
			}
			return nil
		})
		c.hasImages(next.images)
		c.report(next.pod, "incrd:good", "True")
	}
	if code := update.Wait(); code != 0 {
		t.Fatalf("update.sh ended with %d:\n%s", code, log)
	}

	t.Log("a restart marks the pods as outdated, and replaces none")
	c.kubectl("rollout", "restart", "statefulset/incrd")
	c.await("statefulset/incrd", ".status.updatedReplicas", "")
	c.kubectl("wait", "statefulset/incrd", "--for=jsonpath={.status.readyReplicas}=3")

	t.Log("all pods restart at once")
	c.kubectl("delete", "pods", "-l", "app.kubernetes.io/name=incrd")
	c.allStart("incrd:good")
}

// awaitUnreachable waits until incrd status on a node shows a leader, and a number of members as unreachable.
func awaitUnreachable(t *testing.T, node *testcluster.Node, members int) {
	testcluster.Eventually(t, node.Name+" to notice", func() error {
		if out, _ := testcluster.CLI(t, "status", "--addr", node.Addr); strings.Count(out, " unreachable ") != members || !strings.Contains(out, " leader ") {
			return fmt.Errorf("got %s", out)
		}
		return nil
	})
}

func TestUpdateGivesUpOnASilentAPIServer(t *testing.T) {
	t.Parallel()
	silent, err := net.Listen("tcp", testcluster.FreeAddr(t))
	succeeds(t, err)
	defer func() { _ = silent.Close() }()
	cmd, log := exec.Command(updateScript, "--server", "http://"+silent.Addr().String()), new(testcluster.Log)
	cmd.Env = []string{"PATH=" + filepath.Dir(kubernetesTool(t, "kubectl")) + ":" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "REQUEST_TIMEOUT=1"}
	if code := testcluster.Spawn(t, cmd, log).Wait(); code != 1 || !strings.Contains(log.String(), "kubectl get got no answer in 1 s") {
		t.Fatalf("update.sh ended with %d:\n%s", code, log)
	}
}
