package rule

import (
	"errors"
	"strconv"
	"strings"
)

// A Retention is the value of the option LEDGER: a number of days, NoLedger or forEver.
type Retention int64

const (
	// NoLedger is LEDGER no.
	NoLedger Retention = 0
	forEver  Retention = -1

	maxRetentionDays = 36_500
)

func parseRetention(text string) (Retention, error) {
	switch days, err := strconv.ParseInt(text, 10, 64); {
	case strings.EqualFold(text, "no"):
		return NoLedger, nil
	case strings.EqualFold(text, "yes"):
		return forEver, nil
	case err != nil || days < 1 || days > maxRetentionDays:
		return 0, errors.New("LEDGER must be no, yes to keep entries for ever, or a number of days from 1 to 36500")
	default:
		return Retention(days), nil
	}
}

func (r Retention) String() string {
	switch r {
	case NoLedger:
		return "no"
	case forEver:
		return "yes"
	default:
		return strconv.FormatInt(int64(r), 10)
	}
}

// Days is 0 if entries are never removed.
func (r Retention) Days() int64 { return max(int64(r), 0) }
