package e2e

import (
	"context"
	"flag"
	"fmt"
	"math"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

var screenshotPath = flag.String("screenshot", "", "file to which TestPageScreenshot writes the status page")

func TestPageInChromium(t *testing.T) {
	b := openBrowser(t, "secret")
	cluster := testcluster.Start(t, 3, testcluster.Options{Password: "secret", Flags: []string{"--election-timeout", "500ms"}})
	leader := cluster.Leader()
	viewed, other := cluster.Others(leader)[0], cluster.Others(leader)[1]
	client := other.Client()
	const markup = `<img/src=x/onerror=document.title="run">`
	for _, command := range []string{
		"SET exact 9007199254740993", "SET " + markup + " 1", "SET bad\xff\u202e 1", "SEQ.RULE SET tickets MAX 100000000", "SET tickets 0",
		"SNOWFLAKE.CREATE <b>wide</b> LAYOUT time:41,worker:10,seq:12",
	} {
		expect(t, client, command, "OK")
	}
	fill := client.Pipeline()
	for i := range 60 {
		fill.Incr(t.Context(), fmt.Sprintf("day:%02d", i))
	}
	if _, err := fill.Exec(t.Context()); err != nil {
		t.Fatal(err)
	}

	origin := "http://" + viewed.HTTPAddr + "/"
	b.call("Page.navigate", devtoolsParams{"url": origin})
	b.sees("#health", "Healthy, led by n")
	b.sees("#members", "n1", "n2", "n3", "leader", "follower", other.Addr)
	b.sees("#counters", "9007199254740993", "9,214,364,837,600,034,814", markup, `"bad\xff\u202e"`, "day:20")
	b.sees("#generators", "<b>wide</b>", "time:41,worker:10,seq:12", "2080-07-10", "ran out")
	if made := b.eval(`document.querySelectorAll("main img, main b").length`); made != "0" || b.prompts == 0 {
		t.Fatalf("names made %s elements, and the password was asked for %d times", made, b.prompts)
	}
	b.eval(`document.querySelector("#next").click()`)
	b.sees("#counters tr", "day:21")
	b.eval(`document.querySelector("#previous").click()`)
	b.sees("#counters tr", "exact")
	b.enters("#search", "*")
	b.sees("#counters-note", "No key contains")
	b.enters("#search", "y:59")
	b.sees("#counters tr", "day:59")

	b.enters("#decode-id", "1541815603606036480")
	b.sees("#decoded", "2022-06-28T16:07:40.105Z", "378")
	b.enters("#decode-id", "12x")
	b.sees("#decoded", "decimal integer")

	// The IDs go through another node than the one whose page is open.
	b.enters("#search", "tickets")
	testcluster.Eventually(t, "rates", func() error {
		number(t, client, "INCRBY tickets 100")
		shown := b.eval(`[...document.querySelectorAll("#rate, #counters td:nth-child(4), #counters td:nth-child(6)")].map(e => e.innerText).join("|")`)
		if fields := strings.Split(shown, "|"); len(fields) != 3 || strings.Contains("|"+shown, "|0|") || strings.Contains(shown, "–") {
			return fmt.Errorf("the cluster's rate, the key's and its time left are %s", shown)
		}
		if b.eval(`document.querySelector("#plot-line").getBBox().height > 0`) != "true" {
			return fmt.Errorf("the plot is flat at %s", shown)
		}
		return nil
	})

	leader.Kill()
	b.sees("#health", "1 of 3 members unreachable")
	other.Kill()
	b.sees("#health", "No leader")
	viewed.Kill()
	b.sees("#health", "does not answer")
	for _, url := range b.requested {
		if !strings.HasPrefix(url, origin) {
			t.Errorf("the page loaded %s", url)
		}
	}
	if len(b.complaints) > 0 {
		t.Errorf("the browser complained: %v", b.complaints)
	}
	if outcome := b.eval(`(() => { try { document.body.innerHTML = "<b>"; } catch (e) { return e.name; } })()`); outcome != "TypeError" {
		t.Errorf("the page's policy lets text become markup: %s", outcome)
	}
}

// TestPageScreenshot makes the picture in the manual, from a minute of traffic:
//
//	go test ./e2e -run PageScreenshot -screenshot ../docs/status-page.png
func TestPageScreenshot(t *testing.T) {
	if *screenshotPath == "" {
		t.Skip("it needs -screenshot")
	}
	b := openBrowser(t, "")
	cluster := testcluster.Start(t, 3, testcluster.Options{Flags: []string{"--election-timeout", "1s"}})
	for _, command := range []string{
		"SET orders 48210557", "SEQ.RULE SET messages MAX 2147483647", "SET messages 1203994812", "SEQ.RULE SET invoices MODE gapless",
		"SET invoices 90417", "SEQ.RULE SET events MODE local", "SET events 9007199254740993", "SET users 771204",
	} {
		expect(t, cluster.Nodes[0].Client(), command, "OK")
	}
	var load sync.WaitGroup
	defer load.Wait()
	ctx, stop := context.WithTimeout(t.Context(), 62*time.Second)
	defer stop()
	for i, node := range cluster.Nodes {
		client := node.Client()
		load.Go(func() {
			for began := time.Now(); ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
				client.IncrBy(ctx, "orders", int64(150+60*math.Sin(time.Since(began).Seconds()/6))*int64(i+1))
				client.IncrBy(ctx, "messages", 7)
				client.Incr(ctx, "invoices")
				client.Do(ctx, "SNOWFLAKE", "COUNT", 10)
			}
		})
	}
	b.call("Page.navigate", devtoolsParams{"url": "http://" + cluster.Nodes[0].HTTPAddr})
	b.sees("#generators", "in use")
	b.enters("#decode-id", "1541815603606036480")
	for ctx.Err() == nil {
		b.sees("#health", "Healthy")
		time.Sleep(20 * time.Millisecond)
	}
	b.eval("document.activeElement.blur()")
	picture := b.call("Page.captureScreenshot", devtoolsParams{"captureBeyondViewport": true}).Result.Data
	if err := os.WriteFile(*screenshotPath, picture, 0o644); err != nil {
		t.Fatal(err)
	}
}
