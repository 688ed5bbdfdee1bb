package importer

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/fsm/site"
)

// An exportNote is what an export says of a counter besides its value. Its cell has the form of a
// URL's query, which no spreadsheet splits, runs or converts. Counters with the same note share it.
type exportNote struct {
	numbering numbering
	// period names the period of the value, and is empty if numbering never restarts or the exporting server could not
	// tell.
	period string
	stride stride
	// heldIn is the cluster's ID if the key was held there, so that its value may be behind.
	heldIn string
	// siteRule has the site that exported the key, and the key's SITE and FORMAT there. It is nil for a tally, and from a
	// cluster without a site.
	siteRule *rule.Rule
}

// silentNote is the note of an export from an earlier release, which has no noteColumn.
var silentNote = new(exportNote)

const (
	bareFormat = "{n}"
	// keySumField ends the cell of a {code}, which also depends on the key's name.
	keySumField = "&key_crc="
)

func keySum(key string) uint32 { return crc32.ChecksumIEEE([]byte(key)) }

var readable = strings.NewReplacer("%7B", "{", "%7D", "}", "%3A", ":", "%2F", "/")

// cell leaves out what has its default.
func (n *exportNote) cell(key string) string {
	cell := "format=" + readable.Replace(url.QueryEscape(cmp.Or(n.numbering.format, bareFormat)))
	add := func(name, value string) {
		if value != "" {
			cell += "&" + name + "=" + url.QueryEscape(value)
		}
	}
	for _, option := range n.numbering.chosen {
		add(option.Name, option.Text)
	}
	add("secret_id", n.numbering.secretID)
	add("period", n.period)
	if n.stride.increment > 1 {
		cell += fmt.Sprintf("&increment=%d&offset=%d", n.stride.increment, n.stride.offset)
	}
	add("held_in", n.heldIn)
	if r := n.siteRule; r != nil {
		add("from_site", r.Home().String())
		if r.Site != rule.OwnShare {
			add("site_rule", r.Site.String())
		}
	}
	if n.numbering.template.Coded() {
		cell += fmt.Sprintf("%s%08x", keySumField, keySum(key))
	}
	return cell
}

// exportNotes has the notes that have been read, by their text.
type exportNotes map[string]*exportNote

// read also returns the keySum of the key that a {code} was exported for.
func (notes exportNotes) read(cell string) (note *exportNote, sum uint32, err error) {
	text, digits, _ := strings.Cut(cell, keySumField)
	if notes[text] == nil {
		if note, err = parseNote(text); err != nil {
			return nil, 0, err
		}
		notes[text] = note
	}
	note = notes[text]
	wide, err := strconv.ParseUint(digits, 16, 32)
	if note.numbering.template.Coded() && (err != nil || len(digits) != 2*crc32.Size) {
		return nil, 0, errors.New("its key_crc is incomplete")
	}
	return note, uint32(wide), nil
}

// readRule sets the numbering and the siteRule from a note's fields.
func (n *exportNote) readRule(take func(name string) string) (err error) {
	home := site.None
	if text := take("from_site"); text != "" {
		if home, err = site.Parse(text); err != nil {
			return fmt.Errorf("its from_site does not fit: %w", err)
		}
	}
	var r *rule.Rule
	r, n.numbering, err = readRule(home, false, func(name string) string {
		switch {
		case name == "site":
			return take("site_rule")
		case name == "format" || name == "secret_id" || slices.Contains(numberingOptions, name):
			return take(name)
		}
		return ""
	})
	if home != site.None {
		n.siteRule = r
	}
	return err
}

func parseNote(text string) (*exportNote, error) {
	fields, err := url.ParseQuery(text)
	if err != nil || fields.Get("format") == "" {
		return nil, errors.New("it does not have the form format=...&name=value")
	}
	take := func(name string) string {
		defer fields.Del(name)
		return fields.Get(name)
	}
	note := &exportNote{period: take("period"), heldIn: take("held_in")}
	if err := note.readRule(take); err != nil {
		return nil, err
	}
	increment, offset := take("increment"), take("offset")
	if increment+offset != "" {
		_, err := fmt.Sscanf(increment+" "+offset+"\n", "%d %d\n", &note.stride.increment, &note.stride.offset)
		if err != nil || note.stride.offset < 0 || note.stride.offset >= note.stride.increment {
			return nil, errors.New("its increment and offset do not fit")
		}
	}
	template := &note.numbering.template
	somePeriod := template.Name(template.Period(0, 0))
	if note.period != "" && (!isDigits(note.period) || len(note.period) != len(somePeriod)) {
		return nil, errors.New("its period does not fit its format")
	}
	for name := range fields {
		return nil, fmt.Errorf("its field %.40q is unknown", name)
	}
	return note, nil
}
