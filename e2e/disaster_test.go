package e2e

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// An invoiceBook is an application's table of invoices for one key. The application
// writes one at a time, and asks again for a number whose reply was lost.
type invoiceBook struct {
	key string

	mu  sync.Mutex // guards ids
	ids []string
}

func (b *invoiceBook) written() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.ids)
}

func (b *invoiceBook) writeOne(client *redis.Client) error {
	id, err := client.Do(context.Background(), "SEQ.NEXT", b.key, "ONCE", fmt.Sprint("order-", len(b.written()))).Text()
	if err == nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.ids = append(b.ids, id)
	}
	return err
}

// serialNumber leaves out the year.
func serialNumber(id string) string { return id[strings.IndexByte(id, '/')+1:] }

func awaitMoreInvoices(t *testing.T, books []*invoiceBook) {
	t.Helper()
	for _, book := range books {
		want := len(book.written()) + 20
		testcluster.Eventually(t, "invoices of "+book.key, func() error {
			if n := len(book.written()); n < want {
				return fmt.Errorf("there are %d", n)
			}
			return nil
		})
	}
}

// This follows the runbook in docs/guides/troubleshooting.md.
func TestLosingEveryVoterCostsNoInvoiceNumber(t *testing.T) {
	t.Parallel()
	t.Run("the standby is up to date", func(t *testing.T) { t.Parallel(); loseEveryVoter(t, false) })
	t.Run("the standby is behind", func(t *testing.T) { t.Parallel(); loseEveryVoter(t, true) })
}

func loseEveryVoter(t *testing.T, behind bool) {
	year := time.Now().UTC().Year()
	c := testcluster.Start(t, 3, unhurried)
	standby := newStandby(t, c, unhurried).Start()
	for _, rule := range []string{"* MODE gapless", "dated FORMAT {yyyy}/{n}", "audited LEDGER yes"} {
		expect(t, c.Nodes[0].Client(), "SEQ.RULE SET invoice:"+rule, "OK")
	}
	awaitStandby(t, standby)
	books := []*invoiceBook{{key: "invoice:plain"}, {key: "invoice:dated"}, {key: "invoice:audited"}, {key: "invoice:newest"}}
	var application sync.WaitGroup
	writeUntilFailure := func(books []*invoiceBook) {
		for i, book := range books {
			client := c.Nodes[i].Client()
			application.Go(func() {
				for book.writeOne(client) == nil {
					time.Sleep(time.Millisecond)
				}
			})
		}
		awaitMoreInvoices(t, books)
	}
	ordersBefore := streamOrders(t, c.Nodes...)
	writeUntilFailure(books[:3])
	number(t, standby.Client(), "RAFT.BACKUP START") // returns once it has those keys
	if behind {
		standby.Kill()
	}
	writeUntilFailure(books[3:])
	awaitMoreInvoices(t, books)

	for _, node := range c.Nodes {
		node.Signal(syscall.SIGKILL)
	}
	for _, node := range c.Nodes {
		node.Kill()
		node.Wipe()
	}
	application.Wait()
	ordersBefore.endsUnique()

	if !behind {
		// The machines come back empty, and someone tries to begin anew.
		for _, node := range c.Nodes {
			node.Start()
		}
		failsInOneLine(t, []string{"init", "--addr", c.Nodes[0].Addr}, "a new one would repeat its IDs", "incrd restore")
		for _, node := range append(slices.Clone(c.Nodes), standby) {
			node.Stop()
		}
	}
	first, join := c.Nodes[0], c.Nodes[0].Join
	first.Wipe()
	mentions(t, testcluster.MustCLI(t, restoreArgs(standby.Dir, first.Dir)...), "Held: invoice:audited, invoice:dated", "incrd import")
	first.Join = nil
	client := first.Start().Client()
	lastNumbers := "key,value\n"
	for _, book := range books {
		mentions(t, do(t, client, "SEQ.NEXT "+book.key), "is held since a restore", "SEQ.RAISE "+book.key)
		ids := book.written()
		lastNumbers += book.key + "," + serialNumber(ids[len(ids)-1]) + "\n"
	}
	mustImport(t, first, writeExport(t, lastNumbers))

	first.Stop()
	first.Join = join
	standby.Wipe()
	for _, node := range append(slices.Clone(c.Nodes), standby) {
		node.Start()
	}
	for _, node := range c.Nodes {
		awaitWeb(t, node, "GET /readyz", http.StatusOK)
	}
	first.AwaitInfo("raft_voters", "3")
	standby.AwaitInfo("raft_voters", "3")
	awaitStandby(t, standby)

	ordersAfter := streamOrders(t, c.Nodes...)
	client = c.Nodes[1].Client()
	for _, book := range books {
		for range 5 {
			succeeds(t, book.writeOne(client))
		}
		for i, id := range book.written() {
			if serialNumber(id) != strconv.Itoa(i+1) && time.Now().UTC().Year() == year {
				t.Fatalf("invoice %d of %s is %s", i+1, book.key, id)
			}
		}
	}
	ordersAfter.endsUnique()
	if last, next := slices.Max(ordersBefore.ids), slices.Min(ordersAfter.ids); next <= last {
		t.Fatalf("order %d came after %d", next, last)
	}
}

