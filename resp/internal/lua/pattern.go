package lua

import (
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// A matcher matches Lua's patterns by backtracking, and pays for each attempt.
// In its methods s is a place in the text, and i one in the pattern.
type matcher struct {
	call
	text, pattern string
	captures      [32]struct{ start, size int32 }
	count         int
}

const (
	noMatch = -1
	// These are sizes of captures.
	unfinished   = -1
	positionOnly = -2
)

// find returns the first match at or after a place. end may be noMatch.
func (p *matcher) find(from int, isAnchored bool) (start, end int) {
	p.spend(callSteps)
	for start = from; start <= len(p.text); start++ {
		p.count = 0
		if end = p.match(start, 0, 0); end != noMatch || isAnchored {
			return start, end
		}
	}
	return start, noMatch
}

// match returns where the rest of the pattern ends if it matches at s.
func (p *matcher) match(s, i, depth int) int {
	p.checkDepth(depth)
	for s != noMatch {
		p.spend(1)
		switch rest := p.pattern[i:]; {
		case rest == "":
			return s
		case strings.HasPrefix(rest, "()"):
			return p.open(s, i+2, positionOnly, depth)
		case rest[0] == '(':
			return p.open(s, i+1, unfinished, depth)
		case rest[0] == ')':
			return p.close(s, i+1, depth)
		case rest == "$":
			if s < len(p.text) {
				return noMatch
			}
			return s
		case strings.HasPrefix(rest, "%b"):
			s, i = p.balanced(s, rest[2:]), i+4
		case strings.HasPrefix(rest, "%f"):
			s, i = p.frontier(s, i+2)
		case len(rest) > 1 && rest[0] == '%' && isDigit(rest[1]):
			s, i = p.repeated(s, int(rest[1])-'1'), i+2
		default:
			class := p.class(i)
			i += len(class)
			if i < len(p.pattern) && strings.IndexByte("?*+-", p.pattern[i]) >= 0 {
				return p.quantified(s, class, i, depth)
			}
			if !p.accepts(class, s) {
				return noMatch
			}
			s++
		}
	}
	return noMatch
}

// quantified matches a class as the quantifier at i says, and then the rest.
func (p *matcher) quantified(s int, class string, i, depth int) int {
	quantifier := p.pattern[i]
	if quantifier == '-' {
		for ; ; s++ {
			if end := p.match(s, i+1, depth+1); end != noMatch || !p.accepts(class, s) {
				return end
			}
		}
	}
	longest := s
	for (quantifier != '?' || longest == s) && p.accepts(class, longest) {
		longest++
	}
	if quantifier == '+' {
		s++
	}
	for ; longest >= s; longest-- {
		if end := p.match(longest, i+1, depth+1); end != noMatch {
			return end
		}
	}
	return noMatch
}

func (p *matcher) open(s, i int, size int32, depth int) int {
	if p.count == len(p.captures) {
		p.refuse("too many captures")
	}
	p.captures[p.count].start, p.captures[p.count].size = int32(s), size
	p.count++
	end := p.match(s, i, depth+1)
	if end == noMatch {
		p.count--
	}
	return end
}

func (p *matcher) close(s, i, depth int) int {
	for n := p.count - 1; n >= 0; n-- {
		if capture := &p.captures[n]; capture.size == unfinished {
			capture.size = int32(s) - capture.start
			end := p.match(s, i, depth+1)
			if end == noMatch {
				capture.size = unfinished
			}
			return end
		}
	}
	p.refuse("invalid pattern capture")
	return noMatch
}

func (p *matcher) balanced(s int, pair string) int {
	if len(pair) < 2 {
		p.refuse("unbalanced pattern")
	}
	if s == len(p.text) || p.text[s] != pair[0] {
		return noMatch
	}
	for open := 1; s+1 < len(p.text); {
		p.spend(1)
		s++
		switch p.text[s] {
		case pair[1]:
			open--
		case pair[0]:
			open++
		}
		if open == 0 {
			return s + 1
		}
	}
	return noMatch
}

func (p *matcher) frontier(s, i int) (int, int) {
	if !strings.HasPrefix(p.pattern[i:], "[") {
		p.refuse("missing '[' after '%f' in pattern")
	}
	set := p.class(i)
	var before, after byte
	if s > 0 {
		before = p.text[s-1]
	}
	if s < len(p.text) {
		after = p.text[s]
	}
	if inSet(set, before) || !inSet(set, after) {
		s = noMatch
	}
	return s, i + len(set)
}

// repeated matches the text of an earlier capture.
func (p *matcher) repeated(s, n int) int {
	if n < 0 || n >= p.count || p.captures[n].size == unfinished {
		p.refuse("invalid capture index")
	}
	earlier := p.capture(n, 0, 0)
	p.spendOnBytes(len(stringOf(earlier)))
	if !isString(earlier) || !strings.HasPrefix(p.text[s:], stringOf(earlier)) {
		return noMatch
	}
	return s + len(stringOf(earlier))
}

// class returns the part of the pattern at i that stands for one byte.
func (p *matcher) class(i int) string {
	rest := p.pattern[i:]
	switch rest[0] {
	case '%':
		if len(rest) == 1 {
			p.refuse("malformed pattern (ends with '%')")
		}
		return rest[:2]
	case '[':
		first := 1
		if strings.HasPrefix(rest, "[^") {
			first = 2
		}
		for n := first; n < len(rest); n++ {
			p.spend(1)
			if rest[n] == '%' {
				n++
			} else if rest[n] == ']' && n > first {
				return rest[:n+1]
			}
		}
		p.refuse("malformed pattern (missing ']')")
	}
	return rest[:1]
}

func (p *matcher) accepts(class string, s int) bool {
	p.spend(1 + len(class)/bytesScannedPerStep)
	if s == len(p.text) {
		return false
	}
	switch b := p.text[s]; class[0] {
	case '.':
		return true
	case '%':
		return inClass(class[1], b)
	case '[':
		return inSet(class, b)
	default:
		return class[0] == b
	}
}

// inSet takes a set with its brackets.
func inSet(set string, b byte) bool {
	members, isNegated := strings.CutPrefix(set[1:len(set)-1], "^")
	for n := 0; n < len(members); n++ {
		found := members[n] == b
		if members[n] == '%' && n+1 < len(members) {
			found = inClass(members[n+1], b)
			n++
		} else if n+2 < len(members) && members[n+1] == '-' {
			found = members[n] <= b && b <= members[n+2]
			n += 2
		}
		if found {
			return !isNegated
		}
	}
	return isNegated
}

func isDigit(b byte) bool  { return '0' <= b && b <= '9' }
func isLower(b byte) bool  { return 'a' <= b && b <= 'z' }
func isUpper(b byte) bool  { return 'A' <= b && b <= 'Z' }
func isLetter(b byte) bool { return isLower(b) || isUpper(b) }
func isHex(b byte) bool    { return isDigit(b) || 'a' <= b|0x20 && b|0x20 <= 'f' }

// inClass takes the byte that follows a %.
func inClass(class, b byte) bool {
	var found bool
	switch class | 0x20 {
	case 'a':
		found = isLetter(b)
	case 'c':
		found = b < ' ' || b == 0x7f
	case 'd':
		found = isDigit(b)
	case 'l':
		found = isLower(b)
	case 'p':
		found = ' ' < b && b < 0x7f && !isLetter(b) && !isDigit(b)
	case 's':
		found = b == ' ' || '\t' <= b && b <= '\r'
	case 'u':
		found = isUpper(b)
	case 'w':
		found = isLetter(b) || isDigit(b)
	case 'x':
		found = isHex(b)
	case 'z':
		found = b == 0
	default:
		return class == b
	}
	return found != isUpper(class)
}

// capture returns the whole match, from start to end, if the pattern has none.
func (p *matcher) capture(n, start, end int) value {
	if n >= p.count {
		if n > 0 {
			p.refuse("invalid capture index")
		}
		return lua.LString(p.text[start:end])
	}
	capture := p.captures[n]
	switch capture.size {
	case unfinished:
		p.refuse("unfinished capture")
	case positionOnly:
		return intValue(int(capture.start) + 1)
	}
	return lua.LString(p.text[capture.start : capture.start+capture.size])
}

func (p *matcher) pushCaptures(count, start, end int) {
	p.spend(count)
	for n := range count {
		p.push(p.capture(n, start, end))
	}
}
