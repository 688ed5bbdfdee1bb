package importer

import (
	"strings"
	"testing"

	"github.com/incrd/incrd/fsm/site"
)

const notedHeader = "key,value,key_hex,ttl_seconds,incrd_numbering\n"

func TestANoteReadsBack(t *testing.T) {
	options := map[string]string{
		"format": "=\"№\",; %7B&key_crc=\t{fy}/{code:6}", "reset": "yearly", "yearstart": "04-01", "alphabet": "base32", "secret_id": "0123456789abcdef",
	}
	_, n, err := readRule(site.None, false, func(name string) string { return options[name] })
	if err != nil {
		t.Fatal(err)
	}
	want := exportNote{numbering: n, period: "2026", stride: stride{10, 3}, heldIn: "db8322daa0e8bdb8"}
	cell := want.cell("ticket")
	if strings.ContainsAny(cell, "\",; \t") {
		t.Errorf("a spreadsheet could split %q", cell)
	}
	got, sum, err := make(exportNotes).read(cell)
	if err != nil {
		t.Fatal(err)
	}
	if !got.numbering.template.Continues(&n.template, nil) || got.numbering.format != n.format || got.period != want.period ||
		got.stride != want.stride || got.heldIn != want.heldIn || sum != keySum("ticket") {
		t.Fatalf("%s reads as %+v", cell, got)
	}
}

func TestADamagedNoteIsRefused(t *testing.T) {
	for cell, cause := range map[string]string{
		"forma":                                "does not have the form",
		"format={n":                            "unmatched brace",
		"format={n}&site=2":                    `"site" is unknown`,
		"format={n}&reset=sometimes":           "RESET",
		"format={n}&from_site=16":              "from_site",
		"format={n}&from_site=1&site_rule=all": "SITE must be",
		"format={site}-{n}":                    "{site}",
		"format={n}&increment=2":               "increment and offset",
		"format={n}&increment=2&offset=2":      "increment and offset",
		"format={n}&increment=2&offset=1x":     "increment and offset",
		"format={yyyy}-{n}&period=202":         "period",
		"format={code:6}&secret_id=0123":       "key_crc",
		"format={code:6}&key_crc=0123":         "key_crc",
	} {
		_, err := planOfFile(strings.NewReader(notedHeader+"a,5,,,"+cell), Options{})
		wantError(t, err, "line 2", cause)
	}
}

func TestRowsOfOneKeyMustAgreeInTheirNotes(t *testing.T) {
	const plain, dated = notedHeader + "a,5,,,format={n}\n", notedHeader + "a,5,,,format={yyyy}-{n}&period=2026\n"
	for _, text := range []string{plain + dated, dated + strings.Replace(dated, "2026", "2027", 1), dated + "key,value\na,1\n", "key,value\na,9\n" + dated} {
		_, err := planOfFile(strings.NewReader(text), Options{})
		wantError(t, err, "line 4", "one at a time")
	}
	wantPlan(t, dated+dated, 0, "a=5")
	p, err := planOfFile(strings.NewReader(plain+"key,value\na,9\n"), Options{})
	if err != nil || p.counters[0].value != 9 || p.counters[0].note == nil {
		t.Fatalf("got %+v, %v", p, err)
	}
}
