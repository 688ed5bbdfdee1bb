package lua

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// A directive is one conversion of string.format, such as %-8.3f.
type directive struct {
	flags string
	// precision is -1 if none was given.
	width, precision int
	verb             byte
}

func stringFormat(c call) {
	format := c.textArg(1)
	var out []byte
	for n := 1; ; {
		plain, rest, found := strings.Cut(format, "%")
		out = c.write(out, plain)
		if !found {
			break
		}
		if strings.HasPrefix(rest, "%") {
			out, format = c.write(out, "%"), rest[1:]
			continue
		}
		n++
		if n > c.argCount {
			c.refuseArg(n, "no value")
		}
		c.spend(floatSteps)
		var d directive
		d, format = c.readDirective(rest)
		out = c.write(out, c.convert(d, n))
	}
	c.pushBytes(out)
}

func (c call) readDirective(format string) (d directive, rest string) {
	const flags = "-+ #0"
	rest = format
	for rest != "" && strings.IndexByte(flags, rest[0]) >= 0 {
		rest = rest[1:]
		if len(format)-len(rest) > len(flags) {
			c.refuse("invalid format (repeated flags)")
		}
	}
	d.flags, d.precision = format[:len(format)-len(rest)], -1
	d.width, rest = cutTwoDigits(rest)
	if strings.HasPrefix(rest, ".") {
		d.precision, rest = cutTwoDigits(rest[1:])
	}
	if rest == "" {
		c.refuse("invalid option '%' to 'format'")
	}
	if isDigit(rest[0]) {
		c.refuse("invalid format (width or precision too long)")
	}
	d.verb = rest[0]
	return d, rest[1:]
}

func cutTwoDigits(text string) (n int, rest string) {
	for i := 0; i < 2 && text != "" && isDigit(text[0]); i++ {
		n, text = 10*n+int(text[0]-'0'), text[1:]
	}
	return n, text
}

// layout spells the directive for package fmt.
func (d directive) layout(verb byte) string {
	layout := "%" + d.flags
	if d.width > 0 {
		layout += strconv.Itoa(d.width)
	}
	if d.precision >= 0 {
		layout += "." + strconv.Itoa(d.precision)
	}
	return layout + string(verb)
}

// pad counts bytes, where fmt would count characters.
func (d directive) pad(text string) string {
	padding := strings.Repeat(" ", max(0, d.width-len(text)))
	if strings.Contains(d.flags, "-") {
		return text + padding
	}
	return padding + text
}

const formatting = "format this number"

func (c call) convert(d directive, n int) string {
	switch d.verb {
	case 'd', 'i':
		return fmt.Sprintf(d.layout('d'), c.truncate(c.numberArg(n), formatting))
	case 'u':
		d.verb = 'd'
		fallthrough
	case 'o', 'x', 'X':
		d.flags = strings.ReplaceAll(strings.ReplaceAll(d.flags, "+", ""), " ", "")
		return fmt.Sprintf(d.layout(d.verb), uint64(c.truncate(c.numberArg(n), formatting)))
	case 'e', 'E', 'f', 'g', 'G':
		return c.convertFloat(d, c.numberArg(n))
	case 'c':
		return d.pad(string([]byte{byte(c.truncate(c.numberArg(n), formatting))}))
	case 'q':
		c.spend(len(c.textArg(n)))
		return `"` + quoting.Replace(c.textArg(n)) + `"`
	case 's':
		text := c.textArg(n)
		if d.precision >= 0 {
			text = text[:min(len(text), d.precision)]
		}
		return d.pad(text)
	}
	c.refuse("invalid option '%" + string([]byte{d.verb}) + "' to 'format'")
	return ""
}

var quoting = strings.NewReplacer(`"`, `\"`, `\`, `\\`, "\n", "\\\n", "\r", `\r`, "\x00", `\000`)

func (c call) convertFloat(d directive, v value) string {
	if text, ok := c.specialText(v); ok {
		return d.pad(text)
	}
	if d.precision < 0 {
		d.precision = 6
	}
	c.spend(4 * floatSteps)
	if size := math.Abs(float(v)); d.precision > 17 || size != 0 && size < 1e-30 {
		c.spend(slowFloatSteps)
	}
	// An integer that is long enough to be an ID must keep all its digits.
	n, isWhole := integer(v)
	if !isWhole || math.Abs(float(v)) < 1e14 {
		return fmt.Sprintf(d.layout(d.verb), float(v))
	}
	shown := d.precision
	if d.verb|0x20 == 'e' {
		shown++
	}
	if d.verb != 'f' && shown < len(strings.Trim(strconv.FormatInt(n, 10), "-0")) {
		c.refuseInexact(formatting)
	}
	return fmt.Sprintf(d.layout(d.verb), new(big.Float).SetInt64(n))
}
