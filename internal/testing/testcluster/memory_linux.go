package testcluster

import "golang.org/x/sys/unix"

// CapMemory limits the process's heap and stacks, but not its mapped files. A Go program that needs more crashes.
func (p *Process) CapMemory(bytes uint64) {
	p.t.Helper()
	if err := unix.Prlimit(p.Pid(), unix.RLIMIT_DATA, &unix.Rlimit{Cur: bytes, Max: bytes}, nil); err != nil {
		p.t.Fatalf("capping the memory of %s: %v", p.cmd.Path, err)
	}
}
