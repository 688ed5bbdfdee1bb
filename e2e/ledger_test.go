package e2e

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

func TestALedgerNamesItsTokensAndKeepsToTheirRights(t *testing.T) {
	t.Parallel()
	opts := steadyLeader
	opts.Password = "admin"
	node := testcluster.Start(t, 3, opts).Follower()
	as := func(token string) *redis.Client {
		client := redis.NewClient(&redis.Options{Addr: node.Addr, Password: token})
		t.Cleanup(func() { _ = client.Close() })
		return client
	}
	play(t, node.Client(), `
		SEQ.RULE SET inv* MODE gapless LEDGER yes => OK
		SEQ.TOKEN ADD till-token inv NAME till => OK
		SEQ.TOKEN ADD books-token inv NAME books ACCESS write => OK
		SEQ.TOKEN ADD nameless inv => OK
		INCR inv2 => 1
		SEQ.LEDGER other => REFUSED other has no ledger*
		SEQ.LEDGER inv COUNT 1001 => REFUSED COUNT must be from 1 to 1000*
		SEQ.LEDGER inv FROM 0 => REFUSED positions count from 1
		SEQ.LEDGER inv FROM => ERR syntax error`)
	play(t, as("till-token"), `
		SEQ.NEXT inv ONCE a => 1
		INCRBY inv 1001 => REFUSED*at most 1000*
		SEQ.LEDGER inv => [map[by:till first:1 id:1 last:1 position:1 reason:<nil> request:a state:issued time:2*Z]]
		SEQ.LEDGER inv2 => NOPERM*
		SEQ.LOOKUP inv2 1 => NOPERM*`)
	play(t, as("books-token"), `
		SEQ.VOID inv 1 typo => 1
		SEQ.VOID inv 1 again => 0
		SEQ.LOOKUP inv 1 => map[by:till *reason:typo request:a state:void *voided_by:books voided_time:2*Z]
		SEQ.LOOKUP inv 2 => (nil)
		EVAL return(redis.call('SEQ.LOOKUP',KEYS[1],redis.call('INCR',KEYS[1]))[16]) 1 inv => books
		SEQ.RAISE inv 5 => 5
		SEQ.LEDGER inv FROM 2 COUNT 2 => [map[by:books first:2 *] map[by:books first:3 id:<nil> last:5 *state:skipped *]]
		DEL inv => REFUSED refusing*ledger*`)
	play(t, as("nameless"), `
		INCR inv => 6
		SEQ.VOID inv 2 typo => NOPERM*
		SEQ.LOOKUP inv 6 => map[by:`+op.HashToken([]byte("nameless")).ID()+` *`)
}

func TestALedgerIsExportedWholeAfterAFailoverAndARestore(t *testing.T) {
	t.Parallel()
	cluster := testcluster.Start(t, 3, testcluster.Options{})
	survivor := cluster.Follower()
	client := survivor.Client()
	play(t, client, `
		SEQ.RULE SET inv MODE gapless LEDGER yes FORMAT R{n:4} => OK
		SEQ.NEXT inv ONCE =HYPERLINK("x") => R0001
		INCRBY inv 1000 => 1001
		INCRBY inv 999 => 2000`)
	const reason = "zurück, \"doppelt\""
	succeeds(t, client.Do(t.Context(), "SEQ.VOID", "inv", "R1500", reason).Err())
	cluster.Leader().Kill()
	cluster.Leader()
	backup := filepath.Join(t.TempDir(), "backup")
	testcluster.MustCLI(t, "backup", backup, "--addr", survivor.Addr)

	restored := testcluster.NewNode(t, "restored", testcluster.Options{})
	testcluster.MustCLI(t, "restore", backup, "--data", restored.Dir, "--skip", "100")
	mustImport(t, restored.Start(), writeExport(t, "key,value\ninv,2100\n"))
	play(t, restored.Client(), `
		SEQ.NEXT inv ONCE =HYPERLINK("x") => R0001
		SEQ.NEXT inv => R2101`)
	rows, err := csv.NewReader(strings.NewReader(testcluster.MustCLI(t, "ledger", "inv", "--addr", restored.Addr))).ReadAll()
	succeeds(t, err)
	var entries []struct {
		Position                   int
		ID, State, Request, Reason string
	}
	succeeds(t, json.Unmarshal([]byte(testcluster.MustCLI(t, "ledger", "inv", "--json", "--addr", restored.Addr)), &entries))
	if len(rows) != 2003 || len(entries) != 2002 {
		t.Fatalf("got %d rows and %d entries", len(rows), len(entries))
	}
	for i, e := range entries[:2000] {
		if id := fmt.Sprintf("R%04d", i+1); e.Position != i+1 || e.ID != id || rows[i+1][2] != id {
			t.Fatalf("entry %d is %+v, and its row %q", i+1, e, rows[i+1])
		}
	}
	if rows[1][6] != `'=HYPERLINK("x")` || entries[0].Request != `=HYPERLINK("x")` || rows[1500][8] != reason || entries[1499].State != "void" {
		t.Errorf("got %q and %q, and %+v and %+v", rows[1], rows[1500], entries[0], entries[1499])
	}
	mentions(t, strings.Join(rows[2001], ","), "2001,skipped,,2001,2100,", "raised")
	if output, ok := testcluster.CLI(t, "ledger", "other", "--addr", restored.Addr); ok || !strings.HasPrefix(output, "incrd: other has no ledger") {
		t.Errorf("got %q", output)
	}
}
