package serial

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

func TestAFormatThatHidesTheWeekIsRefusedWithTheRemedy(t *testing.T) {
	for spec, remedy := range map[Spec]string{
		{Format: "{yyyy}-{ww}-{n}"}:                  "use {wyyyy} with {ww}",
		{Format: "{yy}{ww}{n}", Reset: Weekly}:       "use {wyyyy} with {ww}",
		{Format: "{fy}{ww}{n}", YearStart: 300}:      "both {wyyyy} and {ww}",
		{Format: "{ww}-{n}"}:                         "both {wyyyy} and {ww}",
		{Format: "{wyyyy}-{n}"}:                      "both {wyyyy} and {ww}",
		{Format: "{n}", Reset: Weekly}:               "both {wyyyy} and {ww}",
		{Format: "{wyyyy}{mm}{dd}-{n}"}:              "without {yyyy}",
		{Format: "{wyyyy}{ww}-{n}", Reset: Yearly}:   "no {yyyy}",
		{Format: "{yyyy}{ww}-{n}", Reset: Monthly}:   "no {mm}",
		{Format: "{wyyyy}{ww}{hh}{n}", Reset: Daily}: "no {yyyy}",
	} {
		if _, err := Compile(spec); !strings.Contains(fmt.Sprint(err), remedy) {
			t.Errorf("%s, %s: got %v", spec.Format, ResetNames[spec.Reset], err)
		}
	}
}

// No accepted mix of week fields with the others shows two periods alike, and StampOf knows when a period shows one date.
func TestAcceptedWeekFieldsTellThePeriod(t *testing.T) {
	var stamps []Stamp
	for _, y := range []int{2024, 2025, 2026, 2027} { // 2024 has two weeks 01, and 2026 has 53 weeks
		for d := -7; d <= 7; d++ {
			stamps = append(stamps, stampOf(time.Date(y, 1, d, 0, 0, 0, 0, time.UTC)), stampOf(time.Date(y, 4, d, 23, 0, 0, 0, time.UTC)))
		}
	}
	names, accepted := []string{"{yy}", "{mm}", "{dd}", "{fy}", "{ww}", "{wyyyy}"}, 0
	for mix := 1 << 4; mix < 1<<len(names); mix++ {
		format := "{n}"
		for i, name := range names {
			format += strings.Repeat(name, mix>>i&1)
		}
		for _, start := range []YearStart{0, 406 - newYear} {
			for reset := Auto; reset <= Weekly; reset++ {
				template, err := Compile(Spec{Format: format, Reset: reset, YearStart: start})
				if err != nil {
					continue
				}
				accepted++
				for _, stamp := range stamps {
					id, period := template.Render(nil, stamp, 1), template.PeriodOf(stamp)
					if s, err := template.Decode(nil, id); err != nil || s.Period != period {
						t.Fatalf("%s, %s from %s: %s of %d decodes to %d, %v", format, ResetNames[reset], start, id, period, s.Period, err)
					}
					if only, known := template.StampOf(period); known && template.Render(nil, only, 1) != id {
						t.Fatalf("%s, %s from %s: %s does not show %d", format, ResetNames[reset], start, id, only)
					}
				}
			}
		}
	}
	if accepted < 200 {
		t.Errorf("only %d templates are accepted", accepted)
	}
}

// Tehran's summer time of 2020 ended as a Monday began, and its clocks went back into the Sunday.
func TestWeeksFollowOneAnotherInAZone(t *testing.T) {
	template := compile(t, Spec{Format: "{wyyyy}{ww}{n}"})
	zone, err := LoadZone("Asia/Tehran")
	if err != nil {
		t.Fatal(err)
	}
	from := time.Date(2020, 3, 1, 0, 0, 0, 0, time.UTC)
	periodAt := func(at time.Time) Period { return template.Period(at.UnixMilli(), Offset(zone, at.UnixMilli())) }
	last := periodAt(from)
	for at := from; at.Before(from.AddDate(1, 0, 0)); at = at.Add(30 * time.Minute) {
		period := periodAt(at)
		y, w := at.In(zone).ISOWeek()
		name := fmt.Sprintf("%d%02d", y, w)
		start, known := template.StampOf(period)
		if template.Name(period) != name || !known || template.Render(nil, start, 1) != name+"1" {
			t.Fatalf("%v is in week %s, but has the period %d, named %s", at, name, period, template.Name(period))
		}
		if step := time.Duration(period.Seconds()-last.Seconds()) * time.Second; period != last && (period < last || step != template.PeriodLength()) {
			t.Fatalf("at %v, %d follows %d", at, period, last)
		}
		last = period
	}
}

func TestALiveKeyCannotChangeBetweenDaysAndWeeks(t *testing.T) {
	daily, weekly := compile(t, Spec{Format: "{yy}{mm}{dd}-{n}"}), compile(t, Spec{Format: "{yy}{mm}{dd}-{n}", Reset: Weekly})
	if weekly.Continues(daily, nil) || !weekly.Continues(compile(t, Spec{Format: "L{yy}{mm}{dd}/{n:4}", Reset: Weekly}), nil) {
		t.Error("only the padding and the text may change")
	}
}

func TestDecodeRefusesAWeekThatItsYearLacks(t *testing.T) {
	template := compile(t, Spec{Format: "{wyyyy}-{ww}-{n}"})
	for _, id := range []string{"2025-53-1", "2026-00-1", "2026-54-1"} {
		if s, err := template.Decode(nil, id); err == nil {
			t.Errorf("%s gives %+v", id, s)
		}
	}
}
