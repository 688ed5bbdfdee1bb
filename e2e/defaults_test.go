package e2e

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

func TestAPipelineThatIsRetriedAcrossALostQuorumLeavesNoGap(t *testing.T) {
	t.Parallel()
	c := testcluster.Start(t, 2, unhurried)
	node := c.Leader()
	other := c.Others(node)[0]
	configure(t, node.Client(), "SEQ.RULE SET invoice MODE gapless")
	other.Kill()
	node.AwaitInfo("raft_leader", "")

	client := redis.NewClient(&redis.Options{
		Addr: node.Addr, MaxRetries: 1000, MaxRetryBackoff: 10 * time.Millisecond, ReadTimeout: testcluster.Patience,
	})
	defer func() { _ = client.Close() }()
	pipe := client.Pipeline()
	invoices := make([]*redis.IntCmd, 1100)
	for i := range invoices {
		invoices[i] = pipe.Incr(t.Context(), "invoice")
	}
	done := make(chan error, 1)
	go func() {
		_, err := pipe.Exec(t.Context())
		done <- err
	}()
	testcluster.Eventually(t, "a LOADING", func() error {
		if scrapeSeries(t, node)[`request_failures_total{error="loading"}`] == 0 {
			return errors.New("there was none")
		}
		return nil
	})
	other.Start()
	succeeds(t, <-done)
	for i, invoice := range invoices {
		if invoice.Val() != int64(i+1) {
			t.Fatalf("invoice %d is %d", i+1, invoice.Val())
		}
	}
}

func TestRefusalsAreCountedAndSampledInTheLog(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	client := node.Client()
	expect(t, client, "INCR userId", "1")
	for range 3 {
		mentions(t, do(t, client, "DECR userId"), "REFUSED", "TALLY yes")
	}
	awaitSeries(t, node, map[string]float64{`refusals_total{kind="rewind"}`: 3, `refusals_total{kind="held"}`: 0})
	node.AwaitLog("TALLY yes")
	if samples := strings.Count(node.Log.String(), "a command was refused"); samples != 1 {
		t.Fatalf("the log has %d samples:\n%s", samples, node.Log)
	}
}

func TestInfoCountsTheMembersThatAnswer(t *testing.T) {
	t.Parallel()
	c := testcluster.Start(t, 3, unhurried)
	leader := c.Leader()
	leader.AwaitInfo("connected_slaves", "2")
	c.Follower().Kill()
	leader.AwaitInfo("connected_slaves", "1")
}

func TestEachClusterHasItsOwnDefaultSecrets(t *testing.T) {
	t.Parallel()
	firstCode := func() string {
		client := testcluster.Alone(t, testcluster.Options{}).Client()
		configure(t, client, "SEQ.RULE SET voucher FORMAT V-{code:12}")
		return do(t, client, "SEQ.NEXT voucher")
	}
	if one, other := firstCode(), firstCode(); one == other || !strings.HasPrefix(one, "V-") {
		t.Fatalf("the first codes of two clusters are %s and %s", one, other)
	}
}
