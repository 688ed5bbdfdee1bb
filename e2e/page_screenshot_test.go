package e2e

import (
	"context"
	"flag"
	"math"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

var screenshotPath = flag.String("screenshot", "", "file to which TestPageScreenshot writes the status page")

// TestPageScreenshot makes the picture in the manual, from a minute of traffic:
//
//	go test ./e2e -run PageScreenshot -screenshot ../docs/reference/status-page.png
func TestPageScreenshot(t *testing.T) {
	if *screenshotPath == "" {
		t.Skip("it needs -screenshot")
	}
	b := openBrowser(t, "")
	cluster := testcluster.Start(t, 3, testcluster.Options{Flags: []string{"--election-timeout", "1s", "--backup-to", t.TempDir()}})
	awaitFormat(dataformat.Newest(), cluster.Nodes...)
	configure(t, cluster.Nodes[0].Client(),
		"SET orders 48210557", "SEQ.RULE SET messages MAX 2147483647", "SET messages 1203994812", "SEQ.RULE SET invoices MODE gapless FORMAT INV-{n:10}",
		"SET invoices 90417", "SEQ.RULE SET events MODE local", "SET events 9007199254740993", "SET users 771204",
	)
	var load sync.WaitGroup
	defer load.Wait()
	ctx, stop := context.WithTimeout(t.Context(), 62*time.Second)
	defer stop()
	for i, node := range cluster.Nodes {
		client := node.Client()
		load.Go(func() {
			pace := time.Tick(20 * time.Millisecond)
			for began := time.Now(); ctx.Err() == nil; <-pace {
				client.IncrBy(ctx, "orders", int64(150+60*math.Sin(time.Since(began).Seconds()/6))*int64(i+1))
				client.IncrBy(ctx, "messages", 7)
				client.Incr(ctx, "invoices")
				client.Do(ctx, "SNOWFLAKE", "COUNT", 10)
			}
		})
	}
	b.visits(cluster.Nodes[0])
	b.sees("#generators", "in use")
	b.enters("#decode-id", "1541815603606036480")
	for ctx.Err() == nil {
		b.polls(1)
	}
	b.sees("#health", "within 30 days")
	b.eval("(document.activeElement.blur(), scrollTo(0, 0))")
	succeeds(t, os.WriteFile(*screenshotPath, b.call("Page.captureScreenshot", devtoolsParams{"captureBeyondViewport": true}).Result.Data, 0o644))
}
