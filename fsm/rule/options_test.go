package rule

import (
	"encoding/hex"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/codec"
)

const testSecret = "2b7e151628aed2a6abf7158809cf4f3c"

// samples has a value other than the default for each option.
var samples = map[string]string{
	"MODE": "gapless", "STEP": "5", "INCREMENT": "2", "OFFSET": "1", "START": "-3", "MAX": "99", "CREATE": "strict",
	"REWIND": "allow", "PROTECT": "yes", "FORMAT": "A{n}", "ZONE": "Asia/Tokyo",
	"RESET": "never", "YEARSTART": "04-01", "ALPHABET": "base32", "SECRET": testSecret, "LEDGER": "30", "PAUSED": "yes",
	"TALLY": "yes", "SITE": "15",
}

// patched sends a patch of some options through its encoding, and applies it to the default rule.
func patched(t *testing.T, options ...string) (Rule, dataformat.Version) {
	t.Helper()
	var patch Patch
	for i := 0; i < len(options); i += 2 {
		if err := patch.Set(options[i], options[i+1]); err != nil {
			t.Fatal(err)
		}
	}
	decoded, err := DecodePatch(patch.Encode(), dataformat.Newest())
	rule := Default
	if invalid := decoded.applyTo(&rule); err != nil || invalid != nil {
		t.Fatalf("%v: %v, %v", options, err, invalid)
	}
	return rule, decoded.Needs()
}

func TestEachOptionChangesItsOwnSettingAndSurvivesStorage(t *testing.T) {
	for _, option := range options {
		sample, ok := samples[option.name]
		if !ok {
			t.Fatalf("add a value for %s to samples", option.name)
		}
		named := []string{option.name, sample}
		if option.name == "LEDGER" {
			named = append(named, "MODE", "gapless")
		}
		rule, _ := patched(t, named...)
		for j, setting := range rule.Settings() {
			if changed := setting != Default.Settings()[j]; changed != slices.Contains(named, strings.ToUpper(setting.Name)) {
				t.Errorf("%s %s: %s is %+v", option.name, sample, setting.Name, setting)
			}
		}
		in := codec.NewReader(rule.Append(nil))
		if stored := Read(in); in.Err() != nil || !reflect.DeepEqual(stored, rule) {
			t.Errorf("%s: stored %+v and read %+v; a new option needs addedIn", option.name, rule, stored)
		}
	}
}

func TestEachFieldOfARuleBelongsToAnOption(t *testing.T) {
	var all []string
	for name, sample := range samples {
		if name != "TALLY" { // it excludes others
			all = append(all, name, sample)
		}
	}
	rule, _ := patched(t, all...)
	for field, value := range reflect.ValueOf(rule).Fields() {
		if field.IsExported() && !slices.Contains([]string{"Pattern", "KeyPart", "Template"}, field.Name) && value.Equal(reflect.ValueOf(Default).FieldByIndex(field.Index)) {
			t.Errorf("no option sets Rule.%s", field.Name)
		}
	}
}

func TestARuleWithoutLaterFieldsKeepsTheBytesOfFormat1(t *testing.T) {
	var patch Patch
	for name, sample := range samples {
		if i := slices.IndexFunc(options, func(o option) bool { return o.name == name }); options[i].since <= dataformat.V1 {
			_ = patch.Set(name, strings.Replace(sample, "strict", "explicit", 1))
		}
	}
	const released = "ff0f0001020a040205c60101010104417b6e7d0a417369612f546f6b796f"
	if got := hex.EncodeToString(patch.Encode()); got != released || patch.Needs() != dataformat.V1 {
		t.Errorf("got %s, which needs format %d", got, patch.Needs())
	}
}

// The kinds of option that no later format has used yet must be ready for it.
func TestAnAddedOptionIsGatedAndStored(t *testing.T) {
	for _, added := range []struct {
		option       option
		value, reset string
	}{
		{numberOption("NEW", 0, 9, func(r *Rule) *int64 { return &r.Offset }), "7", "0"},
		{choiceOption("NEW", rewindNames, func(r *Rule) *Rewind { return &r.Rewind }), "allow", "refuse"},
		{yesNoOption("NEW", func(r *Rule) *bool { return &r.Protect }), "yes", "no"},
		{textOption("NEW", "template", checkTemplate, func(r *Rule) *string { return &r.Format }), "A{n}", "none"},
	} {
		released := options
		options, allOptions = append(slices.Clip(released), added.option.addedIn(dataformat.V2)), allOptions<<1|1
		rule, needs := patched(t, "NEW", added.value)
		_, resetNeeds := patched(t, "NEW", added.reset)
		in := codec.NewReader(appendLaterFields(nil, &rule))
		read := readLaterFields(in, Default)
		if needs != dataformat.V2 || resetNeeds != dataformat.V2 || in.Err() != nil || !slices.Equal(read.Settings(), rule.Settings()) {
			t.Errorf("NEW %s: needs formats %d and %d, and reads back as %+v", added.value, needs, resetNeeds, read)
		}
		stored := rule.Append(nil)
		options, allOptions = released, allOptions>>1
		in = codec.NewReader(stored)
		if Read(in); in.Err() == nil {
			t.Errorf("NEW %s: a release without the option read the rule", added.value)
		}
	}
}

func TestValuesOfDataFormat3AreGatedStoredAndListed(t *testing.T) {
	for _, c := range []struct {
		name, text string
		needs      dataformat.Version
	}{
		{"reset", "hourly", dataformat.V2},
		{"reset", "weekly", dataformat.V3},
		{"format", "{ww}-{n}", dataformat.V3},
		{"format", "{wyyyy}-{n}", dataformat.V3},
		{"alphabet", "base62", dataformat.V2},
		{"alphabet", "consonants", dataformat.V3},
		{"alphabet", "chars:zA0", dataformat.V3},
	} {
		var patch Patch
		if err := patch.Set(c.name, c.text); err != nil {
			t.Fatal(err)
		}
		if _, err := DecodePatch(patch.Encode(), dataformat.V2); patch.Needs() != c.needs || (err == nil) != (c.needs == dataformat.V2) {
			t.Errorf("%+v needs format %d, and format 2 reads it with %v", c, patch.Needs(), err)
		}
		rule := patch.values
		rule.inherits, rule.named = true, patch.named
		stored := Read(codec.NewReader(rule.AppendMasked(nil)))
		if got := (Masked{&stored}).Namings(); !slices.Equal(got, []Naming{{c.name, c.text}}) {
			t.Errorf("%+v is listed as %v", c, got)
		}
	}
}
