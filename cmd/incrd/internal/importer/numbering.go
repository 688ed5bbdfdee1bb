package importer

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/incrd/incrd/fsm/rule/serial"
)

// A numbering is how a rule turns numbers into IDs, as far as a server shows it. The zero value writes the bare number.
type numbering struct {
	format    string
	reset     serial.Reset
	yearStart serial.YearStart
	alphabet  serial.Alphabet
	// secretID is empty without a {code}, and from a server that does not show it.
	secretID string
	// template has a stand-in for the secret. It compares as the real one does, but writes other codes.
	template serial.Template
}

// readNumbering takes the options by their names in SEQ.RULE LIST. One that is empty has its default.
func readNumbering(option func(name string) string) (numbering, error) {
	reset := slices.Index(serial.ResetNames, cmp.Or(option("reset"), serial.ResetNames[0]))
	alphabet := slices.Index(serial.AlphabetNames, cmp.Or(option("alphabet"), serial.AlphabetNames[0]))
	if reset < 0 || alphabet < 0 {
		return numbering{}, errors.New("its RESET or ALPHABET is unknown")
	}
	yearStart, err := serial.ParseYearStart(cmp.Or(option("yearstart"), serial.YearStart(0).String()))
	if err != nil {
		return numbering{}, err
	}
	n := numbering{
		format: option("format"), reset: serial.Reset(reset), yearStart: yearStart, alphabet: serial.Alphabet(alphabet), secretID: option("secret_id"),
	}
	standIn := sha256.Sum256([]byte(n.secretID))
	n.template, err = serial.Compile(serial.Spec{Format: n.format, Reset: n.reset, YearStart: n.yearStart, Alphabet: n.alphabet, Secret: string(standIn[:])})
	return n, err
}

// A setting is a rule's option, with its name in lower case.
type setting struct{ name, value string }

// chosen lists the options beside the FORMAT that differ from their defaults.
func (n *numbering) chosen() (settings []setting) {
	if n.reset != serial.Auto {
		settings = append(settings, setting{"reset", serial.ResetNames[n.reset]})
	}
	if n.yearStart != 0 {
		settings = append(settings, setting{"yearstart", n.yearStart.String()})
	}
	if n.alphabet != serial.Digits {
		settings = append(settings, setting{"alphabet", serial.AlphabetNames[n.alphabet]})
	}
	return settings
}

func (n *numbering) String() string {
	if n.format == "" || n.format == bareFormat {
		return "no FORMAT"
	}
	text := fmt.Sprintf("FORMAT %q", n.format)
	for _, s := range n.chosen() {
		text += " " + strings.ToUpper(s.name) + " " + s.value
	}
	return text
}
