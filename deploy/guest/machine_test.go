//go:build deploy && linux

package guest

import (
	"encoding/json"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// A machine is a guest that runs systemd. Commands reach it through QEMU's guest agent, on a virtio port.
type machine struct {
	qemu
	t       *testing.T
	agent   net.Conn
	replies *json.Decoder
}

// systemdInit starts the agent by hand, since the guest's udev looks for no devices.
const systemdInit = `qemu-ga --path /dev/vport*p1 --statedir /var/tmp --pidfile /var/tmp/agent & exec /lib/systemd/systemd`

// startMachine does not wait for the boot.
func startMachine(t *testing.T, name, cloneDisk string, devices ...string) *machine {
	t.Helper()
	socket := filepath.Join(t.TempDir(), "agent")
	m := &machine{t: t, qemu: startQEMU(t, cloneDisk, "mount -o remount,rw /; echo "+name+" > /etc/hostname; "+systemdInit,
		append(devices, "-chardev", "socket,id=agent,server=on,wait=off,path="+socket,
			"-device", "virtio-serial", "-device", "virtserialport,chardev=agent,name=org.qemu.guest_agent.0")...)}
	testcluster.Eventually(t, "QEMU", func() (err error) {
		if m.agent, err = net.Dial("unix", socket); err != nil {
			return fmt.Errorf("%w: %s", err, m.console)
		}
		return nil
	})
	m.replies = json.NewDecoder(m.agent)
	t.Cleanup(func() { _ = m.agent.Close() })
	return m
}

type agentArguments struct {
	Path    string   `json:"path,omitempty"`
	Args    []string `json:"arg,omitempty"`
	Capture bool     `json:"capture-output,omitempty"`
	PID     int      `json:"pid,omitempty"`
}

type agentResult struct {
	PID              int
	Exited           bool
	ExitCode, Signal int
	Output           []byte `json:"out-data"`
	Errors           []byte `json:"err-data"`
}

func (m *machine) call(command string, arguments agentArguments) agentResult {
	m.t.Helper()
	request := struct {
		Execute   string         `json:"execute"`
		Arguments agentArguments `json:"arguments"`
	}{command, arguments}
	var reply struct {
		Return agentResult
		Error  struct{ Desc string }
	}
	err := json.NewEncoder(m.agent).Encode(request)
	if err == nil {
		err = m.replies.Decode(&reply)
	}
	if err != nil || reply.Error.Desc != "" {
		m.t.Fatalf("%s: %v %s\n%s", command, err, reply.Error.Desc, m.console)
	}
	return reply.Return
}

// try runs a script as root in the clone, up to the first command that fails, and returns its standard output.
func (m *machine) try(script string) (string, error) {
	m.t.Helper()
	succeeds(m.t, m.agent.SetDeadline(time.Now().Add(patience)))
	started := m.call("guest-exec", agentArguments{Path: "/bin/bash", Capture: true,
		Args: []string{"-ec", "set -o pipefail; export HOME=/root PATH=/usr/local/bin:/usr/bin:/usr/sbin; cd /clone\n" + script}})
	for ; ; time.Sleep(200 * time.Millisecond) {
		result := m.call("guest-exec-status", agentArguments{PID: started.PID})
		switch {
		case result.ExitCode != 0 || result.Signal != 0:
			return "", fmt.Errorf("%s\nexit code %d, signal %d:\n%s%s", script, result.ExitCode, result.Signal, result.Output, result.Errors)
		case result.Exited:
			return strings.TrimSpace(string(result.Output)), nil
		}
	}
}

// run is try for a script that must succeed.
func (m *machine) run(script string) string {
	m.t.Helper()
	output, err := m.try(script)
	succeeds(m.t, err)
	m.t.Logf("%s\n%.1000s", strings.TrimSpace(script), output)
	return output
}

// await repeats a script until it succeeds.
func (m *machine) await(script string) (output string) {
	m.t.Helper()
	until(m.t, func() (err error) {
		output, err = m.try(script)
		return err
	})
	return output
}

// until is testcluster.Eventually at the pace of a guest.
func until(t *testing.T, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("waiting for %v", err)
		}
		time.Sleep(time.Second)
	}
}

// awaitBoot also arranges to log the output of diagnosis if the test fails.
func (m *machine) awaitBoot(diagnosis string) {
	m.t.Helper()
	m.await("systemctl start multi-user.target")
	m.t.Cleanup(func() {
		if m.t.Failed() {
			m.t.Log(m.try(diagnosis))
		}
	})
}
