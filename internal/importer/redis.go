package importer

import (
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

// readRedis returns the plan for the integer keys of a live Redis. It only reads.
func readRedis(ctx context.Context, opts Options, out *report) (*plan, error) {
	config, err := parseRedisURL(opts.Source)
	if err != nil {
		return nil, err
	}
	s := redisSource{client: redis.NewClient(config), plan: newPlan(opts.Margin), skipped: make(map[string]bool)}
	s.client.AddHook(turnaway.Hook{})
	defer func() { _ = s.client.Close() }()

	match := opts.Match
	if match == "" {
		match = "*"
	}
	if err := s.scan(ctx, match, out); err != nil {
		return nil, fmt.Errorf("Redis at %s: %w", config.Addr, err) //nolint:staticcheck // A name.
	}
	if len(s.plan.counters) == 0 {
		out.warn(s.plan.warnings...)
		return nil, fmt.Errorf("no key that matches %q in database %d of %s holds an integer; check --match and the URL's /database",
			match, config.DB, config.Addr)
	}
	return s.plan, nil
}

// parseRedisURL drops the parser's errors, because they quote the URL.
func parseRedisURL(source string) (*redis.Options, error) {
	bad := errors.New("the source is not a URL of the form redis://[user:password@]host[:port][/database], or rediss://; " +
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
	config.ContextTimeoutEnabled = true
	return config, nil
}

type redisSource struct {
	client  *redis.Client
	plan    *plan
	skipped map[string]bool // SCAN may return a key twice
}

func (s *redisSource) scan(ctx context.Context, match string, out *report) error {
	// INFO only yields warnings, so an account that may not run it can go on.
	info, err := s.client.Info(ctx).Result()
	if _, refused := errors.AsType[redis.Error](err); err != nil && !refused {
		return s.failure(err)
	}
	s.warnOfUnseenKeys(info)

	for cursor := uint64(0); ; {
		keys, next, err := s.client.Scan(ctx, cursor, match, batchSize).Result()
		if err != nil {
			return s.failure(err)
		}
		if err := s.fetch(ctx, keys); err != nil {
			return err
		}
		cursor = next
		if cursor == 0 {
			return nil
		}
		out.progressf("scanning: %d counters so far", len(s.plan.counters))
	}
}

// failure hides the password, which a server without HELLO or AUTH echoes.
func (s *redisSource) failure(err error) error {
	remedy := "check the URL, and that its user may run SCAN, GETRANGE and PTTL"
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		remedy = "check the host name, or set SSL_CERT_FILE to the certificate of its CA"
	}
	return fmt.Errorf("%w; %s", redact(err, s.client.Options().Password), remedy)
}

var keyspaceLine = regexp.MustCompile(`(?m)^db(\d+):keys=(\d+)`)

// warnOfUnseenKeys names the places where this scan misses or lags behind keys.
func (s *redisSource) warnOfUnseenKeys(info string) {
	if strings.Contains(info, "cluster_enabled:1") {
		s.plan.warnf("this is one node of a Redis Cluster, and has only its own keys; import from every master")
	}
	if strings.Contains(info, "role:slave") {
		s.plan.warnf("this is a replica, whose counters may lag; make the last import from the master")
	}
	for _, m := range keyspaceLine.FindAllStringSubmatch(info, -1) {
		if m[1] != strconv.Itoa(s.client.Options().DB) {
			s.plan.warnf("database %s has keys too (%s), which are not read; end the URL with /%[1]s to import them", m[1], m[2])
		}
	}
}

func (s *redisSource) fetch(ctx context.Context, keys []string) error {
	pipe := s.client.Pipeline()
	values := make([]*redis.StringCmd, len(keys))
	ttls := make([]*redis.IntCmd, len(keys))
	for i, key := range keys {
		values[i] = pipe.GetRange(ctx, key, 0, longestInteger)
		ttls[i] = redis.NewIntCmd(ctx, "PTTL", key)
		_ = pipe.Process(ctx, ttls[i])
	}
	asked := time.Now()
	if _, err := pipe.Exec(ctx); err != nil && !isWrongType(err) {
		return s.failure(err)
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
			return s.failure(ttlErr)
		case ttlMS == -2: // Gone since the scan.
			continue
		case isWrongType(err):
			err = s.skip(key, "it is a hash, list, set or other type, not a string")
		case err != nil:
			return s.failure(err)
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
		s.plan.skipped++
		s.plan.warnf("skipped %.200q: %s", key, reason)
	}
	return s.plan.checkSize()
}

func isWrongType(err error) bool { return redis.HasErrorPrefix(err, "WRONGTYPE") }
