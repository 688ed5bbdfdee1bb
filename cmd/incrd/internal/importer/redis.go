package importer

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/cmd/incrd/internal/importer/schema"
	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/internal/turnaway"
)

// databasesDoubt is for a Redis that does not list its databases. A doubt about one of them is @db and its number.
const databasesDoubt = "@databases"

// readRedis adds the integer keys of a live Redis, or of all its cluster. It only reads.
func readRedis(ctx context.Context, source string, opts Options, p *plan, out *report) error {
	config, err := parseRedisURL(source)
	if err != nil {
		return err
	}
	p.match = "" // Redis applies it, with globs of its own.
	s := redisSource{config: config, plan: p, match: cmp.Or(opts.Match, "*"), oneNode: opts.OneNode, sources: opts.Sources, out: out}
	if err := visitRedis(ctx, config, s.read); err != nil {
		return err
	}
	if p.sourceIsEmpty() {
		return fmt.Errorf("no key that matches %q in database %d of %s holds an integer; check --match and the URL's /database",
			s.match, config.DB, config.Addr)
	}
	s.warnOfJavaKeys()
	return nil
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
	probing bool     // the scan ends at the first find
	sources []string // all of the import's
	out     *report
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
	if hello.Val()["role"] == "replica" || strings.Contains(info, "role:slave") {
		s.plan.doubt(schema.Replica.Name, "is what %s is, so its counters may lag; import from the master", s.config.Addr)
	}
	if err != nil && hello.Val()["mode"] != "cluster" {
		s.plan.doubt(databasesDoubt, "other than %d at %s may have counters; let the URL's user run INFO, which tells", s.config.DB, s.config.Addr)
	}
	for _, m := range keyspaceLine.FindAllStringSubmatch(info, -1) {
		db, _ := strconv.Atoi(m[1])
		if err := s.probe(ctx, db); err != nil {
			return err
		}
	}
	return s.scan(ctx, node)
}

// probe raises a doubt about a Redis database that no source names, if that database may have counters.
func (s *redisSource) probe(ctx context.Context, db int) error {
	name := fmt.Sprint("@db", db)
	if s.plan.ignores(name) || slices.ContainsFunc(s.sources, func(source string) bool {
		config, err := parseRedisURL(source)
		return err == nil && config.Addr == s.config.Addr && config.DB == db
	}) {
		return nil
	}
	other := *s
	other.config, other.plan, other.probing = new(*s.config), newPlan(Options{Ignore: s.plan.ignore}), true
	other.config.DB = db
	err := visitRedis(ctx, other.config, other.scan)
	if isReply(err) || err == nil && !other.plan.sourceIsEmpty() {
		s.plan.doubt(name, "at %s may have counters too; add its URL, which ends with /%d", s.config.Addr, db)
		return nil
	}
	return err
}

var keyspaceLine = regexp.MustCompile(`(?m)^db(\d+):keys=(\d+)`)

// scan reads the keys that match, including keys that Java's serializer has wrapped in a header.
func (s *redisSource) scan(ctx context.Context, node *redis.Client) error {
	err := s.scanFor(ctx, node, s.match)
	if err != nil || strings.HasPrefix(s.match, "*") {
		return err
	}
	return s.scanFor(ctx, node, fsm.JavaString+"??"+s.match)
}

func (s *redisSource) warnOfJavaKeys() {
	for _, c := range s.plan.counters {
		if rest, ok := strings.CutPrefix(c.key, fsm.JavaString); ok && len(rest) >= 2 {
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
		if cursor == 0 || s.probing && !s.plan.sourceIsEmpty() {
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
