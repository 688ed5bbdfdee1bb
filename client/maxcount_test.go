package client_test

import (
	"testing"

	"github.com/incrd/incrd/client"
)

func TestACounterKeepsWithinItsTokensMAXCOUNT(t *testing.T) {
	t.Parallel()
	key := keyOf(t)
	send(t, shared, "SEQ.TOKEN", "ADD", "token-"+key, key, "MAXCOUNT", 30)
	counter := connect(t, client.Options{Addrs: addrs, Password: "token-" + key}).NewCounter(key)
	for want := range int64(500) {
		if id := next(t, counter); id != want+1 {
			t.Fatalf("got %d, want %d", id, want+1)
		}
	}
}
