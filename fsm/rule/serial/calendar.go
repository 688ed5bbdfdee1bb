package serial

import (
	"fmt"
	"strconv"
	"time"
)

// A Stamp is the digits yyyymmddhhmiss of a local time.
type Stamp int64

// A Period is a stretch of time in which numbering does not restart, written as a Stamp with zeros in the finer fields.
// A week is written as its Monday. A later period is a larger number.
type Period int64

// forever is the only period of a dated template that never restarts.
const forever Period = 1

// scale is the value of one unit of each field of the calendar.
var scale = [...]int64{1e10, 1e8, 1e6, 1e4, 1e2, 1}

func stampOf(at time.Time) (s Stamp) {
	for f, value := range [...]int{at.Year(), int(at.Month()), at.Day(), at.Hour(), at.Minute(), at.Second()} {
		s += Stamp(int64(value) * scale[f])
	}
	return s
}

func (s Stamp) get(f field) int64 {
	if f == year {
		return int64(s) / scale[year]
	}
	return int64(s) / scale[f] % 100
}

func (s Stamp) time() time.Time {
	get := func(f field) int { return int(s.get(f)) }
	return time.Date(get(year), time.Month(get(month)), get(day), get(hour), get(minute), get(second), 0, time.UTC)
}

// Seconds converts a period to seconds, which serve only to measure the distance between periods of one template.
func (p Period) Seconds() int64 { return Stamp(p).time().Unix() }

// A calendar is how a template divides time. Equal calendars have the same periods and fiscal years.
type calendar struct {
	// depth is how many date fields a period has, from the year down, or 0 if numbering never restarts.
	depth field
	// weekly means that a period is an ISO week. The depth is then that of the Monday which stands for the week.
	weekly bool
	// yearStart is the first day of the year for {fy} and {fyend}, and periodStart for a yearly period.
	yearStart, periodStart YearStart
}

// newCalendar refuses fields that could show two periods alike.
func newCalendar(fields Fields, reset Reset, start YearStart) (c calendar, err error) {
	if fields.fiscal() {
		c.yearStart = start
	}
	switch {
	case reset == Never:
		return c, nil
	case reset == Weekly, reset == Auto && weekIsFinest(fields):
		c.depth, c.weekly = day+1, true
		return c, c.checkWeekShown(fields)
	case reset == Auto:
		c.depth = depthOf(fields)
		c.periodStart = c.yearStart
	default:
		c.depth = field(reset-Yearly) + 1
		c.periodStart = start
	}
	if c.depth != 1 {
		c.periodStart = 0
	}
	missing, ok := c.missing(fields)
	switch {
	case ok:
		return c, nil
	case reset == Auto && !fields.fiscal():
		return c, fmt.Errorf("FORMAT has {%s} without {%s}, so its numbers would repeat; date fields run from the year down",
			calendarNames[c.depth-1], missing)
	case reset == Auto:
		return c, fmt.Errorf("FORMAT has {%s} without {%s}, so its numbers would repeat; add that, or restart with RESET yearly",
			calendarNames[c.depth-1], missing)
	default:
		return c, fmt.Errorf("with RESET %s and no {%s} in the FORMAT, IDs would repeat; add that, or use RESET never", ResetNames[reset], missing)
	}
}

func depthOf(fields Fields) (depth field) {
	if fields.fiscal() {
		depth = 1
	}
	for f := range second + 1 {
		if fields.has(f) {
			depth = f + 1
		}
	}
	if fields.Weekly() { // a week can begin on any day of a month
		depth = max(depth, day+1)
	}
	return depth
}

// missing names a date field that IDs lack in order to show their period, unless the fields are complete.
func (c calendar) missing(fields Fields) (name string, complete bool) {
	// The calendar year and the fiscal year follow from each other if the ID shows on which side of the start a day is.
	sideShown := func(start YearStart) bool {
		return start == 0 || fields.has(month) && (start.digits()%100 == 1 || fields.has(day))
	}
	switch {
	case c.depth == 0:
		return "", true
	case c.periodStart != 0:
		return "fy", fields.fiscal() || fields.has(year) && sideShown(c.periodStart)
	case !fields.has(year) && !fields.fiscal():
		return "yyyy", false
	}
	for f := month; f < c.depth; f++ {
		if !fields.has(f) {
			return calendarNames[f], false
		}
	}
	return "yyyy", fields.has(year) || sideShown(c.yearStart)
}

