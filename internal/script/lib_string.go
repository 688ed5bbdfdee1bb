package script

import (
	"slices"
	"strings"
)

var stringFunctions = builtins{
	"len":     func(c call) { c.push(intValue(len(c.textArg(1)))) },
	"sub":     func(c call) { c.push(stringValue(substring(c.textArg(1), c.intArg(2), c.optionalIntArg(3, -1)))) },
	"upper":   changingCase(isLower),
	"lower":   changingCase(isUpper),
	"byte":    stringByte,
	"char":    stringChar,
	"rep":     stringRep,
	"format":  stringFormat,
	"find":    func(c call) { c.search(true) },
	"match":   func(c call) { c.search(false) },
	"gmatch":  stringGmatch,
	"gsub":    stringGsub,
	"reverse": editing(slices.Reverse[[]byte]),
}

// fromStart turns a position that may count from the end into one that does not.
func fromStart(position int, text string) int {
	if position < 0 {
		return max(0, position+len(text)+1)
	}
	return position
}

func substring(text string, first, last int) string {
	first, last = max(1, fromStart(first, text)), min(len(text), fromStart(last, text))
	if first > last {
		return ""
	}
	return text[first-1 : last]
}

func editing(edit func([]byte)) func(call) {
	return func(c call) {
		text := c.textArg(1)
		c.spendOnScan(len(text))
		edited := c.write(nil, text)
		edit(edited)
		c.pushBytes(edited)
	}
}

func changingCase(changes func(byte) bool) func(call) {
	return editing(func(text []byte) {
		for i, b := range text {
			if changes(b) {
				text[i] ^= 'a' - 'A'
			}
		}
	})
}

func stringByte(c call) {
	text, first := c.textArg(1), c.optionalIntArg(2, 1)
	text = substring(text, first, c.optionalIntArg(3, first))
	if len(text) > maxUnpacked {
		c.refuse("stack overflow (string slice too long)")
	}
	c.spend(len(text))
	for i := range len(text) {
		c.push(intValue(int(text[i])))
	}
}

func stringChar(c call) {
	c.allocate(len(c.args))
	text := make([]byte, len(c.args))
	for i := range text {
		code := c.intArg(i + 1)
		if code < 0 || code > 255 {
			c.refuseArg(i+1, "invalid value")
		}
		text[i] = byte(code)
	}
	c.pushBytes(text)
}

func stringRep(c call) {
	text, count := c.textArg(1), max(0, c.intArg(2))
	if len(text) > 0 && count > c.left.MemoryBytes/len(text) {
		c.exceed(Memory, c.limits.MemoryBytes)
	}
	c.spend(objectSteps)
	c.allocate(len(text) * count)
	c.push(stringValue(strings.Repeat(text, count)))
}

// search is string.find, which gives positions, or string.match.
func (c call) search(wantsPositions bool) {
	text, pattern := c.textArg(1), c.textArg(2)
	start := min(max(0, fromStart(c.optionalIntArg(3, 1), text)-1), len(text))
	c.spendOnScan(len(pattern))
	if wantsPositions && (c.arg(4).isTrue() || !strings.ContainsAny(pattern, "^$*+?.([%-")) {
		c.searchPlain(text, pattern, start)
		return
	}
	pattern, isAnchored := strings.CutPrefix(pattern, "^")
	p := matcher{call: c, text: text, pattern: pattern}
	start, end := p.find(start, isAnchored)
	switch {
	case end == noMatch:
		c.push(value{})
	case wantsPositions:
		c.pushAll([]value{intValue(start + 1), intValue(end)})
		p.pushCaptures(p.count, start, end)
	default:
		p.pushCaptures(max(1, p.count), start, end)
	}
}

// searchPlain pays as it goes, which strings.Index would not let it do.
func (c call) searchPlain(text, wanted string, start int) {
	for ; start+len(wanted) <= len(text); start++ {
		c.spend(1)
		if wanted != "" && text[start] != wanted[0] {
			continue
		}
		c.spendOnBytes(len(wanted))
		if strings.HasPrefix(text[start:], wanted) {
			c.pushAll([]value{intValue(start + 1), intValue(start + len(wanted))})
			return
		}
	}
	c.push(value{})
}

func stringGmatch(c call) {
	text, pattern, from := c.textArg(1), c.textArg(2), 0
	c.spend(objectSteps)
	c.allocate(2 * closureBytes)
	c.push(c.newBuiltin(func(c call) {
		p := matcher{call: c, text: text, pattern: pattern}
		if start, end := p.find(from, false); end != noMatch {
			from = max(end, start+1)
			p.pushCaptures(max(1, p.count), start, end)
		}
	}))
}

func stringGsub(c call) {
	text := c.textArg(1)
	pattern, isAnchored := strings.CutPrefix(c.textArg(2), "^")
	most, replacement := c.optionalIntArg(4, len(text)+1), c.arg(3)
	if replacement.isText() {
		replacement = stringValue(c.textArg(3))
	} else if replacement.kind != tableKind && replacement.kind != functionKind {
		c.refuseArg(3, "string/function/table expected")
	}
	if isAnchored {
		most = min(most, 1)
	}
	p := matcher{call: c, text: text, pattern: pattern}
	var out []byte
	count, copied := 0, 0
	for from := 0; count < most; count++ {
		start, end := p.find(from, isAnchored)
		if end == noMatch {
			break
		}
		out = p.appendReplacement(c.write(out, text[copied:start]), replacement, start, end)
		copied, from = end, max(end, start+1)
	}
	c.pushBytes(c.write(out, text[copied:]))
	c.push(intValue(count))
}

func (p *matcher) appendReplacement(out []byte, replacement value, start, end int) []byte {
	var v value
	switch replacement.kind {
	case stringKind:
		return p.appendTemplate(out, replacement.text, start, end)
	case tableKind:
		v = p.index(replacement, p.capture(0, start, end), nil)
	default:
		at := len(p.stack)
		p.pushCaptures(max(1, p.count), start, end)
		p.machine.call(replacement, at, nil)
		v = p.popFirst(at)
	}
	if !v.isTrue() {
		return p.write(out, p.text[start:end])
	}
	if !v.isText() {
		p.refuse("invalid replacement value (a " + v.typeName() + ")")
	}
	return p.write(out, p.toText(v))
}

func (p *matcher) appendTemplate(out []byte, template string, start, end int) []byte {
	for {
		plain, rest, found := strings.Cut(template, "%")
		out = p.write(out, plain)
		switch {
		case !found:
			return out
		case rest == "":
			// Lua 5.1 copies the zero that ends the string.
			return p.write(out, "\x00")
		case rest[0] == '0':
			out = p.write(out, p.text[start:end])
		case isDigit(rest[0]):
			out = p.write(out, p.toText(p.capture(int(rest[0]-'1'), start, end)))
		default:
			out = p.write(out, rest[:1])
		}
		template = rest[1:]
	}
}
