package schema

import (
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// A Column is one of a table.
type Column struct {
	Name string
	// Type is as SQL writes it, in lower case, such as "int(11) unsigned". It is empty if the source does not say.
	Type string
	// Generated means that an auto-increment or a sequence fills the column.
	Generated bool
}

var (
	integerBits = map[string]int{
		"tinyint": 8, "int1": 8, "smallint": 16, "int2": 16, "smallserial": 16, "serial2": 16, "mediumint": 24, "int3": 24,
		"int": 32, "integer": 32, "int4": 32, "serial": 32, "serial4": 32, "bigint": 64, "int8": 64, "bigserial": 64, "serial8": 64,
	}
	typeName    = regexp.MustCompile(`^\w*`)
	wholeDigits = regexp.MustCompile(`^(?:numeric|decimal)(?: ?\( ?(\d+) ?(?:, ?0 ?)?\))?(?: [a-z ]*)?$`)
	textType    = regexp.MustCompile(`char|text|binary|blob|bytea|uuid|enum`)
)

// Whole reports whether the column's type holds only whole numbers, or is a numeric without a scale.
func (c Column) Whole() bool {
	return integerBits[typeName.FindString(c.Type)] != 0 || wholeDigits.MatchString(c.Type)
}

// Number reports whether the column's type is one of numbers, whole or not.
func (c Column) Number() bool {
	return c.Whole() || slices.Contains([]string{"numeric", "decimal", "double", "real", "float"}, typeName.FindString(c.Type))
}

// Textual reports whether the column's type is one of text or bytes.
func (c Column) Textual() bool { return textType.MatchString(typeName.FindString(c.Type)) }

// Max is the highest ID that fits the column, or 0 if every counter's does.
func (c Column) Max() int64 {
	const digitsOfAnyCounter = 19
	if bits := integerBits[typeName.FindString(c.Type)]; bits != 0 && bits < 64 {
		if !strings.Contains(c.Type, "unsigned") && !strings.Contains(c.Type, "zerofill") {
			bits--
		}
		return 1<<bits - 1
	}
	if m := wholeDigits.FindStringSubmatch(c.Type); m != nil {
		if digits, _ := strconv.Atoi(m[1]); digits < digitsOfAnyCounter {
			return int64(math.Pow10(digits)) - 1
		}
	}
	return 0
}

// Hidden reports whether MySQL has added the column by itself, to a table without a primary key.
func (c Column) Hidden() bool { return c.Name == "my_row_id" }

// LowerMax returns the lower of two results of Column.Max.
func LowerMax(a, b int64) int64 {
	if a == 0 || b == 0 {
		return a + b
	}
	return min(a, b)
}
