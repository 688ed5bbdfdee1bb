package testcluster

import (
	"context"
	"net"
	"os"
	"os/exec"
	"testing"

	"github.com/redis/go-redis/v9"
)

// Tool finds a program that a test needs beyond Go. Without it the test is
// skipped, or fails if INCRD_REQUIRE_TOOLS is set, as it is in CI.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		skipUnlessRequired(t, name+" is not installed")
	}
	return path
}

// FullOnly leaves a test out of make test, which passes -short. make test-full and a plain go test run it.
func FullOnly(t testing.TB, because string) {
	t.Helper()
	if testing.Short() {
		t.Skipf("left to make test-full, since it %s", because)
	}
}

func skipUnlessRequired(t testing.TB, why string) {
	t.Helper()
	if os.Getenv("INCRD_REQUIRE_TOOLS") != "" {
		t.Fatalf("INCRD_REQUIRE_TOOLS is set, but %s", why)
	}
	t.Skip(why)
}

// Redis starts a redis-server or a compatible binary, without persistence
// unless flags say otherwise, and returns its address.
func Redis(t T, binary string, flags ...string) (string, *Process) {
	t.Helper()
	addr := FreeAddr(t)
	host, port, _ := net.SplitHostPort(addr)
	args := append([]string{"--bind", host, "--port", port, "--save", "", "--appendonly", "no", "--dir", t.TempDir()}, flags...)
	process := Spawn(t, exec.Command(binary, args...), new(Log))
	Eventually(t, binary, func() error {
		client := redis.NewClient(&redis.Options{Addr: addr, MaxRetries: -1, DialerRetries: 1})
		defer func() { _ = client.Close() }()
		if err := client.Ping(context.Background()).Err(); !redis.HasErrorPrefix(err, "NOAUTH") {
			return err
		}
		return nil
	})
	return addr, process
}
