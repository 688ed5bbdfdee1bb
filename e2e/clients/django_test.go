//go:build clients

package clients

import (
	"testing"

	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

// When its INCRBY gets an error, django-redis reads the value, adds to it and sends a SET.
func TestDjangoGetsNoIDThatINCRWasRefused(t *testing.T) {
	t.Parallel()
	for _, option := range []string{"MAX 2", "PAUSED yes"} {
		t.Run(option, func(t *testing.T) {
			node := testcluster.Alone(t, testcluster.Options{})
			admin := resptest.Dial(t, node.Addr)
			admin.Expect("INCRBY app:1:id 2", ":2")
			admin.Expect("SEQ.RULE SET app:1:id "+option, "+OK")
			django.expect(t, node.Addr, "", `from redis import ResponseError
try:
    print(cache.incr("id"))
except ResponseError as error:
    print(error)
`, "REFUSED …")
		})
	}
}
