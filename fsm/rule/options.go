package rule

import (
	"crypto/rand"
	"encoding/hex"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/rule/serial"
	"github.com/incrd/incrd/internal/codec"
)

// maxStep keeps a fixed range size from using up a counter in a few crashes.
const maxStep = 1 << 40

const randomSecretBytes = 32

// options describes every option of a rule, for parsing, inheritance, encoding, listings, help and the gate.
//
// An option's index is part of the log's encoding, so a new option goes last. The new row must end in addedIn, and the
// option's default must be the zero value of its field.
var options = []option{
	choiceOption("MODE", modeNames, func(r *Rule) *Mode { return &r.Mode }),
	optionalNumberOption("STEP", 1, maxStep, "adaptive", 0, func(r *Rule) *int64 { return &r.Step }),
	numberOption("INCREMENT", 1, math.MaxInt64, func(r *Rule) *int64 { return &r.Increment }),
	numberOption("OFFSET", 0, math.MaxInt64, func(r *Rule) *int64 { return &r.Offset }),
	startRow(),
	optionalNumberOption("MAX", 1, math.MaxInt64, "none", math.MaxInt64, func(r *Rule) *int64 { return &r.Max }),
	createRow(),
	choiceOption("REWIND", rewindNames, func(r *Rule) *Rewind { return &r.Rewind }),
	protectRow(),
	formatRow(),
	textOption("ZONE", "name", checkZone, func(r *Rule) *string { return &r.Zone }),
	choiceOption("RESET", serial.ResetNames, func(r *Rule) *serial.Reset { return &r.reset }).addedIn(dataformat.V2),
	numberKind("mm-dd", serial.ParseYearStart).option("YEARSTART", func(r *Rule) *serial.YearStart { return &r.yearStart }).addedIn(dataformat.V2),
	alphabetRow().addedIn(dataformat.V2),
	secretRow().addedIn(dataformat.V2),
	numberKind("no/yes/days", parseRetention).option("LEDGER", func(r *Rule) *Retention { return &r.Ledger }).addedIn(dataformat.V2),
	pausedRow().addedIn(dataformat.V2),
	yesNoOption("TALLY", func(r *Rule) *bool { return &r.tally }).addedIn(dataformat.V3),
	numberKind("own/any/n", parseSiteChoice).option("SITE", func(r *Rule) *SiteChoice { return &r.Site }).addedIn(dataformat.V3),
}

func checkTemplate(text string) (string, error) {
	if strings.EqualFold(text, "none") {
		return "", nil
	}
	return text, serial.CheckFormat(text)
}

func checkZone(name string) (string, error) { return name, serial.CheckZone(name) }

// formatRow also covers KeyPart. Parsing a FORMAT with a {code} gives the patch a random secret for rules that have
// none, since a store in data format 2 has no seed to derive a secret from.
func formatRow() option {
	option := textOption("FORMAT", "template", checkTemplate, func(r *Rule) *string { return &r.Format })
	option.unset = "none"
	parseText := option.parse
	option.parse = func(r *Rule, text string) error {
		err := parseText(r, text)
		if r.fields().Coded() && r.secret == "" {
			secret := make([]byte, randomSecretBytes)
			rand.Read(secret)
			r.secret = string(secret)
		}
		return err
	}
	option.copy = func(to, from *Rule) { to.Format, to.KeyPart = from.Format, from.KeyPart }
	option.same = func(a, b *Rule) bool { return a.Format == b.Format && a.KeyPart == b.KeyPart }
	option.field = fieldOf(func(r *Rule) *serial.KeyPart { return &r.KeyPart }, serial.AppendKeyPart, serial.ReadKeyPart)
	option.fieldSince = dataformat.V2
	return option
}

// fields returns the fields of the rule's FORMAT, or none if the FORMAT is malformed.
func (r *Rule) fields() serial.Fields {
	fields, _ := serial.FieldsOf(r.Format)
	return fields
}

func alphabetRow() option {
	return valueKind[alphabet]{
		takes: strings.Join(serial.AlphabetNames, "/") + "/chars:symbols",
		parse: func(text string) (a alphabet, err error) {
			a.choice, a.symbols, err = serial.ParseAlphabet(text)
			return a, err
		},
		show:  func(a alphabet) Setting { return Setting{Text: a.choice.Text(a.symbols)} },
		write: func(b []byte, a alphabet) []byte { return serial.AppendAlphabet(b, a.choice, a.symbols) },
		read: func(in *codec.Reader) (a alphabet) {
			a.choice, a.symbols = serial.ReadAlphabet(in)
			return a
		},
	}.option("ALPHABET", func(r *Rule) *alphabet { return &r.alphabet })
}

