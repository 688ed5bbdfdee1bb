package importer

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/turnaway"
)

const (
	// longestInteger is the length of -9223372036854775808. Reading one byte more
	// tells a counter from a cached page without fetching the page.
	longestInteger = 20
	// foreverMS is a lifetime of 35,000 years. Sums of longer ones could overflow.
	foreverMS = 1 << 50
)

// readRedis returns the plan for the integer keys of a live Redis, or of all its
// cluster. It only reads.
func readRedis(ctx context.Context, opts Options, out *report) (*plan, error) {
	config, err := parseRedisURL(opts.Source)
	if err != nil {
		return nil, err
	}
	s := redisSource{config: config, plan: newPlan(opts.Margin), match: cmp.Or(opts.Match, "*"), oneNode: opts.OneNode, out: out, skipped: make(map[string]bool)}
	if err := visitRedis(ctx, config, s.read); err != nil {
		return nil, err
	}
	if len(s.plan.counters) == 0 {
		out.warn(s.plan.warnings...)
		return nil, fmt.Errorf("no key that matches %q in database %d of %s holds an integer; check --match and the URL's /database",
			s.match, config.DB, config.Addr)
	}
	s.warnOfJavaKeys()
	return s.plan, nil
}

// visitRedis connects to one node for the length of a call.
func visitRedis(ctx context.Context, config *redis.Options, visit func(context.Context, *redis.Client) error) error {
	client := redis.NewClient(new(*config))
	client.AddHook(turnaway.Hook{})
	defer func() { _ = client.Close() }()
	if err := visit(ctx, client); err != nil {
		return fmt.Errorf("Redis at %s: %w", config.Addr, err) //nolint:staticcheck // A name.
	}
	return nil
}

// parseRedisURL drops the parser's errors, because they quote the URL.
func parseRedisURL(source string) (*redis.Options, error) {
	bad := errors.New("the source is not a URL of the form redis://[user:password@]host[:port][/database], or rediss://, mysql:// or postgres://; " +
		"percent-encode any / ? # or % in the password")
	u, err := url.Parse(source)
	// An @ after the host means that the host is really the start of a password.
	if err != nil || u.Scheme != "redis" && u.Scheme != "rediss" || u.Hostname() == "" ||
		strings.Contains(u.Path+u.RawQuery+u.Fragment, "@") {
		return nil, bad
	}
	config, err := redis.ParseURL(source)
	if err != nil {
		return nil, bad
	}
	if _, hasColon := u.User.Password(); !hasColon {
		config.Username, config.Password = "", config.Username // as redis-cli reads it
	}
	config.ContextTimeoutEnabled = true
	return config, nil
}

type redisSource struct {
	config  *redis.Options
	plan    *plan
	match   string
	oneNode bool
	out     *report
	skipped map[string]bool // SCAN may return a key twice
}

// read starts at the node of the URL.
func (s *redisSource) read(ctx context.Context, node *redis.Client) error {
	// Every account may run HELLO, but Redis before 6.0 has only INFO.
	hello := redis.NewMapStringInterfaceCmd(ctx, "HELLO", 3)
	if err := node.Process(ctx, hello); err != nil && !isReply(err) {
		return redisFailure(node, err)
	}
	info, err := node.Info(ctx).Result()
	if err != nil && !isReply(err) {
		return redisFailure(node, err)
	}
	if hello.Val()["mode"] == "cluster" || strings.Contains(info, "cluster_enabled:1") {
		if !s.oneNode {
			return s.readCluster(ctx, node)
		}
		s.plan.warnf("this is one node of a Redis Cluster, and has only its own keys; import from every master")
	}
	switch {
	case hello.Val()["role"] == "replica" || strings.Contains(info, "role:slave"):
		s.plan.warnf("this is a replica, whose counters may lag; make the last import from the master")
	case hello.Err() != nil && err != nil:
		s.plan.warnf("this server answers neither HELLO nor INFO, so it may be a replica or one node of a cluster; make sure that it is not")
	}
	if err != nil {
		s.plan.warnf("only database %d is read, and without INFO nothing tells whether other databases have keys", node.Options().DB)
	}
	for _, m := range keyspaceLine.FindAllStringSubmatch(info, -1) {
		if m[1] != strconv.Itoa(node.Options().DB) {
			s.plan.warnf("database %s has keys too (%s), which are not read; end the URL with /%[1]s to import them", m[1], m[2])
		}
	}
	return s.scan(ctx, node)
}

