package fsm

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
)

func TestAFiscalYearRestartsOnItsFirstDay(t *testing.T) {
	h := newHarness(t)
	h.setRule("inv:*", "FORMAT", "{key}/{fy}-{fyend:2}/{mm}/{n:3}", "RESET", "yearly", "YEARSTART", "04-01", "ZONE", "Asia/Kolkata")
	h.serials("inv:acme", "acme/2025-26/03/001", "acme/2025-26/03/002")
	h.now = time.Date(2026, 3, 31, 18, 30, 0, 0, time.UTC)
	h.serials("inv:acme", "acme/2026-27/04/001")
	h.now = time.Date(2027, 1, 1, 12, 0, 0, 0, time.UTC)
	h.serials("inv:acme", "acme/2026-27/01/002")
	h.serials("inv:zed", "zed/2026-27/01/001")
	h.refused(h.ruleOp("x", "FORMAT", "{yyyy}-{n}", "RESET", "yearly", "YEARSTART", "04-01"), "no {fy}")
	h.refused(h.ruleOp("x", "FORMAT", "{n}", "RESET", "daily"), "would repeat")
	h.refused(h.ruleOp("x", "FORMAT", "{mm}{n}"), "would repeat")
	h.setRule("x", "FORMAT", "{mm}-{n}", "RESET", "never")
	h.serials("x", "01-1")
	h.now = h.now.Add(year)
	h.serials("x", "01-2")
}

func TestATenantWithARuleOfItsOwnKeepsItsName(t *testing.T) {
	h := newHarness(t)
	h.want(new(patchOf(t, "FORMAT", "{key}-{n}")).Op([]byte("org:*:inv")), 0)
	h.serials("org:7:inv", "7-1")
	h.setRule("org:7:inv", "MAX", "99")
	h.reopen()
	h.serials("org:7:inv", "7-2")
	h.setRule("own", "FORMAT", "{key}-{n}")
	h.serials("own", "own-1")
}

func patchOf(t *testing.T, name, value string) (patch rule.Patch) {
	if err := patch.Set(name, value); err != nil {
		t.Fatal(err)
	}
	return patch
}

func TestAFormatChangesOnALiveKeyOnlyWhereNoIDCanRepeat(t *testing.T) {
	for _, c := range []struct {
		from, change string
		next         string // empty if the change is refused
	}{
		{"FORMAT {n:3}", "FORMAT {n:5}", "00002"},
		{"FORMAT none", "FORMAT INV-{n:2}", "INV-02"},
		{"FORMAT 1{n:3}", "FORMAT 1{n:4}", "10002"},
		{"FORMAT A{yy}-{n}", "FORMAT {yy}/{n:2} RESET yearly", "26/02"},
		{"FORMAT A{n}", "ZONE Asia/Tokyo SECRET " + testSecret, "A2"},
		{"FORMAT 1{n:3}", "FORMAT {n}", ""},
		{"FORMAT {n}", "FORMAT {n}{check}", ""},
		{"FORMAT {n:6}", "FORMAT {code:6}", ""},
		{"FORMAT {yy}-{n}", "FORMAT {n}-{yy}", ""},
		{"FORMAT {yy}{mm}-{n} RESET yearly", "RESET monthly", ""},
		{"FORMAT {fy}-{n}", "YEARSTART 04-01", ""},
		{"FORMAT {yy}-{n}", "ZONE Asia/Tokyo", ""},
		{"FORMAT {code:6}", "SECRET " + testSecret, ""},
		{"FORMAT {code:6}", "ALPHABET base32", ""},
		{"FORMAT {code:6}", "FORMAT {code:7}", ""},
		{"FORMAT A{n} START -1", "FORMAT A-{n} START 1", ""},
	} {
		t.Run(c.from+" to "+c.change, func(t *testing.T) {
			h := newHarness(t)
			h.setRule("k*", strings.Fields(c.from)...)
			h.run(keyOp(op.KindNext, "k", 0))
			if c.next == "" {
				h.run(keyOp(op.KindRaise, "k", 5))
				h.refused(h.ruleOp("k*", strings.Fields(c.change)...), "use a new key")
				return
			}
			h.setRule("k*", strings.Fields(c.change)...)
			h.serials("k", c.next)
		})
	}
}

func TestACodeKeepsItsSecretAndEndsAfterItsLast(t *testing.T) {
	h := newHarness(t)
	h.setRule("a", "FORMAT", "{code:12}")
	secret := h.Rule([]byte("a")).Spec().Secret
	h.run(keyOp(op.KindNext, "a", 0))
	h.setRule("a", "FORMAT", "T-{code:12}")
	h.refused(keyOp(op.KindRuleDel, "a", 0), "could repeat")
	h.setRule("b", "FORMAT", "{code:6}")
	a := h.Rule([]byte("a"))
	if len(secret) != 32 || a.Spec().Secret != secret || strings.Contains(fmt.Sprint(a.Settings()), "secret") {
		t.Errorf("the secrets are %x, then %x; listed: %v", secret, a.Spec().Secret, a.Settings())
	}
	h.run(keyOp(op.KindRaise, "b", 999_998))
	h.want(keyOp(op.KindNext, "b", 0), 999_999)
	h.refused(keyOp(op.KindNext, "b", 0), "the last number of its {code}")
	h.run(h.ruleOp("c", "FORMAT", "{code:6}"), keyOp(op.KindSet, "c", -5))
	h.refused(keyOp(op.KindNext, "c", 0), "below 0")
	h.refused(h.ruleOp("d", "FORMAT", "{code:5}"), "a million")
}

func TestTheNewFieldsNeedFormat2(t *testing.T) {
	for format, want := range map[string]dataformat.Version{"{yy}{n:3}": dataformat.V1, "{key}-{n}": dataformat.V2, "{fy}{n}": dataformat.V2, "{n}{check}": dataformat.V2, "{code:6}": dataformat.V2} {
		if got := new(patchOf(t, "FORMAT", format)).Needs(); got != want {
			t.Errorf("%s needs format %d", format, got)
		}
	}
}

func TestAKeyThatHasBeenBelowZeroKeepsItsFormat(t *testing.T) {
	h := newHarness(t)
	h.setRule("old", "FORMAT", "A{n}", "START", "-1")
	h.serials("old", "A-1", "A0")
	h.commit(1, activation(dataformat.Newest()))
	h.run(h.ruleOp("new", "FORMAT", "A{n}"), keyOp(op.KindSet, "new", -2))
	h.serials("new", "A-1", "A0")
	h.refused(h.ruleOp("old", "FORMAT", "A-{n}"), "fixed")
	h.refused(h.ruleOp("new", "FORMAT", "A-{n}"), "fixed")
}