func secretRow() option {
	option := textOption("SECRET", "hex", func(text string) (string, error) {
		secret, err := hex.DecodeString(text)
		if err != nil || !slices.Contains([]int{16, 24, 32}, len(secret)) {
			return "", errors.New("SECRET must be 32, 48 or 64 hex digits; make one with: openssl rand -hex 32")
		}
		return string(secret), nil
	}, func(r *Rule) *string { return &r.secret })
	option.show = nil
	return option
}

// pausedRow also stores the waived floor, which no command sets.
func pausedRow() option {
	option := yesNoOption("PAUSED", func(r *Rule) *bool { return &r.pause.on })
	option.field = fieldOf(func(r *Rule) *pause { return &r.pause },
		func(b []byte, p pause) []byte { return codec.AppendInt(codec.AppendBool(b, p.on), p.waivedFloor) },
		func(in *codec.Reader) pause { return pause{in.Bool(), in.Int()} })
	return option
}

// startRow has two fields, since every number is a possible START.
func startRow() option {
	return option{
		name: "START", takes: "n", unset: "none",
		parse: func(r *Rule, text string) (err error) {
			r.Start, r.HasStart = 0, !strings.EqualFold(text, "none")
			if r.HasStart {
				r.Start, err = integer("START", text, -math.MaxInt64, math.MaxInt64)
			}
			return err
		},
		show: func(r *Rule) Setting { return Setting{Numeric: true, Number: r.Start, Unset: !r.HasStart} },
		copy: func(to, from *Rule) { to.Start, to.HasStart = from.Start, from.HasStart },
		same: func(a, b *Rule) bool { return a.Start == b.Start && a.HasStart == b.HasStart },
	}
}

// createRow has two fields, since data format 1 knows only auto and explicit.
func createRow() option {
	words := []string{"auto", "explicit", "strict"}
	return option{
		name: "CREATE", takes: strings.Join(words, "/"),
		parse: func(r *Rule, text string) error {
			i, err := oneOf("CREATE", text, words)
			r.Explicit, r.Strict = i >= 1, i == 2
			return err
		},
		show:       func(r *Rule) Setting { return Setting{Text: words[codec.Bit(r.Explicit)+codec.Bit(r.Strict)]} },
		copy:       func(to, from *Rule) { to.Explicit, to.Strict = from.Explicit, from.Strict },
		same:       func(a, b *Rule) bool { return a.Explicit == b.Explicit && a.Strict == b.Strict },
		field:      fieldOf(func(r *Rule) *bool { return &r.Strict }, codec.AppendBool, (*codec.Reader).Bool),
		fieldSince: dataformat.V2,
	}
}

// protectRow has two fields, since auto came with data format 3.
func protectRow() option {
	words := []string{"no", "yes", "auto"}
	return option{
		name: "PROTECT", takes: "auto/yes/no",
		parse: func(r *Rule, text string) error {
			i, err := oneOf("PROTECT", text, words)
			r.Protect, r.protectAuto = i == 1, i == 2
			return err
		},
		show:       func(r *Rule) Setting { return Setting{Text: words[codec.Bit(r.Protect)+2*codec.Bit(r.protectAuto)]} },
		copy:       func(to, from *Rule) { to.Protect, to.protectAuto = from.Protect, from.protectAuto },
		same:       func(a, b *Rule) bool { return a.Protect == b.Protect && a.protectAuto == b.protectAuto },
		field:      fieldOf(func(r *Rule) *bool { return &r.protectAuto }, codec.AppendBool, (*codec.Reader).Bool),
		fieldSince: dataformat.V3,
	}
}

// Syntax is the options of SEQ.RULE SET, as help shows them.
func Syntax() string {
	var parts []string
	for _, option := range options {
		parts = append(parts, "["+option.name+" "+option.takes+"]")
	}
	return strings.Join(parts, " ")
}

// A Setting is one option of a rule, as a listing shows it.
type Setting struct {
	// Name is in lower case.
	Name string
	// A Numeric setting is Unset or has a Number. Any other has a Text.
	Numeric, Unset bool
	Number         int64
	Text           string
}

// Settings lists every option of the rule but its SECRET.
func (r *Rule) Settings() []Setting {
	settings := make([]Setting, 0, len(options))
	for _, option := range options {
		if option.show != nil {
			setting := option.show(r)
			setting.Name = strings.ToLower(option.name)
			settings = append(settings, setting)
		}
	}
	return settings
}

// ChosenSettings is Settings without the defaults.
func (r *Rule) ChosenSettings() []Setting {
	defaults := Default.Settings()
	if r.inherits {
		defaults = inheritedDefaults.Settings()
	}
	return slices.DeleteFunc(r.Settings(), func(s Setting) bool { return slices.Contains(defaults, s) })
}
