package resp

import (
	"testing"

	"github.com/incrd/incrd/fsm/dataformat"
)

func TestOnlyAWriteTokenRunsScriptsAndOnlyOnItsOwnKeys(t *testing.T) {
	_, dial := serveNode(t, dataformat.Newest())
	admin, writer, issuer := dial(), dial(), dial()
	admin.Expect("SEQ.TOKEN ADD writer shop:* ACCESS write", "+OK")
	admin.Expect("SEQ.TOKEN ADD issuer shop:*", "+OK")
	admin.Expect("SET bank 7", "+OK")
	admin.Expect("SNOWFLAKE.CREATE banks LAYOUT twitter", "+OK")
	writer.Expect("AUTH writer", "+OK")
	issuer.Expect("AUTH issuer", "+OK")

	const source = "return redis.call(unpack(ARGV))"
	sha := writer.Do("SCRIPT", "LOAD", source).Text
	eval := `EVAL "` + source + `" `
	writer.Expect(eval+"1 shop:a SET shop:a 5", "+OK")
	for _, run := range []string{eval, "EVALSHA " + sha + " ", `EVAL_RO "` + source + `" `, "EVALSHA_RO " + sha + " "} {
		writer.Expect(run+"1 shop:a GET shop:a", `"5"`)
		writer.Expect(run+"1 bank GET bank", "-NOPERM …")
		writer.Expect(run+"2 shop:a bank GET shop:a", "-NOPERM …")
		writer.Expect(run+"1 shop:a GET bank", "-NOPERM …")
		writer.Expect(run+"0 GET shop:a", `"5"`)
		issuer.Expect(run+"1 shop:a GET shop:a", "-NOPERM …")
		issuer.Expect(run+"0 PING", "-NOPERM …")
	}
	issuer.Expect(eval+"1 shop:a INCR shop:a", "-NOPERM …")
	writer.Expect(eval+"1 shop:a SEQ.DROP shop:a", "-NOPERM …")
	writer.Expect(eval+"0 SNOWFLAKE banks", "-NOPERM …")
	writer.Expect(eval+"0 FLUSHALL", "-REFUSED This Redis command is not allowed from script…")
	writer.Expect(eval+"1 shop:a DECR shop:a", "-REFUSED refusing to rewind …")

	writer.Expect("MULTI", "+OK")
	writer.Expect(eval+"1 shop:a INCR shop:a", "+QUEUED")
	writer.Expect("EXEC", "*[:6]")
	writer.Expect("SCRIPT FLUSH", "-NOPERM …")
	issuer.Expect("SCRIPT FLUSH", "-NOPERM …")
	admin.Expect("SCRIPT EXISTS "+sha, "*[:1]")
	admin.Expect("MGET shop:a bank", `*["6" "7"]`)
}
