//go:build clients

package clients

import (
	"slices"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

// A redisCommand is an entry of the reply to COMMAND.
type redisCommand struct{ resptest.Reply }

func (c redisCommand) words() []string { return strings.Split(c.Items[0].Text, "|") }

// has looks for a flag or an ACL category.
func (c redisCommand) has(names ...string) bool {
	return slices.ContainsFunc(slices.Concat(c.Items[2].Items, c.Items[6].Items), func(r resptest.Reply) bool { return slices.Contains(names, r.Text) })
}

// forms are the subcommands but for HELP, or else the command itself.
func (c redisCommand) forms() (forms []redisCommand) {
	for _, sub := range c.Items[9].Items {
		if form := (redisCommand{sub}); form.words()[1] != "help" {
			forms = append(forms, form)
		}
	}
	if forms == nil {
		return []redisCommand{c}
	}
	return forms
}

// onData takes in PUBLISH, and leaves out LOLWUT, which Redis counts as a read.
func (c redisCommand) onData() bool {
	publishes := c.has("pubsub") && !c.has("noscript") && len(c.words()) == 1
	return publishes || c.has("@read", "@write", "@keyspace", "@hyperloglog") && c.words()[0] != "lolwut"
}

func (c redisCommand) inScripts() bool { return !c.has("noscript") }

// Redis gives only its table. Each command goes to incrd without arguments.
func TestCommandsThatIncrdLacksHaveTheRightCode(t *testing.T) {
	t.Parallel()
	redis, _ := testcluster.Redis(t, testcluster.Tool(t, redisTools["redis-8"]+"redis-server"))
	table := resptest.Dial(t, redis).Do("COMMAND").Items
	if len(table) < 200 {
		t.Fatalf("Redis lists %d commands", len(table))
	}
	ours := resptest.Dial(t, testcluster.Alone(t, testcluster.Options{}).Addr)
	codes := map[bool]string{false: "-ERR", true: "-REFUSED"}
	for _, entry := range table {
		command := redisCommand{entry}
		name := command.words()[0]
		onData, inScripts := slices.ContainsFunc(command.forms(), redisCommand.onData), slices.ContainsFunc(command.forms(), redisCommand.inScripts)
		want := codes[inScripts] + " This Redis command is not allowed from script…"
		if ours.Do("COMMAND", "INFO", name).String() == "*[$-1]" {
			if got := ours.Do(name).String(); !strings.HasPrefix(got, codes[onData]+" unknown command") {
				t.Errorf("%s, with %s, gave %s", name, entry.Items[6], got)
			}
			want = codes[onData && inScripts] + " Unknown Redis command called from script…"
		}
		got := ours.Do("EVAL", "return redis.call(ARGV[1])", "0", name).String()
		if runs := inScripts && !strings.Contains(got, "allowed from") && !strings.Contains(got, "Unknown"); !runs && !resptest.Matches(want, got) {
			t.Errorf("in a script, %s, with %s, gave %s; want %s", name, entry.Items[2], got, want)
		}
	}
}
