package uuids

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/uuid"
)

func typed(t *testing.T, prefix string) Form {
	t.Helper()
	form, err := TypeID(prefix)
	if err != nil {
		t.Fatalf("%q: %v", prefix, err)
	}
	return form
}

// The TypeIDs are among the test vectors of that specification.
func TestKnownBitsGiveKnownTexts(t *testing.T) {
	for _, c := range []struct {
		form       Form
		bits, want string
	}{
		{typed(t, ""), "00000000-0000-0000-0000-000000000020", "00000000000000000000000010"},
		{typed(t, "prefix"), "0110c853-1d09-52d8-d73e-1194e95b5f19", "prefix_0123456789abcdefghjkmnpqrs"},
		{typed(t, "prefix"), "01890a5d-ac96-774b-bcce-b302099a8057", "prefix_01h455vb4pex5vsknk084sn02q"},
		{ULID(), "01890a5d-ac96-774b-bcce-b302099a8057", "01H455VB4PEX5VSKNK084SN02Q"},
		{ULID(), "ffffffff-ffff-ffff-ffff-ffffffffffff", "7ZZZZZZZZZZZZZZZZZZZZZZZZZ"},
		{V7(), "01890a5d-ac96-774b-bcce-b302099a8057", "01890a5d-ac96-774b-bcce-b302099a8057"},
		{V7().WithoutDashes(), "01890a5d-ac96-774b-bcce-b302099a8057", "01890a5dac96774bbcceb302099a8057"},
	} {
		if got := string(c.form.appendText(nil, uuid.MustParse(c.bits))); got != c.want {
			t.Errorf("%s: got %s, want %s", c.bits, got, c.want)
		}
	}
}

func TestATypeIDsPrefixFollowsTheSpecification(t *testing.T) {
	for _, prefix := range []string{"a", "api_key", "a__b"} {
		typed(t, prefix)
	}
	if id := typed(t, strings.Repeat("a", 63)).Append(nil); len(id) != MaxBytes {
		t.Errorf("%s has %d bytes", id, len(id))
	}
	for _, prefix := range []string{"_", "_a", "a_", "User", "v2", "a-b", "a b", "é", "a\n", strings.Repeat("a", 64)} {
		if _, err := TypeID(prefix); err == nil {
			t.Errorf("%q was accepted", prefix)
		}
	}
}

func TestConcurrentCallersGetDistinctIDsThatRise(t *testing.T) {
	const callers, each = 4, 2000
	for shape, form := range map[string]Form{
		`^0[0-9A-HJKMNP-TV-Z]{25}$`: ULID(),
		// The eleventh symbol holds the version, and the fourteenth the variant.
		`^user_0\w{9}[ef]\w\w[89abrstv]\w{12}$`:   typed(t, "user"),
		`^\w{8}-\w{4}-7\w{3}-[89ab]\w{3}-\w{12}$`: V7(),
	} {
		var group sync.WaitGroup
		lists := make([][]string, callers)
		for i := range lists {
			group.Go(func() {
				for range each {
					lists[i] = append(lists[i], string(form.Append(nil)))
				}
				if !slices.IsSorted(lists[i]) {
					t.Errorf("the IDs from %s on do not rise", lists[i][0])
				}
			})
		}
		group.Wait()
		all := slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
		if matches := regexp.MustCompile(shape).MatchString; len(all) != callers*each || slices.ContainsFunc(all, func(id string) bool { return !matches(id) }) {
			t.Errorf("%s: %d distinct IDs, from %s on", shape, len(all), all[0])
		}
	}
}

func TestULIDsCountOnUntilTheClockPassesThem(t *testing.T) {
	const lastMs = 0x01890a5dac96
	nowMs := int64(0)
	s := ulidSequence{now: func() time.Time { return time.UnixMilli(nowMs) }, last: uuid.MustParse("01890a5d-ac96-ffff-ffff-fffffffffffd")}
	for _, step := range []struct {
		nowMs int64
		want  string
	}{
		{lastMs, "01890a5d-ac96-ffff-ffff-fffffffffffe"},
		{lastMs - 5000, "01890a5d-ac96-ffff-ffff-ffffffffffff"},
		{lastMs, "01890a5d-ac97-0000-0000-000000000000"},
		{lastMs + 1, "01890a5d-ac97-0000-0000-000000000001"},
	} {
		nowMs = step.nowMs
		if got := uuid.UUID(s.next()).String(); got != step.want {
			t.Fatalf("got %s, want %s", got, step.want)
		}
	}
	nowMs = lastMs + 2
	other := ulidSequence{now: s.now, last: s.last}
	if a, b := uuid.UUID(s.next()), uuid.UUID(other.next()); !strings.HasPrefix(a.String(), "01890a5d-ac98-") || a == b {
		t.Errorf("in a new millisecond, two nodes give %s and %s", a, b)
	}
}
