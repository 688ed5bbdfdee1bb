package fsm

import "bytes"

// globPrefix returns the literal text that every match of a glob starts with.
func globPrefix(glob []byte) string {
	if i := bytes.IndexAny(glob, `*?[\`); i >= 0 {
		glob = glob[:i]
	}
	return string(glob)
}

// matchGlob matches bytes as Redis's KEYS does; path.Match differs on slashes, UTF-8 and malformed patterns. Only the
// latest star is backtracked to, so the time is at most the product of the two lengths.
func matchGlob(glob, text []byte) bool {
	var starGlob, starText []byte
	starred := false
	for len(text) > 0 {
		if len(glob) > 0 && glob[0] == '*' {
			glob = glob[1:]
			starGlob, starText, starred = glob, text, true
		} else if rest, ok := matchByte(glob, text[0]); ok {
			glob, text = rest, text[1:]
		} else if starred {
			starText = starText[1:]
			glob, text = starGlob, starText
		} else {
			return false
		}
	}
	return len(bytes.TrimLeft(glob, "*")) == 0
}

// matchByte matches c against the first item of a glob, and returns the rest of the glob.
func matchByte(glob []byte, c byte) ([]byte, bool) {
	switch {
	case len(glob) == 0:
		return nil, false
	case glob[0] == '?':
		return glob[1:], true
	case glob[0] == '\\' && len(glob) > 1:
		return glob[2:], glob[1] == c
	case glob[0] != '[':
		return glob[1:], glob[0] == c
	}
	set, negated := bytes.CutPrefix(glob[1:], []byte("^"))
	found := false
	for len(set) > 0 && set[0] != ']' {
		low, high, size := set[0], set[0], 1
		if set[0] == '\\' && len(set) > 1 {
			low, high, size = set[1], set[1], 2
		} else if len(set) > 2 && set[1] == '-' {
			low, high, size = min(set[0], set[2]), max(set[0], set[2]), 3
		}
		found = found || low <= c && c <= high
		set = set[size:]
	}
	return bytes.TrimPrefix(set, []byte("]")), found != negated
}