// yearOf returns the calendar year in which the fiscal year of a stamp began.
func (start YearStart) yearOf(s Stamp) int64 {
	if 100*s.get(month)+s.get(day) < start.digits() {
		return s.get(year) - 1
	}
	return s.get(year)
}

// value is what a date field shows.
func (c calendar) value(p part, s Stamp) (value int64) {
	switch {
	case p.field < fiscalYear:
		value = s.get(p.field)
	case p.field == weekYear:
		value, _ = s.isoWeek()
	case p.field == week:
		_, value = s.isoWeek()
	case p.field == fiscalYearEnd && c.yearStart != 0:
		value = c.yearStart.yearOf(s) + 1
	default:
		value = c.yearStart.yearOf(s)
	}
	if p.width == 2 {
		return value % 100
	}
	return value
}

// PeriodOf returns the period that contains a stamp, or 0 if the template has no date.
func (t *Template) PeriodOf(s Stamp) Period {
	switch {
	case !t.Dated():
		return 0
	case t.depth == 0:
		return forever
	case t.weekly:
		return Period(s.monday())
	case t.depth == 1:
		return Period(t.periodStart.yearOf(s) * scale[year])
	default:
		return Period(int64(s) / scale[t.depth-1] * scale[t.depth-1])
	}
}

func localStamp(unixMs, offsetSeconds int64) Stamp {
	return stampOf(time.UnixMilli(unixMs + offsetSeconds*1000).UTC())
}

// Period returns the period that contains a time, in a zone offsetSeconds east of UTC.
func (t *Template) Period(unixMs, offsetSeconds int64) Period {
	return t.PeriodOf(localStamp(unixMs, offsetSeconds))
}

// Stamp is the date that an ID of a period shows at a time. After a wrong clock or a restore, a counter can be in a
// period that has not begun. Its IDs then show the period's start, since the present date belongs to another period.
func (t *Template) Stamp(period Period, unixMs, offsetSeconds int64) Stamp {
	switch now := localStamp(unixMs, offsetSeconds); {
	case !t.Dated():
		return 0
	case t.PeriodOf(now) == period:
		return now
	default:
		return t.startOf(period)
	}
}

func (t *Template) startOf(period Period) Stamp {
	switch t.depth {
	case year + 1:
		return Stamp(int64(period) + t.periodStart.digits()*scale[day])
	case month + 1:
		return Stamp(int64(period) + scale[day])
	default:
		return Stamp(period)
	}
}

// StampOf is the date that every ID of a period shows. The bool is false if the IDs of one period show several dates.
func (t *Template) StampOf(period Period) (Stamp, bool) {
	if t.weekly {
		return t.Stamp(period, 0, 0), depthOf(t.fields&^weekFields) == 0
	}
	splitsMonth := t.depth == month+1 && t.yearStart.digits()%100 != 1
	return t.Stamp(period, 0, 0), depthOf(t.fields) <= t.depth && !splitsMonth
}

// Name writes a period as the digits of its fields, such as 202601 for a month. A fiscal year is named after the year
// in which it starts, and a week as {wyyyy}{ww}. The name is empty if numbering never restarts.
func (t *Template) Name(p Period) string {
	if t.depth == 0 || p <= forever {
		return ""
	}
	if t.weekly {
		inYear, nth := Stamp(p).isoWeek()
		return strconv.FormatInt(100*inYear+nth, 10)
	}
	return strconv.FormatInt(int64(p)/scale[t.depth-1], 10)
}

// End is when the period after p begins, in milliseconds of a local clock. The bool is false if numbering never restarts.
func (t *Template) End(p Period) (localMs int64, ends bool) {
	if t.depth == 0 {
		return 0, false
	}
	switch start := t.startOf(p).time(); t.depth {
	case year + 1:
		return start.AddDate(1, 0, 0).UnixMilli(), true
	case month + 1:
		return start.AddDate(0, 1, 0).UnixMilli(), true
	default:
		return start.Add(t.PeriodLength()).UnixMilli(), true
	}
}

// PeriodLength is about how long a period lasts, or 0 if numbering never restarts.
func (t *Template) PeriodLength() time.Duration {
	const aDay = 24 * time.Hour
	if t.weekly {
		return 7 * aDay
	}
	return [...]time.Duration{0, 366 * aDay, 31 * aDay, aDay, time.Hour, time.Minute, time.Second}[t.depth]
}

// WithinHours reports whether numbering restarts more often than each hour.
func (t *Template) WithinHours() bool { return t.depth > hour+1 }
