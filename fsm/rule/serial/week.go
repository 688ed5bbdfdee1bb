package serial

import "errors"

// An ISO week begins on a Monday, and belongs to the year of its Thursday. Weeks nest in neither months nor years, so
// the fields of a week never help to show another kind of period.

const weekFields Fields = 1<<week | 1<<weekYear

func (s Stamp) isoWeek() (inYear, nth int64) {
	y, w := s.time().ISOWeek()
	return int64(y), int64(w)
}

// monday is the start of a stamp's week.
func (s Stamp) monday() Stamp {
	midnight := (s - s%Stamp(scale[day])).time()
	return stampOf(midnight.AddDate(0, 0, -(int(midnight.Weekday())+6)%7))
}

// weekIsFinest reports whether RESET auto means weekly.
func weekIsFinest(fields Fields) bool {
	return fields.Weekly() && depthOf(fields&^weekFields) <= month+1
}

// checkWeekShown refuses fields that could show two weeks alike. A week is known from its year and number, from a month
// and the week's number, or from a day.
func (c calendar) checkWeekShown(fields Fields) error {
	shows := func(f field) bool {
		_, complete := calendar{depth: f + 1, yearStart: c.yearStart}.missing(fields)
		return complete
	}
	switch {
	case shows(day), fields.has(week) && (fields.has(weekYear) || shows(month)):
		return nil
	case fields.has(week) && shows(year):
		return errors.New("numbering restarts each week, and around New Year a week's year is not the calendar's, so IDs could repeat; " +
			"use {wyyyy} with {ww}, or RESET never")
	default:
		return errors.New("numbering restarts each week, and the FORMAT does not show which, so IDs could repeat; " +
			"give it both {wyyyy} and {ww}, or use RESET never")
	}
}
