package client_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"os"
	"slices"
	"sync"
	"testing"

	"github.com/incrd/incrd/client"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

// addrs is a node for the examples, and for the tests that only need keys of their own.
var addrs []string

var shared *testcluster.Node

func TestMain(m *testing.M) {
	defer testcluster.RemoveBuilds()
	whole := new(wholeRun)
	defer whole.cleanUp()
	shared = testcluster.Alone(whole, steady)
	addrs = []string{shared.Addr}
	makePool(whole, shared, "events")
	m.Run()
}

// makePool waits until a generator with Twitter's layout can lease workers.
func makePool(t testcluster.T, node *testcluster.Node, name string) {
	admin := node.Client()
	testcluster.Eventually(t, "a pool", func() error {
		return admin.Do(context.Background(), "SNOWFLAKE.CREATE", name, "LAYOUT", "twitter", "POOL", 0, 999).Err()
	})
}

// steady keeps a busy machine from causing elections, which skip numbers.
var steady = testcluster.Options{Flags: []string{"--election-timeout", "500ms"}}

// wholeRun owns what outlives a single test.
type wholeRun struct{ cleanups []func() }

func (*wholeRun) Helper()                           {}
func (*wholeRun) Failed() bool                      { return false }
func (*wholeRun) Logf(format string, args ...any)   { log.Printf(format, args...) }
func (*wholeRun) Errorf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
func (*wholeRun) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }
func (w *wholeRun) Cleanup(f func())                { w.cleanups = append(w.cleanups, f) }

func (w *wholeRun) TempDir() string {
	dir, err := os.MkdirTemp("", "incrd-client-")
	if err != nil {
		w.Fatalf("%v", err)
	}
	w.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func (w *wholeRun) cleanUp() {
	for _, f := range slices.Backward(w.cleanups) {
		f()
	}
}

func connect(t testing.TB, opts client.Options) *client.Client {
	t.Helper()
	c, err := client.New(opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

// keyOf names a key of the shared node that no other test, or run of this one, uses.
func keyOf(t *testing.T) string {
	key, _ := keys.LoadOrStore(t, rand.Text())
	return key.(string)
}

var keys sync.Map

func next(t testing.TB, counter *client.Counter) int64 {
	t.Helper()
	id, err := counter.Next(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return id
}

func send(t *testing.T, node *testcluster.Node, args ...any) {
	t.Helper()
	if err := node.Client().Do(t.Context(), args...).Err(); err != nil {
		t.Fatal(err)
	}
}

// A ledger fails the test when it is given an ID for the second time.
type ledger struct{ seen sync.Map }

func (l *ledger) record(t *testing.T, id int64) {
	if _, repeated := l.seen.LoadOrStore(id, true); repeated {
		t.Errorf("the ID %d was issued twice", id)
	}
}
