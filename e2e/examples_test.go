package e2e

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/internal/testing/torture/rig"
)

var (
	consoleBlock = regexp.MustCompile("(?s)```console\n> (.*?)\n```")
	// These parts of an example's reply depend on when it runs: times, dates, weeks, UUIDs and Snowflakes.
	ofTheMoment = regexp.MustCompile(`2027-01-01T\S+|2026-12-25T\S+|20261225|202652|2026-27/12|[0-9a-f-]{36}|\b(17981\d{8}|213\d{16}|262\d{15})\b`)
	// base32ID is a ULID, or the end of a TypeID.
	base32ID = regexp.MustCompile(`01[0-9A-Z]{24}$|01[0-9a-z]{24}$`)
)

// flat writes a reply of RESP2 on one line.
func flat(reply any) string {
	switch reply := reply.(type) {
	case nil:
		return "(nil)"
	case []any:
		var parts []string
		for _, part := range reply {
			parts = append(parts, flat(part))
		}
		return strings.Join(parts, " ")
	default:
		return fmt.Sprint(reply)
	}
}

// clientForExamples speaks RESP2 to a new cluster. The examples of invoices name dates, so their clock is set to match.
func clientForExamples(t *testing.T, page string) *redis.Client {
	var addr string
	if filepath.Base(page) == "invoices.md" {
		r := rig.New(t, 1)
		setDate(r, "2027-01-01")
		addr = r.Nodes[0].Start().Addr
	} else {
		addr = testcluster.Start(t, 3, steadyLeader).Follower().Addr
	}
	client := redis.NewClient(&redis.Options{Addr: addr, Protocol: 2, MaxRetries: -1, ReadTimeout: testcluster.Patience})
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func TestTheManualsCommandsGiveTheRepliesThatItShows(t *testing.T) {
	t.Parallel()
	pages, _ := filepath.Glob("../docs/*/*.md")
	ran := 0
	for _, page := range pages {
		blocks := consoleBlock.FindAllStringSubmatch(string(contentOf(t, page)), -1)
		if len(blocks) == 0 {
			continue
		}
		ran++
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			client := clientForExamples(t, page)
			for _, block := range blocks {
				for step := range strings.SplitSeq(block[1], "\n> ") {
					command, want, _ := strings.Cut(step, "\n")
					expectExample(t, client, command, want)
				}
			}
		})
	}
	if ran == 0 {
		t.Fatal("no page has an example")
	}
}

func expectExample(t *testing.T, client *redis.Client, command, want string) {
	t.Helper()
	args := []any{}
	for _, word := range resptest.Words(command) {
		args = append(args, word)
	}
	reply, err := client.Do(t.Context(), args...).Result()
	got := flat(reply)
	if err != nil && !errors.Is(err, redis.Nil) {
		got = err.Error()
	}
	want, got = base32ID.ReplaceAllString(want, "<base32>"), base32ID.ReplaceAllString(got, "<base32>")
	pattern := strings.ReplaceAll(regexp.QuoteMeta(ofTheMoment.ReplaceAllString(want, "\x00")), "\x00", `[0-9a-f][0-9a-f/:.TZ-]+`)
	if !regexp.MustCompile("^" + pattern + "$").MatchString(got) {
		t.Errorf("%s gave\n%s\nbut the page has\n%s", command, got, want)
	}
}
