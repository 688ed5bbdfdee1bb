//go:build deploy && linux

package guest

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

const (
	unitLog = "journalctl -u incrd -n 40"
	mainPID = "systemctl show --value -p MainPID incrd"
)

// unitSteps are the guide's commands for a cluster.
type unitSteps struct{ prepare, install, start, found, check string }

// prepareUnit runs the guide's first step on this machine, and returns the disk that takes the result to the guests.
func prepareUnit(t *testing.T) (steps unitSteps, disk string) {
	b := printed(t, guide, "Start three nodes", 5)
	steps = unitSteps{b[0], b[1], b[2], b[3], b[4]}
	clone := newClone(t)
	onHost(t, clone, steps.prepare)
	return steps, diskOf(t, clone, "256M")
}

// startOnOneNetwork returns the machines id1.example.com to id3.example.com. The first has the hub, and the others'
// cables are Unix sockets.
func startOnOneNetwork(t *testing.T, disk string) (machines []*machine) {
	cables := t.TempDir()
	cable := func(n int, server string) string {
		return fmt.Sprintf("stream,id=cable%d,server=%s,addr.type=unix,addr.path=%s", n, server, filepath.Join(cables, fmt.Sprint(n)))
	}
	for n := 1; n <= 3; n++ {
		devices := []string{"-device", fmt.Sprintf("virtio-net-pci,netdev=cable%d,mac=52:54:00:00:00:0%[1]d", n), "-netdev"}
		if n == 1 {
			devices = append(devices, "hubport,id=cable1,hubid=0",
				"-netdev", cable(2, "on"), "-netdev", "hubport,id=port2,hubid=0,netdev=cable2",
				"-netdev", cable(3, "on"), "-netdev", "hubport,id=port3,hubid=0,netdev=cable3")
		} else {
			devices = append(devices, cable(n, "off"))
		}
		machines = append(machines, startMachine(t, fmt.Sprint("id", n), disk, devices...))
	}
	for i, m := range machines {
		m.awaitBoot(unitLog)
		m.run(fmt.Sprintf("ip link set eth0 up; ip address add 192.0.2.%d/24 dev eth0", i+1))
		m.run(`for n in 1 2 3; do echo 192.0.2.$n id$n.example.com; done >> /etc/hosts`)
	}
	return machines
}

func TestUnitCluster(t *testing.T) {
	steps, disk := prepareUnit(t)
	machines := startOnOneNetwork(t, disk)
	for _, m := range machines {
		m.run(steps.install)
		m.run(`sed -i "/^INCRD_JOIN/! s/id1/$HOSTNAME/" /etc/incrd/incrd.env`)
		m.run(steps.start)
	}
	ids := &series{t: t}
	takeFromAll := func() {
		for _, m := range machines {
			ids.take(m, 6379)
		}
	}
	for _, m := range machines {
		m.await("curl -fs http://127.0.0.1:8080/livez")
	}
	requireText(t, machines[0].run(steps.found), "voters: 3")
	ids.add(lastLine(machines[1].run(steps.check)))
	takeFromAll()

	t.Log("systemd starts crashed nodes again.")
	for _, m := range machines {
		m.run("kill -KILL $(" + mainPID + ")")
	}
	takeFromAll()

	t.Log("Both kinds of backup can be restored.")
	backups := printed(t, guide, "Back up", 2)
	machines[2].run(backups[0])
	machines[2].run(restore("first.backup"))
	for _, m := range machines {
		m.run(backups[1])
	}
	takeFromAll()
	// The machines share no storage, so the file is with whichever led.
	until(t, func() (err error) {
		for _, m := range machines {
			if _, err = m.try(restore("/var/backups/incrd/*.backup")); err == nil {
				break
			}
		}
		return err
	})

	t.Log("A reload brings in a new password, without a restart.")
	for _, m := range machines {
		before := m.run(mainPID)
		m.run("echo another-password | tee deploy/secrets/password > /etc/incrd/password")
		m.run(printed(t, reference, "systemd", 2)[1])
		ids.take(m, 6379)
		if after := m.run(mainPID); after != before {
			t.Fatalf("the process %s has become %s", before, after)
		}
	}
	followRunbooks(t, machines, ids)
}

func restore(source string) string {
	return "incrd restore " + source + " --data $(mktemp -d) --skip 1000"
}

// This also takes the ways that the guide does not: secrets that only root can read, and backups to S3.
func TestUnitAlone(t *testing.T) {
	const (
		key, secret, endpoint = "a-key-id", "a-secret-key", "http://127.0.0.1:9000"
		curlS3                = "curl -fsS --aws-sigv4 aws:amz:us-east-1:s3 --user " + key + ":" + secret + " "
	)
	steps, disk := prepareUnit(t)
	m := startMachine(t, "id1", disk)
	m.awaitBoot(unitLog)
	m.run("systemd-run -E MINIO_ROOT_USER=" + key + " -E MINIO_ROOT_PASSWORD=" + secret +
		" -E HOME=/root -E MINIO_UPDATE=off -E MINIO_BROWSER=off minio server --address 127.0.0.1:9000 /srv/s3")
	m.await(curlS3 + "-X PUT " + endpoint + "/example-backups")

	m.run(steps.install)
	m.run(`cd /etc/incrd
		chmod 600 password peer-secret
		printf '[default]\naws_access_key_id=` + key + `\naws_secret_access_key=` + secret + `\n' > s3-credentials
		sed -i -E '/^INCRD_(JOIN|PASSWORD_FILE|PEER_SECRET_FILE)=/d; s/^#(INCRD_BACKUP_TO|AWS_)/\1/; s,https://s3.example.com,` + endpoint + `,' incrd.env
		echo AWS_EC2_METADATA_DISABLED=true >> incrd.env`)
	m.run(printed(t, reference, "systemd", 2)[0])
	m.run(steps.start)
	(&series{t: t}).take(m, 6379)
	requireText(t, m.run("redis-cli INCR orders"), "NOAUTH")

	t.Log("The kernel protects a unit's memory only as far as every slice above it is protected.")
	lows := m.run(`group=$(systemctl show --value -p ControlGroup incrd)
		while [ -n "$group" ]; do cat /sys/fs/cgroup$group/memory.low; group=${group%/*}; done | sort -u`)
	if lows != fmt.Sprint(2<<30) {
		t.Errorf("the unit and its slices have memory.low %q", strings.Fields(lows))
	}

	t.Log("A scheduled backup reaches S3, and can be restored.")
	m.await("incrd status --addr 127.0.0.1:6379 --password-file /etc/incrd/password | grep 'the last scheduled backup is of'")
	m.run("set -a; . /etc/incrd/incrd.env; " + restore("$INCRD_BACKUP_TO"))
}
