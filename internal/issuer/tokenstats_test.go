package issuer

import (
	"maps"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule/patterns"
)

func TestMetersAreBoundedAndFreedWithTheirTokens(t *testing.T) {
	var meters tokenMeters
	tokens := map[string]op.Reach{}
	read := func() map[string]TokenUse {
		uses := map[string]TokenUse{}
		for _, use := range meters.read(func(name string) op.Reach { return tokens[name] }) {
			uses[use.Name] = use
		}
		return uses
	}
	use := func(name string, secret op.TokenHash) {
		tokens[name] = op.Reach{Name: name, Patterns: []patterns.Pattern{{}}, Secrets: []op.TokenHash{secret}}
		meters.of(name).ids.Add(1)
		meters.noteUse(tokens[name], secret, 7)
	}
	for i := range maxMeteredTokens + 5 {
		use(strconv.Itoa(i), op.TokenHash(strconv.Itoa(i)))
	}
	use("0", "new")
	uses := read()
	if len(uses) != maxMeteredTokens+1 || uses[OtherTokens].IDs != 5 || len(meters.of(OtherTokens).lastUsed) > op.MaxTokenSecrets {
		t.Fatalf("%d tokens have series, and the rest has %+v", len(uses), uses[OtherTokens])
	}
	if got := uses["0"]; got.IDs != 2 || !maps.Equal(got.LastUsed, map[string]int64{op.TokenHash("new").ID(): 7}) || len(meters.of("0").lastUsed) != 1 {
		t.Errorf("after a rotation, the token has %+v", got)
	}
	delete(tokens, "1")
	delete(tokens, "2")
	read()
	use("late", "late")
	if uses := read(); uses["late"].IDs != 1 || uses["1"].IDs != 0 {
		t.Errorf("a revoked token has not made room: %+v", uses["late"])
	}
}

func TestRequestTimesAddUpOverClientsAndBuckets(t *testing.T) {
	var times RequestTimes
	for client, took := range []time.Duration{0, time.Second, 2 * time.Second, time.Minute} {
		times.Observe(uint64(client*11), took)
	}
	count, seconds, atMost := times.Read()
	got := []uint64{atMost[0.000025], atMost[0.25], atMost[1], atMost[5], count}
	if !slices.Equal(got, []uint64{1, 1, 2, 3, 4}) || seconds != 63 {
		t.Errorf("%d requests took %v s, in the buckets %v", count, seconds, atMost)
	}
}
