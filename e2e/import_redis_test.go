package e2e

import (
	"fmt"
	"net"
	"os/exec"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// importSource starts a redis-server, and returns a client and its URL.
func importSource(t *testing.T) (*redis.Client, string) {
	t.Helper()
	addr, _ := testcluster.Redis(t, testcluster.Tool(t, "redis-server"), "--requirepass", "s3cret")
	client := redis.NewClient(&redis.Options{Addr: addr, Password: "s3cret"})
	t.Cleanup(func() { _ = client.Close() })
	return client, "redis://:s3cret@" + addr
}

func TestImportFromRedis(t *testing.T) {
	t.Parallel()
	source, url := importSource(t)
	pipe := source.Pipeline()
	for i := range 5000 { // several pages of SCAN
		pipe.Set(t.Context(), fmt.Sprintf("id:%d", i), i, 0)
	}
	pipe.MSet(t.Context(), "other", 7, "id:large", 9007199254740993, "id:\xff\x00", 3, "id:negative", -5,
		"id:text", "s3cret", "id:padded", "007", "id:empty", "", "id:digits", strings.Repeat("1", 30), "id:"+strings.Repeat("k", 1024), 1)
	pipe.HSet(t.Context(), "id:hash", "field", 1)
	pipe.HSet(t.Context(), "id:profile", "7", "s3cret")
	pipe.ZIncrBy(t.Context(), "id:scores", 1, "member")
	pipe.RPush(t.Context(), "id:list", 1)
	pipe.Copy(t.Context(), "other", "other", 3, false)
	pipe.Copy(t.Context(), "id:text", "id:text", 4, false)
	if _, err := pipe.Exec(t.Context()); err != nil {
		t.Fatal(err)
	}

	node := testcluster.Alone(t, testcluster.Options{})
	client := node.Client()
	args := []string{url, "--match", "id:*"}
	refusedImport(t, node, args, "--ignore id:padded", "--ignore id:digits", "--ignore id:hash", "--ignore id:scores", "longer than 1 KiB", "the 5 things")
	for _, pattern := range []string{"id:padded", "id:digits", "id:hash", "id:scores", "id:kk*"} {
		args = append(args, "--ignore", pattern)
	}
	refusedImport(t, node, append([]string{url}, args[3:]...), `"@db3"`, "ends with /3")
	mentions(t, mustImport(t, node, append([]string{url, url + "/3", "--dry-run"}, args[3:]...)...), "5004 created")
	mentions(t, mustImport(t, node, args...), "5003 created", "skipped: 4 keys", "--ignore: 5 keys")
	mentions(t, mustImport(t, node, args...), "0 created, 0 raised, 5003 already")
	expect(t, client, "DBSIZE", "5003")
	expect(t, client, "INCR id:4999", "5000")
	expect(t, client, "INCR id:large", "9007199254740994")
	expect(t, client, "INCR id:\xff\x00", "4")

	mustImport(t, node, url+"/3", "--margin", "10", "--ignore", "@db0")
	expect(t, client, "INCR other", "18")
}

func TestImportGivesAnExpiryOnlyToNewKeys(t *testing.T) {
	t.Parallel()
	const year2100MS = 4102444800000
	source, url := importSource(t)
	for _, key := range []string{"new", "old", "protected"} {
		expect(t, source, fmt.Sprintf("SET %s 50 PXAT %d", key, year2100MS), "OK")
	}
	expect(t, source, "SET lasting 50", "OK")
	node := testcluster.Alone(t, testcluster.Options{})
	client := node.Client()
	expect(t, client, "INCR old", "1")
	expect(t, client, "SEQ.RULE SET protected PROTECT yes", "OK")

	mustImport(t, node, url)
	expect(t, client, "MGET new old lasting protected", "[50 50 50 50]")
	for _, key := range []string{"old", "lasting", "protected"} {
		expect(t, client, "PTTL "+key, "-1")
	}
	// The import rounds up by however long its requests took.
	expiry := number(t, client, "PEXPIRETIME new")
	if late := expiry - year2100MS; late < 0 || late > 2*testcluster.Patience.Milliseconds() {
		t.Fatalf("the key expires %d ms after its source", late)
	}
	mustImport(t, node, url)
	expect(t, client, "PEXPIRETIME new", fmt.Sprint(expiry))
}

func TestImportExplainsABadRedisSource(t *testing.T) {
	t.Parallel()
	source, url := importSource(t)
	expect(t, source, "MSET small 1 large 9223372036854775807", "OK")
	node := testcluster.Alone(t, testcluster.Options{})

	mentions(t, failedImport(t, node, url, "--match", "absent:*"), "no key that matches", "--match")
	mentions(t, failedImport(t, node, url, "--margin", "1"), `"large"`, "--margin")
	mentions(t, failedImport(t, node, strings.Replace(url, "s3cret", "not-s3cret", 1)), "WRONGPASS")
	mentions(t, failedImport(t, node, "redis://:s3cret@"+testcluster.FreeAddr(t)), "refused")
	// Keys that cannot be read must not pass for keys that are not counters.
	expect(t, source, "ACL SETUSER default -getrange", "OK")
	mentions(t, failedImport(t, node, url), "NOPERM", "GETRANGE")
	expect(t, node.Client(), "DBSIZE", "0")
}

func TestImportFromRedisOverTLS(t *testing.T) {
	t.Parallel()
	authority, secure := testcluster.NewAuthority(t), testcluster.FreeAddr(t)
	cert := authority.Issue()
	_, port, _ := net.SplitHostPort(secure)
	plain, _ := testcluster.Redis(t, testcluster.Tool(t, "redis-server"),
		"--tls-port", port, "--tls-cert-file", cert.CertFile, "--tls-key-file", cert.KeyFile, "--tls-auth-clients", "no")
	source := redis.NewClient(&redis.Options{Addr: plain})
	t.Cleanup(func() { _ = source.Close() })
	expect(t, source, "SET id 41", "OK")
	node := testcluster.Alone(t, testcluster.Options{})

	mentions(t, failedImport(t, node, "rediss://"+secure), "SSL_CERT_FILE")
	cmd := exec.Command(testcluster.Incrd(t), importArgs(node, "rediss://"+secure)...)
	cmd.Env = testcluster.Env("SSL_CERT_FILE=" + authority.File)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	expect(t, node.Client(), "INCR id", "42")
}

func TestImportFromRedisWithOnlyAPasswordInTheURL(t *testing.T) {
	t.Parallel()
	source, url := importSource(t)
	expect(t, source, "SET id 41", "OK")
	node := testcluster.Alone(t, testcluster.Options{})
	mentions(t, failedImport(t, node, strings.Replace(url, ":s3cret", "not-s3cret", 1)), "WRONGPASS")
	mustImport(t, node, strings.Replace(url, ":s3cret", "s3cret", 1))
	expect(t, node.Client(), "INCR id", "42")
}

// Spring's RedisTemplate writes a key as a serialized Java string, unless it is told otherwise.
func TestImportMatchesJavaSerializedKeys(t *testing.T) {
	t.Parallel()
	const order, other = "\xac\xed\x00\x05t\x00\x08order:id", "\xac\xed\x00\x05t\x00\x08other:id"
	source, url := importSource(t)
	expect(t, source, "MSET order:plain 7 "+order+" 41 "+other+" 5", "OK")
	node := testcluster.Alone(t, testcluster.Options{})
	mentions(t, mustImport(t, node, url, "--match", "order:*"), "2 created", "serialized by Java", `"order:id"`)
	expect(t, node.Client(), "INCR "+order, "42")
}

func TestImportKnowsAReplicaWithoutINFO(t *testing.T) {
	t.Parallel()
	source, _ := importSource(t)
	expect(t, source, "SET id 41", "OK")
	expect(t, source, "ACL SETUSER reader on >s3cret ~* +scan +getrange +pttl", "OK")
	url := "redis://reader:s3cret@" + source.Options().Addr
	node := testcluster.Alone(t, testcluster.Options{})
	refusedImport(t, node, []string{url}, "--ignore @databases")
	mustImport(t, node, url, "--ignore", "@databases")
	expect(t, source, "REPLICAOF "+strings.Replace(testcluster.FreeAddr(t), ":", " ", 1), "OK")
	refusedImport(t, node, []string{url, "--ignore", "@databases"}, "--ignore @replica")
}

func TestImportCheckComparesLifetimes(t *testing.T) {
	t.Parallel()
	source, url := importSource(t)
	expect(t, source, "SET id 41 EX 10000", "OK")
	node := testcluster.Alone(t, testcluster.Options{})
	mustImport(t, node, url)
	mentions(t, mustImport(t, node, url, "--check"), "check passed")

	expect(t, source, "EXPIRE id 20000", "1")
	mentions(t, failedImport(t, node, url), `warning: "id" expires while`)
	mentions(t, failedImport(t, node, url, "--check"), `"id" expires while`)
	expect(t, node.Client(), "PERSIST id", "1")
	mustImport(t, node, url, "--check")
}
