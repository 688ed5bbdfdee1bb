//go:build clients

package clients

import (
	"crypto/sha1"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// luaTemplates are the counter commands among the templates.
var luaTemplates = slices.DeleteFunc(slices.Clone(templates), func(template string) bool {
	return !strings.Contains(template, "$key") && template != "$recent" || strings.HasPrefix(template, "WATCH") || strings.HasPrefix(template, "ECHO")
})

// luaPrelude hides what may differ: a time, and the digits above 2^53 that Redis loses.
const luaPrelude = `local function small(v)
	if type(v) == 'table' then for i = 1, #v do v[i] = small(v[i]) end end
	if type(v) == 'number' and (v > 1e15 or v < -1e15) then return 'large' end
	return v
end
local function timeless(v) if type(v) == 'number' and v > 0 then return 'later' end return v end
local r = {}
`

// A luaRun is a script with its keys and arguments.
type luaRun struct {
	source           string
	keys, args       []string
	mayChangeNothing bool
}

func (r *luaRun) sha() string { return fmt.Sprintf("%x", sha1.Sum([]byte(r.source))) }

func (r *luaRun) command(name, script string) []string {
	return slices.Concat([]string{name, script, strconv.Itoa(len(r.keys))}, r.keys, r.args)
}

// luaWord returns an expression for a word of a command.
func (s *script) luaWord(run *luaRun, word string) string {
	if i := slices.Index(run.keys, word); i >= 0 {
		return fmt.Sprintf("KEYS[%d]", i+1)
	}
	if n, err := strconv.ParseInt(word, 10, 32); err == nil && strconv.FormatInt(n, 10) == word && n < 1e6 && s.IntN(2) == 0 {
		return word
	}
	run.args = append(run.args, word)
	return fmt.Sprintf("ARGV[%d]", len(run.args))
}

func (s *script) newLuaRun() luaRun {
	run := luaRun{source: luaPrelude + s.oneOf("", "", "", "redis.setresp(3)\n"), keys: s.fill(keyNames)}
	for range 1 + s.IntN(4) {
		args := s.fill(s.oneOf(luaTemplates...))
		if setsInPast(args) {
			continue
		}
		run.mayChangeNothing = run.mayChangeNothing || mayChangeNothing(args)
		filter, words := "small", []string{"'" + args[0] + "'"}
		if strings.HasSuffix(args[0], "TTL") || strings.HasSuffix(args[0], "EXPIRETIME") {
			filter = "timeless"
		}
		for _, word := range args[1:] {
			words = append(words, s.luaWord(&run, word))
		}
		run.source += fmt.Sprintf("%sr[#r + 1] = %s(redis.%s(%s)) or false end\n",
			s.oneOf("do ", "do ", "if r[#r] ~= 0 then ", "for _ = 1, 2 do "), filter, s.oneOf("call", "pcall"), strings.Join(words, ", "))
	}
	run.source += "return " + s.oneOf("r", "r", "r", "r[1]", "r[#r]", "{#r, type(r[1]), r}", "not r[1]",
		"tonumber(r[1]) == 1 and redis.status_reply('ONE') or r", "r[2] or redis.error_reply('MINE no second reply')")
	return run
}

// nextLua returns a command that runs or manages scripts.
func (s *script) nextLua() []string {
	const remembered = 4
	if len(s.luaRuns) == 0 || s.IntN(2) == 0 {
		s.luaRuns = append(s.luaRuns[max(len(s.luaRuns)-remembered, 0):], s.newLuaRun())
	}
	run := s.luaRuns[s.IntN(len(s.luaRuns))]
	switch name := s.oneOf("EVAL", "EVAL", "EVAL", "EVAL", "EVALSHA", "EVALSHA", "EVALSHA", "EVAL_RO", "EVALSHA_RO", "LOAD", "EXISTS", "other"); {
	case name == "LOAD" || run.mayChangeNothing && (s.watching || s.other.watching):
		return []string{"SCRIPT", "LOAD", run.source}
	case name == "EXISTS":
		return []string{"SCRIPT", "EXISTS", s.luaRuns[0].sha(), strings.ToUpper(run.sha()), "x"}
	case name == "other":
		return s.fill(s.oneOf("SCRIPT FLUSH", "SCRIPT flush async", "SCRIPT FLUSH SYNC", "SCRIPT FLUSH now", "SCRIPT EXISTS", "SCRIPT LOAD", "SCRIPT KILL",
			"SCRIPT nope", "EVAL return", "EVAL return x", "EVAL return -1", "EVAL return 2 a", "EVALSHA x 0", "EVALSHA_RO "+run.sha()+" 1"))
	case strings.HasPrefix(name, "EVALSHA"):
		return run.command(name, s.oneOf(run.sha(), run.sha(), strings.ToUpper(run.sha())))
	default:
		return run.command(name, run.source)
	}
}
