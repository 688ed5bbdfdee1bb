package testcluster

import (
	"bytes"
	"context"
	"errors"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

// maxLogBytes bounds what is kept of a process's output; the oldest half goes first.
const maxLogBytes = 4 << 20

// A Log collects output while others read it.
type Log struct {
	mu   sync.Mutex
	text []byte
}

func (l *Log) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.text) > maxLogBytes {
		l.text = bytes.Clone(l.text[maxLogBytes/2:])
	}
	l.text = append(l.text, p...)
	return len(p), nil
}

func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return string(l.text)
}

// A Process is a program that is killed when the test ends.
type Process struct {
	t     T
	cmd   *exec.Cmd
	ended chan struct{}
}

// Spawn starts a command, with its output going to log. An environment of the command's own is completed by Env.
func Spawn(t T, cmd *exec.Cmd, log *Log) *Process {
	t.Helper()
	if cmd.Env != nil {
		cmd.Env = Env(cmd.Env...)
	}
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = log, log, time.Second
	if err := cmd.Start(); err != nil {
		t.Fatalf("starting %s: %v", cmd.Path, err)
	}
	p := &Process{t, cmd, make(chan struct{})}
	go func() { _ = cmd.Wait(); close(p.ended) }()
	t.Cleanup(p.Kill)
	return p
}

// Pid is the process's ID.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Signal does nothing if the process has ended.
func (p *Process) Signal(signal syscall.Signal) { _ = p.cmd.Process.Signal(signal) }

// Running reports whether the process has yet to end.
func (p *Process) Running() bool {
	select {
	case <-p.ended:
		return false
	default:
		return true
	}
}

// Wait returns the exit code once the process has ended.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.ended:
	case <-time.After(Patience):
		p.Signal(syscall.SIGQUIT)
		<-p.ended
		p.t.Fatalf("%s did not end", p.cmd.Path)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Kill is kill -9.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	<-p.ended
}

// Stop sends SIGTERM, and requires a clean exit.
func (p *Process) Stop() {
	p.t.Helper()
	if p.Signal(syscall.SIGTERM); p.Wait() != 0 {
		p.t.Fatalf("%s ended with %v after SIGTERM", p.cmd.Path, p.cmd.ProcessState)
	}
}

// command prepares a program without the settings of the surrounding shell.
func command(ctx context.Context, binary string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Env = Env(shellSettings()...)
	return cmd
}

// Command prepares incrd for a test that sets its streams or variables. It is killed if it takes too long.
func Command(t T, args ...string) *exec.Cmd {
	t.Helper()
	binary := Incrd(t)
	ctx, cancel := context.WithTimeout(context.Background(), 2*Patience)
	t.Cleanup(cancel)
	return command(ctx, binary, args...)
}

// CLI runs incrd to its end, and returns its output and whether it succeeded.
func CLI(t T, args ...string) (output string, ok bool) {
	t.Helper()
	return CLIOf(t, Incrd(t), args...)
}

// CLIOf is CLI for another build of incrd.
func CLIOf(t T, binary string, args ...string) (output string, ok bool) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 2*Patience)
	defer cancel()
	out, err := command(ctx, binary, args...).CombinedOutput()
	if err != nil && (ctx.Err() != nil || !errors.As(err, new(*exec.ExitError))) {
		t.Fatalf("incrd %s: %v\n%s", strings.Join(args, " "), err, out)
	}
	return string(out), err == nil
}

// MustCLI runs incrd and requires success.
func MustCLI(t T, args ...string) string {
	t.Helper()
	return MustCLIOf(t, Incrd(t), args...)
}

// MustCLIOf is MustCLI for another build of incrd.
func MustCLIOf(t T, binary string, args ...string) string {
	t.Helper()
	out, ok := CLIOf(t, binary, args...)
	if !ok {
		t.Fatalf("incrd %s failed:\n%s", strings.Join(args, " "), out)
	}
	return out
}
