package op

import (
	"time"
)

// A Date is a day of the calendar as the digits yyyymmdd, in no particular zone. The zero value is no date.
type Date int64

// ErrDate refuses a date that cannot be read, or that the calendar lacks.
var ErrDate = Refuse(Invalid, "AT needs a day of the calendar as yyyy-mm-dd, such as 2026-12-31")

// ParseDate reads yyyy-mm-dd.
func ParseDate(text string) (Date, error) {
	day, err := time.Parse(time.DateOnly, text)
	if err != nil || !DateOf(day).Valid() {
		return 0, ErrDate
	}
	return DateOf(day), nil
}

// DateOf is the day of a time, in the time's own zone.
func DateOf(at time.Time) Date { return Date(at.Year()*1e4 + int(at.Month())*1e2 + at.Day()) }

// Valid reports whether the calendar has the day, in the years from 1 to 9999.
func (d Date) Valid() bool { return d >= 1_01_01 && d <= 9999_12_31 && DateOf(d.Midnight()) == d }

// Midnight is the start of the day in UTC.
func (d Date) Midnight() time.Time {
	return time.Date(int(d/1e4), time.Month(d/1e2%1e2), int(d%1e2), 0, 0, 0, 0, time.UTC)
}

func (d Date) String() string { return d.Midnight().Format(time.DateOnly) }
