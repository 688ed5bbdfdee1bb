package importer

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// longestInteger is the length of -9223372036854775808. Reading one byte more
	// tells a counter from a cached page without fetching the page.
	longestInteger = 20
	// foreverMS is a lifetime of 35,000 years. Sums of longer ones could overflow.
	foreverMS = 1 << 50
	// hashFields is about how many fields of a hash are looked at, and hashBatch how many hashes at a time.
	hashFields, hashBatch = 100, 50
)

// numeric matches what a program could count with, although INCR would not.
var numeric = regexp.MustCompile(`^\s*[-+]?\d+(\.\d*)?\s*$`)

// fetch accounts for some keys. It never prints a value, which could be anything private.
func (s *redisSource) fetch(ctx context.Context, node *redis.Client, keys []string) error {
	keys = slices.DeleteFunc(keys, func(key string) bool { return !s.plan.admits(key) })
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

	var others []string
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
			others, err = append(others, key), nil
		case err != nil:
			return redisFailure(node, err)
		case !numeric.MatchString(text):
			s.plan.harmless++
		case strconv.FormatInt(value, 10) != text: // Redis refuses 01 and +1 too.
			s.plan.doubtKey(key, "holds a number that INCR would refuse; if it is a counter, import its last ID from a CSV")
		case len(key) > maxKeyBytes:
			s.plan.doubtKey(key, "is longer than 1 KiB; give its callers a shorter key")
		case ttlMS < 0 || ttlMS > foreverMS:
			err = s.plan.addCounter(counter{key: key, value: value})
		default:
			err = s.plan.addCounter(counter{key: key, value: value, lifetimeMS: elapsedMS + ttlMS})
		}
		if err != nil {
			return err
		}
	}
	for batch := range slices.Chunk(others, hashBatch) {
		if err := s.inspect(ctx, node, batch); err != nil {
			return err
		}
	}
	return nil
}

// inspect accounts for keys that are no strings. A user who may not look into them gets doubts.
func (s *redisSource) inspect(ctx context.Context, node *redis.Client, keys []string) error {
	pipe := node.Pipeline()
	types, fields := make([]*redis.StatusCmd, len(keys)), make([]*redis.ScanCmd, len(keys))
	for i, key := range keys {
		types[i], fields[i] = pipe.Type(ctx, key), pipe.HScan(ctx, key, 0, "", hashFields)
	}
	if _, err := pipe.Exec(ctx); err != nil && !isReply(err) {
		return redisFailure(node, err)
	}
	for i, key := range keys {
		pairs, more, err := fields[i].Result()
		switch kind := types[i].Val(); {
		case slices.Contains([]string{"list", "set", "stream", "none"}, kind), err == nil && more == 0 && !anyNumeric(pairs):
			s.plan.harmless++
		case kind == "hash":
			s.plan.doubtKey(key, "is a hash that may hold counters, and incrd has no HINCRBY; move those to plain keys")
		case kind == "":
			s.plan.doubtKey(key, "is no string, and may hold counters; let the URL's user run TYPE and HSCAN, which tell")
		default:
			s.plan.doubtKey(key, "has the type %q, which may hold counters; move those to plain keys", kind)
		}
	}
	return nil
}

// anyNumeric looks at the values in a list of fields and values.
func anyNumeric(pairs []string) bool {
	for pair := range slices.Chunk(pairs, 2) {
		if numeric.MatchString(pair[len(pair)-1]) {
			return true
		}
	}
	return false
}

func isWrongType(err error) bool { return redis.HasErrorPrefix(err, "WRONGTYPE") }
