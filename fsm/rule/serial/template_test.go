package serial

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"
)

func TestRender(t *testing.T) {
	at := time.Date(2026, 1, 5, 23, 4, 9, 0, time.UTC).UnixMilli()
	for text, want := range map[string]string{
		"":                               "42",
		"INV-{yyyy}{mm}{dd}-{n:6}":       "INV-20260106-000042",
		"{n:1}/{yy}":                     "42/26",
		"{dd}.{mm}.{yy} {hh}{mi}{ss}{n}": "06.01.26 07040942",
	} {
		template, err := Compile(Spec{Format: text})
		if got := template.Render(nil, localStamp(at, 8*3600), 42); err != nil || got != want {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func TestTemplatesThatCouldRepeatAreRefused(t *testing.T) {
	for _, text := range []string{
		"INV", "{n}{n}", "{mm}{dd}{n}", "{yyyy}{dd}{n}", "{n", "n}", "{n:0}", "{n:21}", "{week}{n}", "{}{n}", strings.Repeat("x", 300) + "{n}",
	} {
		if _, err := Compile(Spec{Format: text}); err == nil || !strings.HasPrefix(err.Error(), "FORMAT") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestZonesThatDependOnTheHostAreRefused(t *testing.T) {
	for _, name := range []string{"", "Local", "localtime", "../etc/passwd"} {
		if _, err := LoadZone(name); err == nil {
			t.Errorf("%q was accepted", name)
		}
	}
}

const secret = "sixteen byte key"

func compile(t *testing.T, spec Spec) *Template {
	t.Helper()
	template, err := Compile(DecodeSpec(spec.Encode()))
	if err != nil {
		t.Fatalf("%+v: %v", spec, err)
	}
	return &template
}

func TestLaterFields(t *testing.T) {
	const april6 = 406 - newYear
	for _, c := range []struct {
		spec       Spec
		stamp      Stamp
		n          int64
		id, period string
	}{
		{Spec{Format: "{fy}-{fyend:2}/{n:3}", YearStart: april6}, 20270405235959, 7, "2026-27/007", "2026"},
		{Spec{Format: "{fy}-{fyend:2}/{n:3}", YearStart: april6}, 20270406000000, 7, "2027-28/007", "2027"},
		{Spec{Format: "{fy:2}{fyend}-{n}"}, 20270406000000, 7, "272027-7", "2027"},
		{Spec{Format: "{yy}{mm}-{n}", Reset: Yearly}, 20271130000000, 7, "2711-7", "2027"},
		{Spec{Format: "{yy}{mm}-{n}", Reset: Yearly, YearStart: 401 - newYear}, 20270330000000, 7, "2703-7", "2026"},
		{Spec{Format: "{dd}.{mm}/{n}", Reset: Never}, 20280229000000, 7, "29.02/7", ""},
		{Spec{Format: "{wyyyy}-W{ww}-{n}"}, 20270103235959, 7, "2026-W53-7", "202653"},
		{Spec{Format: "{wyyyy}-W{ww}-{n}"}, 20270104000000, 7, "2027-W01-7", "202701"},
		{Spec{Format: "{ww}/{wyyyy}/{n}"}, 20241230000000, 7, "01/2025/7", "202501"},
		{Spec{Format: "{yy}{mm}-{ww}-{n}"}, 20270101000000, 7, "2701-53-7", "202653"},
		{Spec{Format: "{yy}{mm}{dd}-{n}", Reset: Weekly}, 20270101000000, 7, "270101-7", "202653"},
		{Spec{Format: "{yy}{mm}{dd}-{ww}-{n}"}, 20270101000000, 7, "270101-53-7", "20270101"},
		{Spec{Format: "{yy}{ww}-{n}", Reset: Yearly}, 20270101000000, 7, "2753-7", "2027"},
		{Spec{Format: "{mm}{dd}{ww}-{n}", Reset: Never}, 20261231000000, 7, "123153-7", ""},
		{Spec{Format: "{key}/{n:4}", KeyPart: KeyPart{4, 4}}, 0, -7, "acme/-007", ""},
		{Spec{Format: "{n}{check}"}, 0, 7992739871, "79927398713", ""},
		{Spec{Format: "{check}-{n:12}", Alphabet: Base62}, 0, 7992739871, "3-007992739871", ""},
	} {
		template, key := compile(t, c.spec), []byte("org:acme:inv")
		id := template.Render(key, c.stamp, c.n)
		s, err := template.Decode(key, id)
		if id != c.id || err != nil || s != (Serial{template.PeriodOf(c.stamp), c.n}) || template.Name(s.Period) != c.period {
			t.Errorf("%+v: %q decodes to %+v, %v", c, id, s, err)
		}
	}
}

// Every mix of date fields, RESET and YEARSTART is refused if and only if two periods would look alike.
func TestATemplateIsAcceptedIfItsFieldsTellThePeriod(t *testing.T) {
	names := []string{"{yyyy}", "{mm}", "{dd}", "{hh}", "{fy:2}", "{fyend}"}
	var stamps []Stamp
	for at := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC); at.Year() < 2028; at = at.AddDate(0, 0, 1) {
		if at.Day() <= 7 || at.Day() >= 30 {
			stamps = append(stamps, stampOf(at), stampOf(at.Add(time.Hour)))
		}
	}
	for mix := 1; mix < 1<<len(names); mix++ {
		format := ""
		for i, name := range names {
			format += strings.Repeat(name, mix>>i&1)
		}
		for _, start := range []YearStart{0, 401 - newYear, 406 - newYear} {
			shown := compile(t, Spec{Format: format + "{n}", Reset: Never, YearStart: start})
			for reset := Yearly; reset <= Weekly; reset++ {
				periods := compile(t, Spec{Format: "{yyyy}{mm}{dd}{hh}{n}", Reset: reset, YearStart: start})
				template, err := Compile(Spec{Format: format + "{n}", Reset: reset, YearStart: start})
				seen, repeats := map[string]Period{}, false
				for _, stamp := range stamps {
					id, period := shown.Render(nil, stamp, 1), periods.PeriodOf(stamp)
					repeats = repeats || seen[id] != 0 && seen[id] != period
					if err == nil && seen[id] == 0 {
						if s, _ := template.Decode(nil, id); s.Period != period {
							t.Fatalf("%s, %s from %s: %s of %d decodes to %d", format, ResetNames[reset], start, id, period, s.Period)
						}
					}
					seen[id] = period
				}
				if repeats && err == nil || !repeats && err != nil {
					t.Errorf("%s, %s from %s: repeats: %v, refusal: %v", format, ResetNames[reset], start, repeats, err)
				}
			}
		}
	}
}

func TestACounterInALaterPeriodShowsThatPeriodsStart(t *testing.T) {
	template := compile(t, Spec{Format: "{yyyy}{mm}{dd}-{n}", Reset: Yearly, YearStart: 406 - newYear})
	march := time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC).UnixMilli()
	if id := template.Render(nil, template.Stamp(2026e10, march, 0), 1); id != "20260406-1" {
		t.Errorf("got %s", id)
	}
}

func TestAllCodesOfSixDigitsAreDistinctAndDecode(t *testing.T) {
	template, key := compile(t, Spec{Format: "{code:6}", Secret: secret}), []byte("ticket")
	if template.Last() != 999_999 {
		t.Fatalf("the last number is %d", template.Last())
	}
	seen, rising, previous := make([]bool, template.Last()+1), 0, 0
	for n := range template.Last() + 1 {
		id := template.Render(key, 0, n)
		value, _ := strconv.Atoi(id)
		if s, err := template.Decode(key, id); len(id) != 6 || seen[value] || err != nil || s.Number != n {
			t.Fatalf("%d gives %q, which decodes to %d, %v", n, id, s.Number, err)
		}
		if value > previous {
			rising++
		}
		seen[value], previous = true, value
	}
	if rising < 490_000 || rising > 510_000 {
		t.Errorf("%d codes are above the one before", rising)
	}
}

func TestACheckSymbolCatchesEveryWrongSymbol(t *testing.T) {
	for _, alphabet := range alphabetsFrom(4) {
		template := coded(t, "{code:10}{check}", alphabet)
		id := template.Render(nil, 0, 1042)
		for i := range id {
			for _, symbol := range template.alphabet.symbols {
				typed := id[:i] + string(symbol) + id[i+1:]
				if _, err := template.Decode(nil, typed); errors.Is(err, ErrCheck) == (typed == id) {
					t.Errorf("%s for %s: %v", typed, id, err)
				}
			}
		}
	}
}

func TestBase32ReadsWhatPeopleType(t *testing.T) {
	template := compile(t, Spec{Format: "TK-{code:20}{check}", Alphabet: Base32, Secret: secret})
	for n := int64(math.MaxInt64); n > math.MaxInt64-50; n-- {
		id := template.Render(nil, 0, n)
		typed := strings.NewReplacer("0", "o", "1", "l").Replace(strings.ToLower(id))
		if s, err := template.Decode(nil, typed); err != nil || s.Number != n || !template.SameID(id, typed) {
			t.Errorf("%s gives %d, %v", typed, s.Number, err)
		}
	}
}

func TestDecodeRefusesOtherShapes(t *testing.T) {
	template := compile(t, Spec{Format: "INV-{yy}{mm}{dd}-{n:4}"})
	for _, id := range []string{
		"", "INV-260105-", "INV-260105-42", "INV-260105-00042", "inv-260105-0042", "INV-260230-0042", "INV-261305-0042",
		"INV-260105-+042", "INV-260105-0042 ", "INV-2601x5-0042", "INV-260105-99999999999999999999",
	} {
		if s, err := template.Decode(nil, id); !errors.Is(err, ErrShape) {
			t.Errorf("%q gives %+v, %v", id, s, err)
		}
	}
}

// Templates that continue one another never write two numbers alike, and each finds the other's IDs.
func TestTemplatesThatContinueShareNoID(t *testing.T) {
	pieces, key := []string{"", "", "1", "0", "-", "A", "A1", "1-", "{key}", "{check}"}, []byte("k1")
	var templates []*Template
	for _, before := range pieces[1:] {
		for _, field := range []string{"{n}", "{n:2}"} {
			for _, after := range pieces[1:] {
				if template, err := Compile(Spec{Format: before + field + after}); err == nil {
					templates = append(templates, &template)
				}
			}
		}
	}
	pairs := 0
	for _, a := range templates {
		for _, b := range templates {
			if a == b || !b.Continues(a, key) {
				continue
			}
			pairs++
			for _, n := range []int64{0, 1, 10, 11, 101, 1001} {
				id := a.Render(key, 0, n)
				if s, err := b.Locate(key, id); err != nil || s.Number != n {
					t.Fatalf("%v wrote %d as %s, and %v finds %d, %v", a.parts, n, id, b.parts, s.Number, err)
				}
				if s, err := b.Decode(key, id); err == nil && s.Number != n && s.Number >= 0 {
					t.Fatalf("%v wrote %d as %s, and so does %v write %d", a.parts, n, id, b.parts, s.Number)
				}
			}
		}
	}
	if pairs < 100 {
		t.Errorf("only %d pairs continue", pairs)
	}
}