func TestRestoreNamesTheKeysThatNeedAnOperator(t *testing.T) {
	t.Parallel()
	old := testcluster.Alone(t, testcluster.Options{})
	client := old.Client()
	for _, command := range []string{"SEQ.RULE SET small:* MAX 9999", "SEQ.RULE SET org:*:invoice MODE gapless", "SET a,b 7", "SET it's 8", "SET orders 9"} {
		expect(t, client, command, "OK")
	}
	for i := range 23 {
		expect(t, client, fmt.Sprintf("SET small:%02d 1", i), "OK")
	}
	backup := t.TempDir() + "/backup"
	testcluster.MustCLI(t, "backup", backup, "--addr", old.Addr)
	holding := func(dir string, patterns ...string) []string {
		args := restoreArgs(backup, dir)
		for _, pattern := range patterns {
			args = append(args, "--hold", pattern)
		}
		return args
	}

	node := testcluster.NewNode(t, "restored", testcluster.Options{})
	failsInOneLine(t, holding(node.Dir, ""), "--hold is empty")
	failsInOneLine(t, holding(node.Dir, "org:*:*"), "cannot hold")
	mentions(t, testcluster.MustCLI(t, holding(t.TempDir(), "typo:*")...), "no key of the copy matches --hold")
	mentions(t, testcluster.MustCLI(t, holding(node.Dir, "a,b", "it's")...),
		"past their MAX, so they issue nothing: small:00, ", "small:19 and 3 more", "Held: a,b, ")
	expect(t, node.Start().Client(), "MGET a,b it's orders", fmt.Sprintf("[7 8 %d]", restoreSkip+9))
}

func TestAStaleStandbyAndItsRestoreShowItsAge(t *testing.T) {
	t.Parallel()
	c := testcluster.Start(t, 1, unhurried)
	standby := newStandby(t, c, unhurried).Start()
	awaitWeb(t, standby, "GET /readyz", http.StatusOK)
	before := time.Now().Truncate(time.Second)
	expect(t, standby.Client(), "SET orders 1", "OK")
	number(t, standby.Client(), "RAFT.BACKUP START") // returns once it has that
	standby.Kill()
	killed := time.Now()
	c.Nodes[0].Stop()
	c.Nodes[0].Start()
	expect(t, c.Nodes[0].Client(), "SET orders 500", "OK")
	mentions(t, testcluster.MustCLI(t, "status", "--addr", c.Nodes[0].Addr), "the standby far may be far behind")

	report := testcluster.MustCLI(t, append(restoreArgs(standby.Dir, t.TempDir()), "--not-before", killed.Add(time.Hour).Format(time.RFC3339))...)
	_, rest, _ := strings.Cut(report, "The copy's last write is of ")
	text, _, _ := strings.Cut(rest, ".\n")
	if at, err := time.Parse(time.RFC3339, text); err != nil || at.Before(before) || at.After(killed) {
		t.Fatalf("want a time from %v to %v:\n%s", before, killed, report)
	}
}
