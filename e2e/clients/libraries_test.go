//go:build clients

package clients

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// A runtime turns code into a command, with any files in dir, or skips the test if it is not installed.
type runtime func(t *testing.T, dir, code string) *exec.Cmd

// A library is one build of a client that has a section in the docs.
type library struct {
	section, build string
	runtime        runtime
	// loop follows a connection example. It takes IDs for a few minutes, and
	// prints a line for each: "id 7", or "error" and why.
	loop string
}

func (l library) name() string { return strings.TrimSuffix(l.section+"@"+l.build, "@") }

func goLoop(incr string) string {
	return `for range 20000 {
		if id, err := ` + incr + `; err != nil { fmt.Println("error", err) } else { fmt.Println("id", id) }
		time.Sleep(10 * time.Millisecond)
	}`
}

const (
	jsLoop = `for (let i = 0; i < 20000; i++) {
  await client.incr("order:id").then((id) => console.log("id " + id), (error) => console.log("error", error.message));
  await new Promise((wake) => setTimeout(wake, 10));
}
process.exit();`
	pythonLoop = `import redis, time
for _ in range(20000):
    try:
        print("id", client.incr("order:id"), flush=True)
    except redis.RedisError as error:
        print("error", error, flush=True)
    time.sleep(0.01)`
	rubyLoop = `$stdout.sync = true
20000.times do
  puts "id #{client.incr("order:id")}"
rescue Redis::BaseError => error
  puts "error #{error}"
ensure
  sleep 0.01
end`
	phpLoop = `for ($i = 0; $i < 20000; $i++, usleep(10000)) {
    try {
        $client ??= connect();
        echo "id " . $client->incr("order:id") . "\n";
    } catch (RedisException $error) {
        echo "error " . $error->getMessage() . "\n";
        $client = null;
    }
}`
)

var libraries = []library{
	{"go-redis", "", goWith("github.com/redis/go-redis/v9"), goLoop(`client.Incr(ctx, "order:id").Result()`)},
	{"rueidis", "", goWith("github.com/redis/rueidis"), goLoop(`client.Do(ctx, client.B().Incr().Key("order:id").Build()).AsInt64()`)},
	{"redigo", "", goWith("github.com/gomodule/redigo/redis"), goLoop(
		`func() (int64, error) { conn := pool.Get(); defer conn.Close(); return redis.Int64(conn.Do("INCR", "order:id")) }()`)},
	{"ioredis", "previous", nodeWith("node-previous", "ioredis"), jsLoop},
	{"ioredis", "latest", nodeWith("node-latest", "ioredis"), jsLoop},
	{"node-redis", "previous", nodeWith("node-previous", "redis"), jsLoop},
	{"node-redis", "latest", nodeWith("node-latest", "redis"), jsLoop},
	{"redis-py", "system", interpreter("/usr/bin/python3", "-c", "import redis"), pythonLoop},
	{"redis-py", "latest", interpreter(installed("python/bin/python"), "-c", "import redis"), pythonLoop},
	{"Ruby redis", "", interpreter("ruby", "-e", `require "redis"`), rubyLoop},
	{"phpredis", "", interpreter("php", "-r", "new Redis();"), phpLoop},
}

// needs is testcluster.Tool for a library, which probe tries to load.
func needs(t *testing.T, probe *exec.Cmd) {
	t.Helper()
	if out, err := probe.CombinedOutput(); err != nil && os.Getenv("INCRD_REQUIRE_TOOLS") != "" {
		t.Fatalf("a required library is missing: %s: %v\n%s", probe, err, out)
	} else if err != nil {
		t.Skipf("a library is not installed: %s", probe)
	}
}

func interpreter(program, flag, probe string) runtime {
	return func(t *testing.T, _, code string) *exec.Cmd {
		path := testcluster.Tool(t, program)
		needs(t, exec.Command(path, flag, probe))
		return exec.Command(path, flag, code)
	}
}

func nodeWith(folder, module string) runtime {
	return func(t *testing.T, _, code string) *exec.Cmd {
		node := testcluster.Tool(t, "node")
		probe, cmd := exec.Command(node, "-e", "require.resolve(process.argv[1])", module), exec.Command(node, "--input-type=module", "-e", code)
		probe.Dir, cmd.Dir = installed(folder), installed(folder)
		needs(t, probe)
		return cmd
	}
}

const goProgram = `package main

import ("context"; "fmt"; "net"; "os"; "time"; %q)

var ctx, _ = context.Background(), net.JoinHostPort

func main() {
	if err := run(); err != nil {
		panic(err)
	}
}

func run() error {
%s
	return nil
}
`

func goWith(pkg string) runtime {
	return func(t *testing.T, dir, code string) *exec.Cmd {
		return goIn(".")(t, dir, fmt.Sprintf(goProgram, pkg, code))
	}
}

// goIn builds a whole program with the dependencies of the module that a folder belongs to.
func goIn(folder string) runtime {
	return func(t *testing.T, dir, code string) *exec.Cmd {
		binary := filepath.Join(dir, "example")
		if err := os.WriteFile(binary+".go", []byte(code), 0o600); err != nil {
			t.Fatal(err)
		}
		// Without optimisation, a program that uses go-redis builds in half the time.
		if out, err := exec.Command("go", "build", "-C", folder, "-gcflags=-N -l", "-ldflags=-s", "-o", binary, binary+".go").CombinedOutput(); err != nil {
			t.Fatalf("building the example: %v\n%s", err, out)
		}
		return exec.Command(binary)
	}
}

// shellWith runs bash with one build of a Redis program.
func shellWith(prefix, program string) runtime {
	return func(t *testing.T, _, code string) *exec.Cmd {
		path := testcluster.Tool(t, prefix+program)
		return exec.Command(testcluster.Tool(t, "bash"), "-ec", fmt.Sprintf("hash -p %q %s\n%s", path, program, code))
	}
}

// start runs an example with a password, or with none in its environment.
func start(t *testing.T, cmd *exec.Cmd, password string) (*testcluster.Process, *testcluster.Log) {
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool {
		return strings.HasPrefix(v, "INCRD_") || strings.HasPrefix(v, "REDIS")
	})
	if password != "" {
		cmd.Env = append(cmd.Env, "INCRD_PASSWORD="+password)
	}
	log := new(testcluster.Log)
	return testcluster.Spawn(t, cmd, log), log
}

// output runs an example to its end.
func output(t *testing.T, cmd *exec.Cmd, password string) string {
	t.Helper()
	process, log := start(t, cmd, password)
	if code := process.Wait(); code != 0 {
		t.Fatalf("the example ended with %d:\n%s", code, log)
	}
	return log.String()
}
