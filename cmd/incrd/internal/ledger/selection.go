package ledger

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule/patterns"
)

// A Selection is the ledgers of one key or of a pattern's keys, perhaps within one period.
type Selection struct {
	client  *redis.Client
	pattern patterns.Pattern
	period  string
}

// Select reads a pattern as rules do. An empty period selects all periods. The client must speak RESP3.
func Select(client *redis.Client, pattern, period string) *Selection {
	return &Selection{client, patterns.Parse(pattern), period}
}

// hasPeriod ignores dashes, so that 2026-12 selects the month 202612.
func (s *Selection) hasPeriod(name string) bool {
	return s.period == "" || strings.ReplaceAll(name, "-", "") == strings.ReplaceAll(s.period, "-", "")
}

var globSymbol = regexp.MustCompile(`[][*?\\]`)

// keys lists the selected keys in order. A pattern leaves out the keys that have no ledger, or that the token cannot see.
func (s *Selection) keys(ctx context.Context) ([]string, error) {
	if !s.pattern.Wild {
		return []string{s.pattern.Prefix}, nil
	}
	const scanCount = 1000
	var keys []string
	glob := globSymbol.ReplaceAllString(s.pattern.Prefix, `\$0`) + "*" + globSymbol.ReplaceAllString(s.pattern.Suffix, `\$0`)
	for cursor, more := uint64(0), true; more; more = cursor != 0 {
		page, next, err := s.client.Scan(ctx, cursor, glob, scanCount).Result()
		if err != nil {
			return nil, err
		}
		for _, key := range page {
			if err := s.client.Do(ctx, "SEQ.LEDGER", key, "COUNT", 1).Err(); err == nil {
				keys = append(keys, key)
			} else if !isRefusal(err) {
				return nil, err
			}
		}
		cursor = next
	}
	if keys == nil {
		return nil, fmt.Errorf("no key that matches %s has a ledger; check the pattern, and that your token covers it", op.Quote(s.pattern.String()))
	}
	slices.Sort(keys)
	return slices.Compact(keys), nil
}

func isRefusal(err error) bool { return redis.HasErrorPrefix(err, "REFUSED ") }
