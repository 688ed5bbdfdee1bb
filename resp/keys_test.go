package resp

import (
	"fmt"
	"testing"

	"github.com/incrd/incrd/internal/testing/resptest"
)

func TestALongDELDeletesAllOfItsKeysOrNone(t *testing.T) {
	t.Parallel()
	_, dial := servePipes(t, Serve, nodeConfig(t))
	c := dial()
	del := []string{"DEL"}
	for i := maxUnsortedKeys; i >= 0; i-- {
		del = append(del, fmt.Sprint("A", i)) // these sort before the command's name
	}
	c.Expect("SEQ.RULE SET * PROTECT no", "+OK")
	c.Expect("MSET A0 1 A7 1 A999 1 other 1", "+OK")
	c.Expect("SEQ.RULE SET A7 PROTECT yes", "+OK")
	c.Send(resptest.Encode(del...))
	c.ExpectReply("-REFUSED …A7…")
	c.Expect("DBSIZE", ":4")
	c.Expect("SEQ.RULE DEL A7", ":1")
	c.Send(resptest.Encode(del...))
	c.ExpectReply(":3")
	c.Expect("KEYS *", `*["other"]`)
}
