package rule

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/codec"
)

// An option is one row of the table options. The functions in this file make a row from a field of Rule.
type option struct {
	// takes is the option's argument, as help shows it.
	name, takes string
	// unset is the word for the lack of a value, if the option has one.
	unset string
	// since is the first data format that has the option, or 0 for data format 1.
	since dataformat.Version
	// parse reads what a user wrote. It runs on the node that got the command and never in the store, so it may use
	// that machine's zone files and randomness.
	parse func(r *Rule, text string) error
	// show is nil for a secret.
	show func(r *Rule) Setting
	copy func(to, from *Rule)
	same func(a, b *Rule) bool
	// field is stored after the layout of data format 1, if fieldSince is a later data format.
	field      storedField
	fieldSince dataformat.Version
}

// addedIn declares the data format that added an option.
func (o option) addedIn(format dataformat.Version) option {
	o.since, o.fieldSince = format, format
	return o
}

// setLater reports whether a rule has a value for the option that data format 1 cannot store.
func (o *option) setLater(r *Rule) bool { return o.fieldSince > dataformat.V1 && o.field.isSet(r) }

// A storedField encodes one field of Rule.
type storedField struct {
	isSet  func(*Rule) bool
	append func([]byte, *Rule) []byte
	read   func(*codec.Reader, *Rule)
}

func fieldOf[T comparable](field func(*Rule) *T, write func([]byte, T) []byte, read func(*codec.Reader) T) storedField {
	var zero T
	return storedField{
		isSet:  func(r *Rule) bool { return *field(r) != zero },
		append: func(b []byte, r *Rule) []byte { return write(b, *field(r)) },
		read:   func(in *codec.Reader, r *Rule) { *field(r) = read(in) },
	}
}

// A valueKind says how the values of one type are parsed, shown and stored.
type valueKind[T comparable] struct {
	takes string
	parse func(text string) (T, error)
	show  func(T) Setting
	write func([]byte, T) []byte
	read  func(*codec.Reader) T
}

func (k valueKind[T]) option(name string, field func(*Rule) *T) option {
	return option{
		name: name, takes: k.takes,
		parse: func(r *Rule, text string) (err error) {
			*field(r), err = k.parse(text)
			return err
		},
		show:  func(r *Rule) Setting { return k.show(*field(r)) },
		copy:  func(to, from *Rule) { *field(to) = *field(from) },
		same:  func(a, b *Rule) bool { return *field(a) == *field(b) },
		field: fieldOf(field, k.write, k.read),
	}
}

// choiceOption takes one of the words, and stores the word's index.
func choiceOption[T ~uint8](name string, words []string, field func(*Rule) *T) option {
	return valueKind[T]{
		takes: strings.Join(words, "/"),
		parse: func(text string) (T, error) {
			i, err := oneOf(name, text, words)
			return T(i), err
		},
		show:  func(v T) Setting { return Setting{Text: words[v]} },
		write: func(b []byte, v T) []byte { return append(b, byte(v)) },
		read: func(in *codec.Reader) T {
			i := in.Byte()
			if int(i) >= len(words) {
				in.Fail()
				return 0
			}
			return T(i)
		},
	}.option(name, field)
}

func yesNoOption(name string, field func(*Rule) *bool) option {
	words := []string{"no", "yes"}
	return valueKind[bool]{
		takes: "yes/no",
		parse: func(text string) (bool, error) {
			i, err := oneOf(name, text, words)
			return i == 1, err
		},
		show:  func(v bool) Setting { return Setting{Text: words[codec.Bit(v)]} },
		write: codec.AppendBool, read: (*codec.Reader).Bool,
	}.option(name, field)
}

// textOption stores the text that check returns for the user's text.
func textOption(name, takes string, check func(string) (string, error), field func(*Rule) *string) option {
	return valueKind[string]{
		takes: takes, parse: check,
		show:  func(v string) Setting { return Setting{Text: v} },
		write: codec.AppendText[string], read: (*codec.Reader).Text,
	}.option(name, field)
}

// numberKind is for a value that is stored as a number, but typed and shown as a text.
func numberKind[T interface {
	~int64
	fmt.Stringer
}](takes string, parse func(string) (T, error)) valueKind[T] {
	return valueKind[T]{
		takes: takes, parse: parse,
		show:  func(v T) Setting { return Setting{Text: v.String()} },
		write: func(b []byte, v T) []byte { return codec.AppendInt(b, int64(v)) },
		read:  func(in *codec.Reader) T { return T(in.Int()) },
	}
}

func numberOption(name string, lowest, highest int64, field func(*Rule) *int64) option {
	return numbers(name, lowest, highest).option(name, field)
}

// optionalNumberOption is a numberOption that also takes a word, for which it stores the value unset.
func optionalNumberOption(name string, lowest, highest int64, word string, unset int64, field func(*Rule) *int64) option {
	kind := numbers(name, lowest, highest)
	parseNumber := kind.parse
	kind.parse = func(text string) (int64, error) {
		if strings.EqualFold(text, word) {
			return unset, nil
		}
		return parseNumber(text)
	}
	kind.show = func(n int64) Setting { return Setting{Numeric: true, Number: n, Unset: n == unset} }
	option := kind.option(name, field)
	option.unset = word
	return option
}

func numbers(name string, lowest, highest int64) valueKind[int64] {
	return valueKind[int64]{
		takes: "n",
		parse: func(text string) (int64, error) { return integer(name, text, lowest, highest) },
		show:  func(n int64) Setting { return Setting{Numeric: true, Number: n} },
		write: codec.AppendInt, read: (*codec.Reader).Int,
	}
}

func oneOf(option, text string, words []string) (int, error) {
	if i := slices.Index(words, strings.ToLower(text)); i >= 0 {
		return i, nil
	}
	return 0, fmt.Errorf("%s must be one of %s", option, strings.Join(words, ", "))
}

func integer(option, text string, lowest, highest int64) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < lowest || n > highest {
		return 0, fmt.Errorf("%s must be an integer from %d to %d", option, lowest, highest)
	}
	return n, nil
}
