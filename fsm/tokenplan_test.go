package fsm

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/codec"
)

func hashOf(secret string) op.TokenHash { return op.HashToken([]byte(secret)) }

// tokenSpecs reads edits such as "shop=A,B =C -till": a name, then its secrets. A - deletes.
func tokenSpecs(text string) (specs []op.TokenSpec) {
	for word := range strings.FieldsSeq(text) {
		word, deletes := strings.CutPrefix(word, "-")
		name, secrets, _ := strings.Cut(word, "=")
		spec := op.TokenSpec{Name: name, Access: op.AccessIssue}
		for secret := range strings.FieldsFuncSeq(secrets, func(r rune) bool { return r == ',' }) {
			spec.Secrets = append(spec.Secrets, hashOf(secret))
		}
		if !deletes {
			spec.Patterns = []string{"k*"}
		}
		specs = append(specs, spec)
	}
	return specs
}

func (h *harness) applyTokens(edits []op.TokenSpec) (failed int, res op.Result) {
	h.edit(func(t *txn) {
		var commit func()
		if commit, failed, res = t.planTokens(edits); res.Code == op.OK {
			commit()
		}
	})
	return failed, res
}

func TestASetOfTokenEditsLeavesTheSameTokensInAnyOrder(t *testing.T) {
	for _, tc := range []struct {
		before, edits, after string
		// heirs gives, for each secret, the earlier secret whose token's identity it has. Without one, the identity is new.
		heirs string
	}{
		{"a=A", "a=A,B", "a=A,B", "A:A B:A"},
		{"a=A", "a=B", "a=B", "B:A"},
		{"a=A", "-a b=A", "b=A", "A:A"},
		{"a=A", "a=C b=A", "a=C b=A", "A:A C:"},
		{"a=A b=B", "a=B b=A", "a=B b=A", "A:A B:B"},
		{"a=A,B", "a=B b=A", "a=B b=A", "B:A A:"},
		{"a=A,B", "-a x=B y=A", "x=B y=A", "B:A A:"},
		{"=A", "a=A,B", "a=A,B", "B:A"},
		{"a=A", "-a =A", "=A", "A:A"},
		{"=A a=B", "-=A -=B -nobody", "a=B", "B:B"},
	} {
		for _, reversed := range []bool{false, true} {
			h, edits := newHarness(t), tokenSpecs(tc.edits)
			if reversed {
				slices.Reverse(edits)
			}
			h.applyTokens(tokenSpecs(tc.before))
			earlier := map[op.TokenHash]op.TokenHash{}
			for _, token := range h.reaches() {
				earlier[token.Identity] = token.Secrets[0]
			}
			if _, res := h.applyTokens(edits); res.Code != op.OK {
				t.Fatalf("%+v: %s", tc, res.Text)
			}
			inMemory := h.reaches()
			h.reopen()
			if !reflect.DeepEqual(h.Tokens(), tokenSpecs(tc.after)) || !reflect.DeepEqual(h.reaches(), inMemory) {
				t.Errorf("%+v leaves %+v in memory, and %+v in the rows", tc, inMemory, h.reaches())
			}
			for pair := range strings.FieldsSeq(tc.heirs) {
				secret, from, _ := strings.Cut(pair, ":")
				if got, inherits := earlier[h.Reach(hashOf(secret)).Identity]; inherits != (from != "") || inherits && got != hashOf(from) {
					t.Errorf("%+v: %s has the wrong identity", tc, secret)
				}
			}
		}
	}
}

func TestAFaultyTokenEditIsNamedAndNothingChanges(t *testing.T) {
	h := newHarness(t)
	h.applyTokens(tokenSpecs("a=A =U"))
	before := h.snapshot()
	for edit, cause := range map[string]op.Cause{
		"b=A": op.Invalid, "=A": op.Invalid, "ok=C": op.Invalid, "b=OK": op.Invalid, "b=B,B": op.Invalid, "b=B,C,D": op.Invalid,
		"b": op.Invalid, "=B,C": op.Invalid, "no:colon=B": op.Invalid,
		"b=a": op.UnsafeChange, "b=b": op.UnsafeChange, "U=B": op.UnsafeChange,
		"b=" + hashOf("A").ID(): op.UnsafeChange, "b=" + hashOf("OK").ID(): op.UnsafeChange,
	} {
		if failed, res := h.applyTokens(tokenSpecs("ok=OK " + edit)); failed != 1 || res.Cause() != cause {
			t.Errorf("%s: edit %d got %+v, want the cause %v", edit, failed, res, cause)
		}
	}
	wide := tokenSpecs("b=B")
	for i := range maxTokenPatterns {
		wide[0].Patterns = append(wide[0].Patterns, fmt.Sprint(i))
	}
	if _, res := h.applyTokens(wide); res.Cause() != op.OverLimit {
		t.Errorf("too many patterns got %+v", res)
	}
	dryRun := txn{state: new(h.State()), catalog: h.Catalog, format: dataformat.V3}
	if _, _, res := dryRun.planTokens(tokenSpecs("-a b=A,B")); res.Code != op.OK {
		t.Errorf("a plan without rows got %+v", res)
	}
	if !slices.Equal(h.snapshot(), before) || !reflect.DeepEqual(h.Tokens(), tokenSpecs("=U a=A")) {
		t.Errorf("the tokens have changed to %+v", h.Tokens())
	}
}

func TestAnEditKeepsALiteralPatternOfFormat1(t *testing.T) {
	h := format1Harness(t)
	h.want(op.Op{Kind: op.KindTokenAdd, Key: []byte(hashOf("A")), Arg: []byte("a*b")}, 0)
	h.commit(1, activation(dataformat.V3))
	edit := h.Tokens()[0]
	edit.Name, edit.Patterns = "a", append(edit.Patterns, "c*d")
	decoded := op.ReadTokenSpec(codec.NewReader(edit.Append(nil)))
	if _, res := h.applyTokens([]op.TokenSpec{decoded}); res.Code != op.OK || !reflect.DeepEqual(decoded, edit) {
		t.Fatalf("%+v got %+v", decoded, res)
	}
	for key, want := range map[string]bool{"a*b": true, "axb": false, "cxd": true} {
		if h.NamedToken("a").Permits(new(incr(key))) != want {
			t.Errorf("the token must permit %s: %t", key, want)
		}
	}
}

func TestFormat2HasNoneOfTheLaterTokenOperations(t *testing.T) {
	h := format1Harness(t)
	h.commit(1, activation(dataformat.V2))
	void := op.Void([]byte("k"), []byte("1"), []byte("typo"))
	void.RequireTaker(hashOf("A"))
	for _, later := range []op.Op{
		void, op.TokenAdd(hashOf("A"), []byte("*")).WithTokenSettings(nil, op.AccessRead),
		op.TokenChange{Verb: op.AddSecret, Secret: hashOf("B")}.Op(),
	} {
		h.stops(entryIn(dataformat.V2, later), "format 2 has no such operation")
	}
}
