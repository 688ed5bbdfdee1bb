// Package e2e tests incrd as its users meet it: real processes, sockets and files.
package e2e

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// calmElections keeps a busy machine from changing the leader.
var calmElections = []string{"--election-timeout", "500ms"}

func TestMain(m *testing.M) {
	defer testcluster.RemoveBuilds()
	m.Run()
}

func words(command string) (args []any) {
	for word := range strings.FieldsSeq(command) {
		args = append(args, word)
	}
	return args
}

// do sends words separated by spaces, and returns the reply as text: "(nil)"
// for a null, and the error's own text for an error.
func do(t *testing.T, client *redis.Client, command string) string {
	t.Helper()
	reply, err := client.Do(t.Context(), words(command)...).Result()
	switch {
	case errors.Is(err, redis.Nil):
		return "(nil)"
	case err != nil:
		return err.Error()
	default:
		return fmt.Sprint(reply)
	}
}

// expect requires a command's reply, as do writes it.
func expect(t *testing.T, client *redis.Client, command, want string) {
	t.Helper()
	if got := do(t, client, command); got != want {
		t.Fatalf("%s: got %q, want %q", command, got, want)
	}
}

// configure runs commands that answer OK.
func configure(t *testing.T, client *redis.Client, commands ...string) {
	t.Helper()
	for _, command := range commands {
		expect(t, client, command, "OK")
	}
}

// number requires a reply that is an integer, or a string of one.
func number(t *testing.T, client *redis.Client, command string) int64 {
	t.Helper()
	reply := do(t, client, command)
	n, err := strconv.ParseInt(reply, 10, 64)
	if err != nil {
		t.Fatalf("%s: got %q, want a number", command, reply)
	}
	return n
}

// mentions requires text to contain each of the parts.
func mentions(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from:\n%s", part, text)
		}
	}
}
