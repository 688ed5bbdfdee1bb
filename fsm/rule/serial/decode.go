package serial

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/incrd/incrd/fsm/rule/serial/internal/ff1"
)

// The errors of Decode.
var (
	ErrShape = errors.New("the ID does not have the shape of the FORMAT")
	ErrCheck = errors.New("the ID's check symbol is wrong")
)

// A Serial is what an ID stands for.
type Serial struct {
	Period Period
	Number int64
}

// Decode is the inverse of Render. With base32 and consonants, Decode ignores case and corrects look-alikes.
func (t *Template) Decode(key []byte, id string) (Serial, error) {
	return t.match(t.partsFor(key), key, id, true)
}

// partsFor returns the template's parts with {key} turned into literal text. The last part has no field.
func (t *Template) partsFor(key []byte) (parts []part) {
	all := t.parts
	if all == nil {
		all = bareNumber
	}
	text := ""
	for _, p := range all {
		text += p.text
		if p.field == keyName {
			text += string(t.keyPart.of(key))
		} else if p.field != noField {
			parts, text = append(parts, part{text, p.field, p.width}), ""
		}
	}
	return append(parts, part{text, noField, 0})
}

// split cuts an ID into the text of each part's field. The number gets the bytes that the fixed-width parts leave.
func (t *Template) split(parts []part, id string) (texts []string, ok bool) {
	spare := len(id)
	for _, p := range parts {
		spare -= len(p.text)
		if p.field != number {
			spare -= p.width
		}
	}
	if spare < 0 || t.Coded() && spare > 0 {
		return nil, false
	}
	for _, p := range parts {
		if p.field == number {
			p.width = spare
		}
		literal, rest := id[:len(p.text)], id[len(p.text):]
		if literal != p.text && (!t.alphabet.lenient() || !strings.EqualFold(literal, p.text) || !differOnlyInOldLetters(literal, p.text)) {
			return nil, false
		}
		texts, id = append(texts, rest[:p.width]), rest[p.width:]
	}
	return texts, true
}

func (t *Template) match(parts []part, key []byte, id string, exactPadding bool) (Serial, error) {
	texts, ok := t.split(parts, id)
	if !ok {
		return Serial{}, ErrShape
	}
	stamp, ok := t.findStamp(parts, texts)
	if !ok {
		return Serial{}, ErrShape
	}
	s := Serial{Period: t.PeriodOf(stamp)}
	numeral := texts[slices.IndexFunc(parts, func(p part) bool { return p.field == number || p.field == code })]
	if t.Coded() {
		s.Number, ok = t.decrypt(t.tweak(key, s.Period), numeral)
	} else {
		var err error
		s.Number, err = strconv.ParseInt(numeral, 10, 64)
		ok = err == nil && (!exactPadding || string(appendPadded(nil, s.Number, t.width)) == numeral)
	}
	i := slices.IndexFunc(parts, func(p part) bool { return p.field == check })
	switch {
	case !ok:
		return Serial{}, ErrShape
	case i >= 0 && t.alphabet.value(texts[i][0]) != t.alphabet.value(t.alphabet.check([]byte(numeral))):
		return Serial{}, ErrCheck
	}
	return s, nil
}

func (t *Template) decrypt(tweak []byte, numeral string) (int64, bool) {
	left, leftOK := t.alphabet.read(numeral[:t.width/2])
	right, rightOK := t.alphabet.read(numeral[t.width/2:])
	n, fits := t.cipher.Number(t.cipher.Decrypt(tweak, ff1.Numeral{Left: left, Right: right}))
	return n, leftOK && rightOK && fits
}

const century = 2000

// Any day can be the only one that fits a week, and the weeks of the calendar repeat after 28 years.
var everyDay, everyKindOfYear = countFrom(1, 31), countFrom(century, 28)

func countFrom(first, n int64) (numbers []int64) {
	for i := range n {
		numbers = append(numbers, first+i)
	}
	return numbers
}

// findStamp looks for a valid date that the fields could show. All such dates lie in one period. A two-digit year is
// taken to be in this century.
func (t *Template) findStamp(parts []part, texts []string) (Stamp, bool) {
	choices := [second + 1][]int64{
		year: {century - 1, century, century + 1}, month: {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12}, day: {1, 28, 29, 30, 31},
	}
	if t.fields.Weekly() {
		choices[year], choices[day] = everyKindOfYear, everyDay
	}
	var clock int64
	shown := make([]int64, len(parts))
	for i, p := range parts {
		if p.field >= number {
			continue
		}
		value, ok := numerals[Digits].read(texts[i])
		if !ok {
			return 0, false
		}
		shown[i] = int64(value)
		switch inYear := shown[i] + int64(2-p.width/2)*century; {
		case p.field == week:
		case p.field == month || p.field == day:
			choices[p.field] = shown[i : i+1]
		case p.field >= hour && p.field <= second:
			clock += (shown[i] - Stamp(clock).get(p.field)) * scale[p.field]
		default:
			choices[year] = []int64{inYear, inYear + 1, inYear - 1}
		}
	}
	for _, y := range choices[year] {
		for _, m := range choices[month] {
			for _, d := range choices[day] {
				stamp := Stamp(y*scale[year] + m*scale[month] + d*scale[day] + clock)
				if t.shows(stamp, parts, shown) && stampOf(stamp.time()) == stamp {
					return stamp, true
				}
			}
		}
	}
	return 0, false
}

func (t *Template) shows(stamp Stamp, parts []part, shown []int64) bool {
	for i, p := range parts {
		if p.field < number && t.value(p, stamp) != shown[i] {
			return false
		}
	}
	return true
}
