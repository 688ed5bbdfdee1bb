package resp

import (
	"strconv"
	"testing"

	"github.com/incrd/incrd/fsm/op"
)

func TestWriteTokenChangesOnlyItsOwnKeysWithinTheirRules(t *testing.T) {
	t.Parallel()
	_, dial := servePipes(t, Serve, nodeConfig(t))
	admin, app := dial(), dial()
	admin.Expect("SEQ.TOKEN ADD s3cret shop:* NAME shop ACCESS write", "+OK")
	admin.Expect("SEQ.TOKEN ADD s3cret cart:*", "+OK")
	admin.Expect("SEQ.TOKEN ADD shop more:*", "-REFUSED that is the name of the token …")
	admin.Expect("SEQ.RULE SET cart:* PROTECT no", "+OK")
	admin.Expect("SEQ.TOKEN LIST", `*[*["id" … "patterns" *["shop:*" "cart:*"] "name" "shop" "access" "write" "maxcount" :1073741824 "maxkeys" $-1 "keys" :0 "ids" *[…]]]`)
	for _, wrong := range []string{"AUTH other s3cret", "AUTH shop wrong", `AUTH "" s3cret`} {
		app.Expect(wrong, "-WRONGPASS …")
	}
	app.Expect("HELLO 2 AUTH shop s3cret SETNAME web", "*[…]")
	for _, command := range []string{"SETNX shop:a 1", "EXPIRE shop:a 100", "PERSIST shop:a", "SEQ.RAISE cart:a 1", "DEL cart:a cart:b"} {
		app.Expect(command, ":1")
	}
	app.Expect("DECR shop:a", "-REFUSED refusing to rewind …")
	const read = `EVAL "return redis.call('EXISTS', KEYS[1])" 1 `
	app.Expect(read+"shop:a", ":1")
	app.Expect(read+"bank", "-NOPERM …")
	for _, command := range []string{"SET bank 1", "DEL shop:a bank", "SEQ.DROP shop:a", "FLUSHALL", "DBSIZE", "SEQ.TOKEN REVOKE shop"} {
		app.Expect(command, "-NOPERM …")
	}
	admin.Expect("SEQ.TOKEN ADD s3cret shop:* ACCESS issue NAME till", "+OK")
	app.Expect("SET shop:a 5", "-NOPERM …")
	app.Expect(read+"shop:a", "-NOPERM …")
	app.Expect("INCR shop:a", ":2")
	admin.Expect("SEQ.TOKEN REVOKE shop", ":0")
	admin.Expect("SEQ.TOKEN REVOKE till", ":1")
	app.Expect("INCR shop:a", "-NOPERM …")
	admin.Expect("SEQ.TOKEN ADD another x NAME till", "+OK")
}

func TestTokensNamesAndIDsAreUnambiguous(t *testing.T) {
	t.Parallel()
	_, dial := servePipes(t, Serve, nodeConfig(t))
	c := dial()
	for _, name := range []string{`""`, "Default", "deadbeef", `"a\nb"`, "a:b", "s3cret"} {
		c.Expect("SEQ.TOKEN ADD s3cret * NAME "+name, "-REFUSED a token's name …")
	}
	c.Expect("SEQ.TOKEN ADD s3cret * ACCESS all", "-ERR syntax error…")
	c.Expect(`SEQ.TOKEN REVOKE ""`, ":0")

	var first, second string
	for seen, i := map[string]string{}, 0; first == ""; i++ {
		second = strconv.Itoa(i)
		id := op.HashToken([]byte(second)).ID()
		first, seen[id] = seen[id], second
	}
	id := op.HashToken([]byte(first)).ID()
	c.Expect("SEQ.TOKEN ADD "+first+" * NAME one", "+OK")
	c.Expect("SEQ.TOKEN ADD "+second+" * NAME one", "-REFUSED the token "+id+" has the name one…")
	c.Expect("SEQ.TOKEN ADD "+second+" *", "+OK")
	c.Expect("SEQ.TOKEN REVOKE "+id, "-REFUSED several tokens …")
	c.Expect("SEQ.TOKEN REVOKE one", ":1")
	c.Expect("SEQ.TOKEN REVOKE "+id, ":1")
	c.Expect("SEQ.TOKEN LIST", "*[]")
}
