package e2e

import (
	"strings"
	"testing"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/testing/testcluster"
)

// refusedImport requires a dry run and a real one to fail alike, and to change no counter or rule.
func refusedImport(t *testing.T, node *testcluster.Node, args []string, parts ...string) {
	t.Helper()
	client := node.Client()
	before := everyCounter(t, client)
	mentions(t, failedImport(t, node, append(args, "--dry-run")...), parts...)
	mentions(t, failedImport(t, node, args...), append(parts, "nothing was imported")...)
	if after := everyCounter(t, client); after != before {
		t.Fatalf("the import has changed %s to %s", before, after)
	}
}

func TestImportGivesAStrideOnlyWhereNoRuleIsAgainstIt(t *testing.T) {
	t.Parallel()
	const gapless, own = "MODE gapless INCREMENT 2 OFFSET 1", `SEQ.RULE SET "ord:id" INCREMENT`
	for name, c := range map[string]struct{ rules, advice, remedy, next string }{
		"a gapless prefix":     {"ord:* MODE gapless", gapless, gapless, "43"},
		"a gapless key":        {"ord:id MODE gapless", "INCREMENT 1", "INCREMENT 1", "42"},
		"a gapless stride":     {"ord:* MODE gapless INCREMENT 3", gapless, gapless, "43"},
		"a tally":              {"ord:* TALLY yes", "TALLY no", "TALLY no", "43"},
		"an heir to a stride":  {"* INCREMENT 2; ord:id MAX 100", own, "INCREMENT 2 OFFSET 0", "42"},
		"an heir to rewinds":   {"ord:* REWIND allow", `SEQ.RULE SET "ord:id" REWIND`, "REWIND refuse", "43"},
		"an heir to deletions": {"ord:* PROTECT no; ord:id MAX 100", `SEQ.RULE SET "ord:id" PROTECT`, "PROTECT auto", "43"},
	} {
		t.Run(name, func(t *testing.T) {
			node := testcluster.Alone(t, testcluster.Options{})
			client := node.Client()
			for rule := range strings.SplitSeq(c.rules, ";") {
				configure(t, client, "SEQ.RULE SET "+rule)
			}
			source := writeExport(t, "biz_type,max_id,delta,remainder\na,1,2,0\nord:id,41,2,1\n")
			refusedImport(t, node, []string{source}, `"ord:id"`, c.advice)

			configure(t, client, "SEQ.RULE SET ord:id "+c.remedy)
			dryThenReal(t, node, source)
			expect(t, client, "INCR ord:id", c.next)
			mentions(t, do(t, client, "SET ord:id 0"), "refusing to rewind")
		})
	}
}

func TestAnImportedStrideLeavesTheOtherOptionsInherited(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	client := node.Client()
	configure(t, client, "SEQ.RULE SET * CREATE strict", "SEQ.RULE SET c* MAX none", "SEQ.RULE SET *n CREATE strict STEP 20 REWIND allow")
	mustImport(t, node, importSample("tiny_id_info.csv"))
	play(t, client, `
		SEQ.RULE SET * FORMAT C-{n} => OK
		SEQ.NEXT coupon => C-300003`)
	mentions(t, do(t, client, "SET coupon 0"), "refusing to rewind")
}

func TestImportWarnsOfAKeyBeyondAWidthThatIsItsMAX(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{})
	configure(t, node.Client(), "SEQ.RULE SET acct:* FORMAT INV{key}{n:3}")
	mentions(t, dryThenReal(t, node, writeExport(t, "key,value\nacct:1,999\n")), `"acct:1" will have no ID left`)
	mentions(t, do(t, node.Client(), "SEQ.NEXT acct:1"), "MAX of 999")
}

func TestImportRefusesATokenThatIsAnothersNameOrID(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{Password: "admin"})
	configure(t, node.Client(), "SEQ.TOKEN ADD first a NAME s3cret")
	tokens := do(t, node.Client(), "SEQ.TOKEN LIST")
	for _, token := range []string{"s3cret", op.HashToken([]byte("first")).ID(), op.HashToken([]byte("second")).ID()} {
		source := writeExport(t, "key,value\na,1\ntoken,biz_type\nsecond,a\n"+token+",b\n")
		refusedImport(t, node, []string{source}, `a token of "b" is another token's name or id`)
		expect(t, node.Client(), "SEQ.TOKEN LIST", tokens)
	}
}

func TestAnImportedKeyEndsOnlyIfItsSourceDoes(t *testing.T) {
	t.Parallel()
	source, url := importSource(t)
	configure(t, source, "SET id 41", "SET limiter 7 EX 10000")
	node := testcluster.Alone(t, testcluster.Options{})
	mustImport(t, node, url)
	play(t, node.Client(), `
		DEL id => REFUSED refusing to delete*
		EXPIRE id 100 => REFUSED refusing to expire*
		INCR id => 42
		INCR limiter => 8
		EXPIRE limiter 20000 => 1
		DEL limiter => 1`)
}

func TestImportCheckTrustsSTARTOnlyWhereSETNXHeedsIt(t *testing.T) {
	t.Parallel()
	source := writeExport(t, "key,value\nid,41\n")
	node := testcluster.Alone(t, testcluster.Options{})
	configure(t, node.Client(), "SEQ.RULE SET id START 42")
	mustImport(t, node, source, "--check")
	play(t, node.Client(), `
		SETNX id 0 => 1
		INCR id => 42`)

	t.Run("the release", func(t *testing.T) {
		released := testcluster.Alone(t, testcluster.Options{Binary: testcluster.Released(t)})
		configure(t, released.Client(), "SEQ.RULE SET id START 42")
		mentions(t, failedImport(t, released, source, "--check"), `"id" is missing`, "SETNX")
		configure(t, released.Client(), "SEQ.FLOOR 41")
		mustImport(t, released, source, "--check")
		play(t, released.Client(), `
			SETNX id 0 => 1
			INCR id => 42`)
	})
}
