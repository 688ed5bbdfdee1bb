package e2e

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// reserveDevPorts returns a --port for which all twelve of incrd dev's ports are free.
func reserveDevPorts(t *testing.T) int {
	t.Helper()
	for range 100 {
		port, free := 10000+rand.IntN(2700), true
		for _, offset := range []int{0, 1000, 2000, 20000} {
			for node := range 3 {
				free = free && testcluster.Reserve(t, fmt.Sprintf("127.0.0.1:%d", port+offset+node))
			}
		}
		if free {
			return port
		}
	}
	t.Fatal("no free ports on loopback")
	return 0
}

func TestDevKeepsItsData(t *testing.T) {
	t.Parallel()
	port := reserveDevPorts(t)
	args := []string{"dev", "--data", t.TempDir(), "--port", strconv.Itoa(port), "--election-timeout", "1s"}
	next := 1
	for _, wholeGroup := range []bool{true, false} {
		log, cmd := new(testcluster.Log), exec.Command(testcluster.Incrd(t), args...)
		cmd.Env = []string{"GORACE=atexit_sleep_ms=0", "INCRD_PASSWORD=meant for a real node"}
		cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
		dev := testcluster.Spawn(t, cmd, log)
		t.Cleanup(func() {
			if dev.Running() {
				_ = syscall.Kill(-dev.Pid(), syscall.SIGKILL) // its nodes too
			}
		})
		testcluster.Eventually(t, "incrd dev", func() error {
			if !dev.Running() {
				t.Fatalf("it ended:\n%s", log)
			} else if !strings.Contains(log.String(), "incrd dev is ready") {
				return errors.New(log.String())
			}
			return nil
		})
		succeeds(t, syscall.Kill(-dev.Pid(), syscall.SIGHUP))
		for node := range 3 {
			client := redis.NewClient(&redis.Options{Addr: fmt.Sprintf("127.0.0.1:%d", port+node), ReadTimeout: testcluster.Patience})
			expect(t, client, "INCR orders", strconv.Itoa(next))
			succeeds(t, client.Close())
			next++
		}
		failsInOneLine(t, args, "already in use", "--port")
		if wholeGroup { // as Ctrl-C does
			succeeds(t, syscall.Kill(-dev.Pid(), syscall.SIGINT))
		} else {
			dev.Signal(syscall.SIGTERM)
		}
		if code := dev.Wait(); code != 0 || strings.Count(log.String(), "msg=stopped") != 3 || strings.Contains(log.String(), "DATA RACE") {
			t.Fatalf("want three clean stops, got exit code %d and:\n%s", code, log)
		}
	}
}