var keyspaceLine = regexp.MustCompile(`(?m)^db(\d+):keys=(\d+)`)

// javaString starts a serialized Java string. Its length follows in two bytes, and then its text.
const javaString = "\xac\xed\x00\x05t"

// scan also finds the keys that match in the eyes of a caller which serializes them.
func (s *redisSource) scan(ctx context.Context, node *redis.Client) error {
	err := s.scanFor(ctx, node, s.match)
	if err != nil || strings.HasPrefix(s.match, "*") {
		return err
	}
	return s.scanFor(ctx, node, javaString+"??"+s.match)
}

func (s *redisSource) warnOfJavaKeys() {
	for _, c := range s.plan.counters {
		if rest, ok := strings.CutPrefix(c.key, javaString); ok && len(rest) >= 2 {
			s.plan.warnf("keys such as %q are serialized by Java, as Spring's RedisTemplate does by default; they keep those bytes, "+
				"so callers must keep their serializer, and a pattern for them must start with *", rest[2:])
			return
		}
	}
}

func (s *redisSource) scanFor(ctx context.Context, node *redis.Client, match string) error {
	for cursor := uint64(0); ; {
		keys, next, err := node.Scan(ctx, cursor, match, batchSize).Result()
		if err != nil {
			return redisFailure(node, err)
		}
		if err := s.fetch(ctx, node, keys); err != nil {
			return err
		}
		cursor = next
		if cursor == 0 {
			return nil
		}
		s.out.progressf("scanning: %d counters so far", len(s.plan.counters))
	}
}

// redisFailure hides the password, which a server without HELLO or AUTH echoes.
func redisFailure(node *redis.Client, err error) error {
	if redis.HasErrorPrefix(err, "MOVED") || redis.HasErrorPrefix(err, "ASK") {
		return errResharding
	}
	remedy := "check the URL, and that its user may run SCAN, GETRANGE and PTTL"
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		remedy = "check the host name, or set SSL_CERT_FILE to the certificate of its CA"
	}
	return fmt.Errorf("%w; %s", redact(err, node.Options().Password), remedy)
}

func (s *redisSource) fetch(ctx context.Context, node *redis.Client, keys []string) error {
	pipe := node.Pipeline()
	values := make([]*redis.StringCmd, len(keys))
	ttls := make([]*redis.IntCmd, len(keys))
	for i, key := range keys {
		values[i] = pipe.GetRange(ctx, key, 0, longestInteger)
		ttls[i] = redis.NewIntCmd(ctx, "PTTL", key)
		_ = pipe.Process(ctx, ttls[i])
	}
	asked := time.Now()
	if _, err := pipe.Exec(ctx); err != nil && !isWrongType(err) {
		return redisFailure(node, err)
	}
	// Measured after the replies and rounded up, so that no key expires early.
	elapsedMS := time.Since(s.plan.began).Milliseconds() + 1
	s.plan.slowestRead = max(s.plan.slowestRead, time.Since(asked))

	for i, key := range keys {
		text, err := values[i].Result()
		ttlMS, ttlErr := ttls[i].Result()
		value, _ := strconv.ParseInt(text, 10, 64)
		switch {
		case ttlErr != nil:
			return redisFailure(node, ttlErr)
		case ttlMS == -2: // Gone since the scan.
			continue
		case isWrongType(err):
			err = s.skip(key, "it is a hash, list, set or other type, not a string")
		case err != nil:
			return redisFailure(node, err)
		case strconv.FormatInt(value, 10) != text: // Redis refuses 01 and +1 too.
			err = s.skip(key, "its value is not an integer")
		case len(key) > maxKeyBytes:
			err = s.skip(key, "the key is longer than 1 KiB")
		case ttlMS < 0 || ttlMS > foreverMS:
			err = s.plan.addCounter(counter{key: key, value: value})
		default:
			err = s.plan.addCounter(counter{key: key, value: value, lifetimeMS: elapsedMS + ttlMS})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// skip names the key but not its value, which could be anything private.
func (s *redisSource) skip(key, reason string) error {
	if !s.skipped[key] {
		s.skipped[key] = true
		return s.plan.skip(key, reason)
	}
	return nil
}

func isWrongType(err error) bool { return redis.HasErrorPrefix(err, "WRONGTYPE") }
