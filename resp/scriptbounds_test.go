package resp

import (
	"bytes"
	"strings"
	"testing"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/resp/internal/scripting"
)

func storedBytes(t *testing.T, cfg Config) int {
	var all bytes.Buffer
	snapshot := cfg.Node.Store().Snapshot()
	defer snapshot.Release()
	if err := snapshot.Encode(&all); err != nil {
		t.Fatal(err)
	}
	return all.Len()
}

func TestAVoidScriptDoesNotLetAGeneratorGoBack(t *testing.T) {
	_, dial := serveNode(t, dataformat.Newest())
	c := dial()
	c.Expect("SNOWFLAKE.CREATE g LAYOUT twitter EPOCH 1300000000000", "+OK")
	c.Expect(`EVAL "redis.call('SNOWFLAKE', 'g'); return 2^64" 0`, "-REFUSED script cannot return…")
	before := c.Do("SNOWFLAKE", "g")
	if reply := c.Do("SNOWFLAKE.CREATE", "g", "LAYOUT", "twitter", "EPOCH", "1600000000000").String(); !strings.Contains(reply, "has issued IDs") {
		t.Fatalf("a later EPOCH got %s; the IDs were %s and then %s", reply, before, c.Do("SNOWFLAKE", "g"))
	}
}

func TestAPipelineOfLongScriptRepliesMakesNoHugeEntry(t *testing.T) {
	cfg, dial := serveNode(t, dataformat.Newest())
	const scripts = 30
	c := dial()
	const source = `return string.rep(ARGV[1], 250000)`
	pair := resptest.Encode("EVAL", source, "0", "x") + resptest.Encode("EVAL", source, "0", "y") // equal replies are stored once
	request := strings.Repeat(pair, scripts/2) + resptest.Encode("INCR", "k")
	// The ECHO makes the connection's buffer grow, so that the pipeline is one batch.
	c.Send(resptest.Encode("ECHO", strings.Repeat("e", 17<<10)) + request)
	for range 1 + scripts {
		c.Reply()
	}
	c.ExpectReply(":1")
	if size := storedBytes(t, cfg); size > 4*scripting.MaxReplyBytes {
		t.Fatalf("a request of %d bytes left %d in the store", len(request), size)
	}
}
