package torture

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
)

// A scope stands in for a test, so that a program can use package testcluster.
// It belongs to the goroutine that within gives it.
type scope struct {
	err      error
	cleanups []func()
}

// within runs a function and then its cleanups, and returns its failures.
func within(run func(*scope)) error {
	s := new(scope)
	var running sync.WaitGroup
	running.Go(func() {
		defer func() {
			for _, cleanup := range slices.Backward(s.cleanups) {
				cleanup()
			}
		}()
		run(s)
	})
	running.Wait()
	return s.err
}

func (s *scope) Helper() {}

// Logf drops the ends of the nodes' logs, since a failure saves all of them.
func (s *scope) Logf(string, ...any) {}

func (s *scope) Errorf(format string, args ...any) {
	s.err = errors.Join(s.err, fmt.Errorf(format, args...))
}

func (s *scope) Fatalf(format string, args ...any) {
	s.Errorf(format, args...)
	runtime.Goexit()
}

func (s *scope) Failed() bool { return s.err != nil }

func (s *scope) Cleanup(cleanup func()) { s.cleanups = append(s.cleanups, cleanup) }

func (s *scope) TempDir() string {
	dir, err := os.MkdirTemp("", "incrd-torture-")
	s.must(err)
	s.Cleanup(func() { _ = os.RemoveAll(dir) }) // it is in the temporary folder
	return dir
}

func (s *scope) must(err error) {
	if err != nil {
		s.Fatalf("%w", err)
	}
}
