package serial

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// A cluster's site never changes, so {site} is not a field of a Template. WithSite turns it into text first.

var errNoSite = errors.New("FORMAT has {site}, and this cluster has no site; give it one with SEQ.SITE")

// WithSite writes a site's number into a FORMAT.
func WithSite(format string, n int64) string {
	return strings.NewReplacer("{site}", strconv.FormatInt(n, 10), "{site:2}", fmt.Sprintf("%02d", n)).Replace(format)
}

// checkSiteApart refuses a {site} without a width unless its ends are plain to see. Otherwise the sites 1 and 11 could
// write the same ID.
func checkSiteApart(parts []part) error {
	for i, p := range parts {
		if p.field != siteNumber || p.width != 0 {
			continue
		}
		opens := i == 0 && p.text == "" || p.text != "" && !isDigit(rune(p.text[len(p.text)-1]))
		closes := i == len(parts)-1 || parts[i+1].text != "" && !isDigit(rune(parts[i+1].text[0]))
		if !opens || !closes {
			return errors.New("FORMAT could give the sites 1 and 11 the same IDs; put a separator such as - beside {site}, or use {site:2}")
		}
	}
	return nil
}
