//go:build deploy && linux

package guest

import (
	"fmt"
	"path/filepath"
	"regexp"
	"testing"
)

const compose = "docker compose -f deploy/compose.yaml "

// startDocker returns a machine that has a stand-in for the Dockerfile's base image.
func startDocker(t *testing.T) *machine {
	base := regexp.MustCompile(`(\S+) AS build`).FindStringSubmatch(contentOf(t, repository+"deploy/Dockerfile"))[1]
	archive := filepath.Join(t.TempDir(), "golang.tar")
	onHost(t, ".", `./golang-image.sh "$1"`, archive)
	m := startMachine(t, "docker", diskOf(t, newClone(t), "256M"), "-smp", "2",
		"-drive", "if=none,id=base,format=raw,readonly=on,file="+archive, "-device", "virtio-blk-pci,drive=base")
	m.awaitBoot("docker ps -a; " + compose + "--profile init logs --tail 30; journalctl -u docker -n 20")
	m.await("systemctl start docker")
	m.run("docker import -c 'ENV PATH=/usr/local/go/bin:/bin GOPATH=/go GOCACHE=/go-cache GOPROXY=off GOFLAGS=-gcflags=all=-dwarf=false' - " + base + " < /dev/vdb")
	return m
}

// The parts share a machine, since the first build of the image takes minutes.
func TestDocker(t *testing.T) {
	m := startDocker(t)
	composeClusterSurvives(t, m)
	imageServesAlone(t, m)
}

func composeClusterSurvives(t *testing.T, m *machine) {
	blocks := printed(t, guide, "Or use Docker Compose", 2)
	first, later := blocks[0], blocks[1]
	// Under emulation, one health check can take longer than the file allows between two.
	m.run(`sed -i -E 's/^(    timeout|    start_period): .*/\1: 10m/; s/^    interval: .*/    interval: 2m\n    start_interval: 20s/' deploy/compose.yaml`)
	ids := &series{t: t}
	takeFromAll := func() {
		for port := 6381; port <= 6383; port++ {
			ids.take(m, port)
		}
	}
	leader := func() (n int) {
		_, err := fmt.Sscanf(m.await(compose+"exec incrd1 incrd status --addr 127.0.0.1:6379 | grep -E '^incrd. +leader'"), "incrd%d", &n)
		succeeds(t, err)
		return n
	}
	ids.add(lastLine(m.run(first)))
	takeFromAll()
	requireText(t, m.run("redis-cli -p 6381 INCR orders"), "NOAUTH")

	t.Log("The others serve while the leader is dead.")
	dead := leader()
	m.run(fmt.Sprint(compose, "kill incrd", dead))
	ids.take(m, 6381+dead%3)
	m.run(later)
	takeFromAll()

	t.Log("Docker starts a crashed leader again.")
	m.run(fmt.Sprint("kill -KILL $(docker inspect -f '{{.State.Pid}}' incrd-incrd", leader(), "-1)"))
	takeFromAll()

	t.Log("New containers go on at the very next number.")
	m.run(compose + "down")
	m.run(later)
	if got, want := m.run(redisCLI(6382)+"INCR orders"), fmt.Sprint(ids.last+1); got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
	m.run(compose + "stop")
}

func imageServesAlone(t *testing.T, m *machine) {
	container := lastLine(m.run(printed(t, reference, "The image", 1)[0]))
	ids := &series{t: t}
	ids.take(m, 6379)
	if owner := m.run("ps -o uid= -p $(docker inspect -f '{{.State.Pid}}' " + container + ")"); owner != "65532" {
		t.Fatalf("the node runs as %s", owner)
	}
	m.run("docker kill " + container + "; docker start " + container)
	ids.take(m, 6379)
}
