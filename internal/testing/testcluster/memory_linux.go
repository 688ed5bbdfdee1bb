package testcluster

import (
	"os/exec"

	"golang.org/x/sys/unix"
)

// IncrdWithoutRaceDetector returns a binary that CapMemory can limit. The race detector multiplies a process's memory.
func IncrdWithoutRaceDetector(t T) string {
	t.Helper()
	return buildOnce(t, "incrd-without-race-detector", func(binary string) {
		if out, err := exec.Command("go", "build", "-o", binary, module+"cmd/incrd").CombinedOutput(); err != nil {
			t.Fatalf("building incrd: %v\n%s", err, out)
		}
	})
}

// CapMemory limits the process's heap and stacks, but not its mapped files. A Go program that needs more crashes.
func (p *Process) CapMemory(bytes uint64) {
	p.t.Helper()
	if err := unix.Prlimit(p.Pid(), unix.RLIMIT_DATA, &unix.Rlimit{Cur: bytes, Max: bytes}, nil); err != nil {
		p.t.Fatalf("capping the memory of %s: %v", p.cmd.Path, err)
	}
}
