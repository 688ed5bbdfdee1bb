package deploy

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

const secret = "a-secret-that-is-long-enough"

// A host stands in for a container. It runs incrd with the settings of the image
// and of a deployment file, with each address moved to loopback and each path to a
// folder of the test.
type host struct {
	t     *testing.T
	env   []string
	moved *strings.Replacer
}

// newHosts makes a host for each list of names by which others reach it.
func newHosts(t *testing.T, names ...[]string) (hosts []*host) {
	secrets := t.TempDir()
	for _, name := range []string{"password", "peer-secret"} {
		succeeds(t, os.WriteFile(filepath.Join(secrets, name), []byte(secret), 0o600))
	}
	shared := []string{"/run/secrets", secrets, "/etc/incrd", secrets}
	own := make([][]string, len(names))
	for i := range names {
		own[i] = []string{"/var/lib/incrd", t.TempDir()}
		for _, port := range []string{":6379", ":7379", ":8080"} {
			addr := testcluster.FreeAddr(t)
			own[i] = append(own[i], "0.0.0.0"+port, addr, "127.0.0.1"+port, addr)
			for _, name := range names[i] {
				shared = append(shared, name+port, addr)
			}
		}
	}
	for i := range names {
		image := regexp.MustCompile(`INCRD_\w+=\S+`).FindAllString(contentOf(t, "Dockerfile"), -1)
		hosts = append(hosts, &host{t, image, strings.NewReplacer(append(own[i], shared...)...)})
	}
	return hosts
}

var hostAndPort = regexp.MustCompile(`[\w.-]+:\d+`)

func (h *host) move(texts ...string) (moved []string) {
	for _, text := range texts {
		moved = append(moved, h.moved.Replace(text))
	}
	for _, addr := range hostAndPort.FindAllString(strings.Join(moved, " "), -1) {
		if !strings.HasPrefix(addr, "127.0.0.1:") {
			h.t.Fatalf("%s is the address of no node", addr)
		}
	}
	return moved
}

func (h *host) incrd(env []string, args ...string) *exec.Cmd {
	cmd := exec.Command(testcluster.Incrd(h.t), h.move(args...)...)
	cmd.Env = testcluster.Env(h.move(env...)...)
	return cmd
}

func (h *host) run(env []string, args ...string) error {
	if out, err := h.incrd(env, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

// startsAndRestarts founds a cluster, and then stops and starts all of it.
func startsAndRestarts(t *testing.T, hosts []*host, initArgs []string, healthy func(*host) error) {
	var last int64
	for round := range 2 {
		var processes []*testcluster.Process
		for _, h := range hosts {
			processes = append(processes, testcluster.Spawn(t, h.incrd(h.env, "serve"), new(testcluster.Log)))
		}
		if round == 0 {
			testcluster.Eventually(t, "init", func() error { return hosts[0].run(nil, initArgs...) })
		}
		for _, h := range hosts {
			testcluster.Eventually(t, "the health check", func() error { return healthy(h) })
			conn := resptest.Dial(t, h.move("127.0.0.1:6379")[0])
			conn.Expect("INCR orders", "-NOAUTH …")
			conn.Expect("AUTH "+secret, "+OK")
			reply := conn.Do("INCR", "orders")
			id, err := strconv.ParseInt(reply.Text, 10, 64)
			if err != nil || id <= last {
				t.Fatalf("after %d came %s", last, reply)
			}
			last = id
		}
		for _, p := range processes {
			p.Kill()
		}
	}
}

func TestComposeSettingsMakeACluster(t *testing.T) {
	t.Parallel()
	services := load[composeFile](t, "compose.yaml").Services
	hosts := newHosts(t, composeNodes[:1], composeNodes[1:2], composeNodes[2:])
	checks := map[*host][]string{}
	for i, h := range hosts {
		service := services[composeNodes[i]]
		for name, value := range service.Environment {
			h.env = append(h.env, name+"="+value)
		}
		checks[h] = service.Healthcheck.Test[2:] // after CMD and incrd
	}
	startsAndRestarts(t, hosts, services["init"].Command, func(h *host) error { return h.run(h.env, checks[h]...) })
}

func TestKubernetesSettingsMakeACluster(t *testing.T) {
	t.Parallel()
	set := load[workload](t, "kubernetes/statefulset.yaml")
	var names [][]string
	for i := range set.Spec.Replicas {
		short := fmt.Sprintf("incrd-%d.incrd-peers", i)
		names = append(names, []string{short, short + ".shop.svc"})
	}
	hosts := newHosts(t, names...)
	for i, h := range hosts {
		fields := map[string]string{"metadata.name": fmt.Sprint("incrd-", i), "metadata.namespace": "shop"}
		var earlier []string
		for _, v := range set.container().Env {
			value := strings.NewReplacer(earlier...).Replace(v.Value) + fields[v.ValueFrom.FieldRef.FieldPath]
			earlier = append(earlier, "$("+v.Name+")", value)
			h.env = append(h.env, v.Name+"="+value)
		}
	}
	startsAndRestarts(t, hosts, load[workload](t, "kubernetes/init-job.yaml").container().Args, func(h *host) error {
		return testcluster.Probe("http://" + h.move("127.0.0.1:8080")[0] + set.container().ReadinessProbe.HTTPGet.Path)
	})
}
