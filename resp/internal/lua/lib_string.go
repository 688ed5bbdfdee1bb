package lua

import (
	"strings"

	lua "github.com/yuin/gopher-lua"
)

var borrowedString = builtins{
	"len": func(c call) { c.setArgs(lua.LString(c.textArg(1))) },
	"sub": func(c call) {
		c.setArgs(lua.LString(c.textArg(1)), intValue(c.intArg(2)), intValue(c.optionalIntArg(3, -1)))
	},
	"reverse": func(c call) {
		text := c.textArg(1)
		c.spendOnScan(len(text))
		c.allocate(3 * len(text))
		c.setArgs(lua.LString(text))
	},
	"rep": func(c call) {
		text, count := c.textArg(1), max(0, c.intArg(2))
		c.allocate(len(text) * count)
		c.setArgs(lua.LString(text), intValue(count))
	},
	"byte": func(c call) {
		text, first := c.textArg(1), c.optionalIntArg(2, 1)
		first, last := max(1, fromStart(first, text)), min(len(text), fromStart(c.optionalIntArg(3, first), text))
		if last-first >= maxUnpacked {
			c.refuse("stack overflow (string slice too long)")
		}
		c.spend(2 * max(0, last-first))
		c.setArgs(lua.LString(text), intValue(first), intValue(last))
	},
	"char": func(c call) {
		c.allocate(c.argCount)
		for n := 1; n <= c.argCount; n++ {
			code := c.intArg(n)
			if code < 0 || code > 255 {
				c.refuseArg(n, "invalid value")
			}
			c.state.Replace(n, intValue(code))
		}
	},
}

// The library's patterns cannot be interrupted, its format is Go's and not C's,
// and its upper and lower damage bytes that are not UTF-8.
var stringFunctions = builtins{
	"upper":  changingCase(isLower),
	"lower":  changingCase(isUpper),
	"format": stringFormat,
	"find":   func(c call) { c.search(true) },
	"match":  func(c call) { c.search(false) },
	"gmatch": stringGmatch,
	"gsub":   stringGsub,
}

// fromStart turns a position that may count from the end into one that does not.
func fromStart(position int, text string) int {
	if position < 0 {
		return max(0, position+len(text)+1)
	}
	return position
}

func changingCase(changes func(byte) bool) func(call) {
	return func(c call) {
		text := c.write(nil, c.textArg(1))
		c.spendOnScan(len(text))
		for i, b := range text {
			if changes(b) {
				text[i] ^= 'a' - 'A'
			}
		}
		c.pushBytes(text)
	}
}

// search is string.find, which gives positions, or string.match.
func (c call) search(wantsPositions bool) {
	text, pattern := c.textArg(1), c.textArg(2)
	start := min(max(0, fromStart(c.optionalIntArg(3, 1), text)-1), len(text))
	c.spendOnScan(len(pattern))
	if wantsPositions && (lua.LVAsBool(c.arg(4)) || !strings.ContainsAny(pattern, "^$*+?.([%-")) {
		c.searchPlain(text, pattern, start)
		return
	}
	pattern, isAnchored := strings.CutPrefix(pattern, "^")
	p := matcher{call: c, text: text, pattern: pattern}
	start, end := p.find(start, isAnchored)
	switch {
	case end == noMatch:
		c.push(lua.LNil)
	case wantsPositions:
		c.push(intValue(start+1), intValue(end))
		p.pushCaptures(p.count, start, end)
	default:
		p.pushCaptures(max(1, p.count), start, end)
	}
}

// searchPlain searches without a pattern. strings.Index could not be charged for step by step.
func (c call) searchPlain(text, wanted string, start int) {
	for ; start+len(wanted) <= len(text); start++ {
		c.spend(1)
		if wanted != "" && text[start] != wanted[0] {
			continue
		}
		c.spendOnBytes(len(wanted))
		if strings.HasPrefix(text[start:], wanted) {
			c.push(intValue(start+1), intValue(start+len(wanted)))
			return
		}
	}
	c.push(lua.LNil)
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
	if isText(replacement) {
		replacement = lua.LString(c.textArg(3))
	} else if replacement.Type() != lua.LTTable && replacement.Type() != lua.LTFunction {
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
	switch replacement.Type() {
	case lua.LTString:
		return p.appendTemplate(out, stringOf(replacement), start, end)
	case lua.LTTable:
		v = p.index(replacement, p.capture(0, start, end))
	default:
		p.push(replacement)
		p.pushCaptures(max(1, p.count), start, end)
		p.spend(2 * callSteps)
		p.state.Call(max(1, p.count), 1)
		v = p.state.Get(-1)
		p.state.Pop(1)
	}
	if lua.LVIsFalse(v) {
		return p.write(out, p.text[start:end])
	}
	if !isText(v) {
		p.refuse("invalid replacement value (a " + v.Type().String() + ")")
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
