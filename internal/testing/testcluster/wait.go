package testcluster

import (
	"fmt"
	"math/rand/v2"
	"net"
	"time"
)

// Patience bounds every wait for a condition. It is only ever reached in a failure.
const Patience = 60 * time.Second

// Eventually polls until check returns nil.
func Eventually(t T, what string, check func() error) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("waiting for %s: %v", what, err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

// FreeAddr reserves a loopback TCP address until the test ends. The port lies
// below those that the system gives to outgoing connections, and a UDP socket on
// the same number keeps other test processes from choosing it.
func FreeAddr(t T) string {
	t.Helper()
	for range 1000 {
		if addr := fmt.Sprintf("127.0.0.1:%d", 10000+rand.IntN(16000)); Reserve(t, addr) {
			return addr
		}
	}
	t.Fatalf("no free port on loopback")
	return ""
}

// Reserve claims a given address as FreeAddr does, and reports whether it was free.
func Reserve(t T, addr string) bool {
	claim, err := net.ListenPacket("udp", addr)
	if err != nil {
		return false
	}
	t.Cleanup(func() { _ = claim.Close() })
	trial, err := net.Listen("tcp", addr)
	return err == nil && trial.Close() == nil
}
