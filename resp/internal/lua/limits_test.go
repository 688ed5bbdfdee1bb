package lua_test

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/incrd/incrd/resp/internal/lua"
)

// long is a string of 16 KB, and another that differs only at its end.
const long = `local s = ('a'):rep(16000) local z = s .. 'z' s = s .. 'a' `

func forever(body string) string { return "while true do " + body + " end" }

// runaways break a limit, which is the one named if the limits are the full ones.
var runaways = []struct {
	name   string
	limit  lua.Limit
	source string
}{
	{"while", lua.Steps, forever("")},
	{"repeat", lua.Steps, `repeat until false`},
	{"for", lua.Steps, `for i = 1, math.huge do end`},
	{"iterator", lua.Steps, `for _ in type, 1 do end`},
	{"arithmetic", lua.Steps, `local x = 1 ` + forever(`x = (x * 3 + 1) % 1000`)},
	{"power", lua.Steps, `local x ` + forever(`x = 3 ^ 39`)},
	{"rough arithmetic", lua.Steps, `local x = 2^64 ` + forever(`local _ = x ^ 1.5 / x`)},
	{"fmod", lua.Steps, forever(`math.fmod(1e15, 1e-300)`)},
	{"calls", lua.Steps, `local function f() end ` + forever(`f()`)},
	{"caught loop", lua.Steps, forever(`pcall(function() ` + forever("") + ` end)`)},
	{"caught errors", lua.Steps, forever(`pcall(error)`)},
	{"deep errors", lua.Steps, `local function f(n) if n == 0 then error() end f(n - 1) end ` + forever(`pcall(f, 100)`)},
	{"index chain", lua.Steps, `local t = {} for i = 1, 7 do t = setmetatable({}, {__index = t}) end ` + forever(`local _ = t.x`)},
	{"backtracking", lua.Steps, `return ('a'):rep(40):find(('a*'):rep(40) .. 'b')`},
	{"lazy backtracking", lua.Steps, long + `return s:match('(.-)(.-)(.-)b')`},
	{"long set", lua.Steps, long + `return s:find('[' .. ('b'):rep(999) .. ']')`},
	{"balance", lua.Steps, long + `return s:find('%bab')`},
	{"plain search", lua.Steps, long + forever(`s:find(z:sub(8000), 1, true)`)},
	{"equality", lua.Steps, long + forever(`local _ = s == z`)},
	{"order", lua.Steps, long + forever(`local _ = s < z`)},
	{"hashing", lua.Steps, long + forever(`local _ = string[s]`)},
	{"sha1", lua.Steps, long + forever(`redis.sha1hex(s)`)},
	{"upper", lua.Memory, long + forever(`s:upper()`)},
	{"long numeral", lua.Steps, `local s = ('1'):rep(300) ` + forever(`tonumber(s)`)},
	{"tiny numeral", lua.Steps, forever(`tonumber('4.9e-324')`)},
	{"not a numeral", lua.Steps, forever(`tonumber('x')`)},
	{"halfway numeral", lua.Steps, forever(`tonumber('9007199254740993.0')`)},
	{"tostring", lua.Steps, forever(`tostring(0.1)`)},
	{"tiny tostring", lua.Steps, forever(`tostring(5e-324)`)},
	{"format", lua.Steps, forever(`string.format('%5d', 1)`)},
	{"long format", lua.Steps, forever(`string.format('%.99e', 1e-300)`)},
	{"fixed format", lua.Steps, forever(`string.format('%.17f', 1e-29)`)},
	{"wide format", lua.Steps, forever(`string.format('%.0f', 2^62)`)},
	{"gsub", lua.Steps, long + forever(`s:gsub('', '')`)},
	{"sort", lua.Steps, `local t = {('ab'):rep(50):byte(1, -1)} ` + forever(`table.sort(t)`)},
	{"shifting", lua.Steps, `local t = {} ` + forever(`table.insert(t, 1, 1)`)},
	{"negative insert", lua.Steps, `table.insert({}, -5e8, 1)`},
	{"unpack", lua.Steps, forever(`unpack(KEYS, 1, 500)`)},
	{"varargs", lua.Steps, `local function f(...) ` + forever(`select('#', ...)`) + ` end f(unpack(KEYS, 1, 200))`},
	{"implicit arg", lua.Memory, `local function f(...) return arg end ` + forever(`f(('a'):rep(200):byte(1, -1))`)},
	{"foreachi", lua.Steps, `local t = {[500] = 1} ` + forever(`table.foreachi(t, math.randomseed)`)},
	{"dead keys", lua.Steps, `local t = {} for i = 2, 1e9 do t[-i] = 1 t[-i] = nil next(t) end`},
	{"json", lua.Steps, forever(`cjson.decode(cjson.encode({1, 'a', {b = 0.5}}))`)},
	{"holes", lua.Steps, `local t = {} t[5000] = 1 t[5000] = nil ` + forever(`local _ = #t`)},
	{"captures", lua.Steps, `local function f(n) local a, b, c, d local function g() return a, b, c, d end if n > 0 then f(n - 1) end ` + forever(`g()`) + ` end f(150)`},
	{"registers", lua.Steps, `local function f() if f then return end local a` + strings.Repeat(", a", 190) + ` end ` + forever(`f()`)},
	{"gaps", lua.Memory, forever(`local t = {[1e5] = 1}`)},
	{"wide recursion", lua.Depth, `local function f() local a` + strings.Repeat(", a", 190) + ` f() end f()`},
	{"doubling", lua.Memory, `local s = 'x' ` + forever(`s = s .. s`)},
	{"caught doubling", lua.Memory, `local s = 'x' ` + forever(`pcall(function() s = s .. s end)`)},
	{"rep", lua.Memory, `return ('x'):rep(1e18)`},
	{"growing gsub", lua.Memory, long + `return s:gsub('.', s)`},
	{"concat", lua.Memory, long + `return table.concat({s:byte(1, 5000)}, s)`},
	{"list", lua.Steps, `local t = {} for i = 1, 1e9 do t[i] = i end`},
	{"huge indexes", lua.Memory, `local t = {} for i = 1, 1e9 do t[i * 6e7] = i end`},
	{"names", lua.Memory, `local t = {} for i = 1, 1e9 do t['k' .. i] = i end`},
	{"tables", lua.Memory, `local t ` + forever(`t = {t}`)},
	{"closures", lua.Steps, `local f ` + forever(`local g = f f = function() return g end`)},
	{"repeated reply", lua.Memory, long + `local t = s for i = 1, 50 do t = {t, t} end return t`},
	{"branching reply", lua.Steps, `local t = {} for i = 1, 50 do t = {t, t} end return t`},
	{"long commands", lua.Memory, long + forever(`redis.call('x', s)`)},
	{"commands", lua.Calls, forever(`pcall(redis.call, 'x')`)},
	{"recursion", lua.Depth, `local function f() return f() end f()`},
	{"nested recursion", lua.Depth, `local function f() return ` + strings.Repeat("not ", 150) + `f() end f()`},
	{"recursion in tables", lua.Depth, `local function f() return ` + strings.Repeat("{x=", 10) + `f()` + strings.Repeat("}", 10) + ` end f()`},
	{"recursion in arguments", lua.Depth, `local function f() return ` + strings.Repeat("1+(", 90) + `f()` + strings.Repeat(")", 90) + ` end f()`},
	{"caught deep recursion", lua.Steps, `local function f(n) return ` + strings.Repeat("not ", 150) + `(n == 0 and error() or f(n - 1)) end ` + forever(`pcall(f, 8)`)},
	{"caught recursion", lua.Depth, `local function f() pcall(f) end f()`},
	{"metamethods", lua.Depth, `return setmetatable({}, {__index = function(t, k) return t[k] end}).x`},
	{"nested gsub", lua.Depth, `local function f(s) return s:gsub('.', f) end f('a')`},
	{"deep pattern", lua.Depth, `return ('a'):rep(999):find(('a?'):rep(999))`},
	{"cyclic reply", lua.Depth, `local t = {} t[1] = t return t`},
	{"cyclic map", lua.Depth, `local t = {} t.map = t return t`},
	{"cyclic json", lua.Depth, `local t = {} t[1] = t return cjson.encode(t)`},
	{"deep json", lua.Depth, `return cjson.decode(('['):rep(999))`},
}

func TestLimits(t *testing.T) {
	t.Parallel()
	// A tenth of the full limits breaks the same ones, sooner.
	full := lua.FullLimits()
	tenth := lua.Limits{Steps: full.Steps / 10, MemoryBytes: full.MemoryBytes / 10, Calls: full.Calls / 10}
	for _, c := range runaways {
		for _, limits := range []lua.Limits{lua.QuickLimits(), tenth} {
			result, err := compile(t, c.source).Run(fixedHost(":1\r\n"), input(limits), []byte("before"))
			broken, ok := errors.AsType[*lua.LimitError](err)
			if !ok || limits == tenth && broken.Limit != c.limit || string(result.Reply) != "before" {
				t.Errorf("%s within %v: got %.80q, %v", c.name, limits, result.Reply, err)
			}
		}
	}
}

func TestARateLimiterFitsTheQuickLimits(t *testing.T) {
	t.Parallel()
	const limiter = `
		local key, window = KEYS[1] .. ':' .. ARGV[1], tonumber('60000')
		redis.call('SET', key, 0, 'PX', window, 'NX')
		local used, left = redis.call('INCRBY', key, 1), redis.call('PTTL', key)
		if left < window then redis.call('PEXPIRE', key, window) end
		return cjson.encode({used = used, left = math.max(left, 0)})`
	in := input(lua.QuickLimits())
	in.Limits.Steps /= 2
	result, err := compile(t, limiter).Run(fixedHost(":7\r\n"), in, nil)
	if got := show(limiter, result.Reply); err != nil || got != `$19 {"used":7,"left":7}` {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestInputAndRepliesCount(t *testing.T) {
	t.Parallel()
	const want = "script exceeded the limit of 65536 bytes of memory; "
	large := strings.Repeat("x", 70_000)
	in := input(lua.QuickLimits())
	if _, err := compile(t, `redis.call('x')`).Run(fixedHost("+"+large+"\r\n"), in, nil); err == nil || !strings.HasPrefix(err.Error(), want) {
		t.Errorf("a large reply: %v", err)
	}
	in.Args = words(large)
	if got := eval(`return 1`, in); !strings.HasPrefix(got, "-ERR "+want) {
		t.Errorf("a large argument: %s", got)
	}
}

func TestCallsLimitIsExact(t *testing.T) {
	t.Parallel()
	host, in := new(mirror), input(lua.FullLimits())
	in.Limits.Calls = 3
	if _, err := compile(t, forever(`redis.call('x')`)).Run(host, in, nil); err == nil || len(host.calls) != 3 {
		t.Errorf("%d calls, %v", len(host.calls), err)
	}
}

// BenchmarkWorstCases shows whether the prices in limits.go are fair: no case
// should take more than a few times as long as a plain loop.
func BenchmarkWorstCases(b *testing.B) {
	for name, limits := range map[string]lua.Limits{"quick": lua.QuickLimits(), "full": lua.FullLimits()} {
		for _, c := range runaways {
			b.Run(name+"/"+c.name, func(b *testing.B) {
				program := compile(b, c.source)
				b.ReportAllocs()
				for b.Loop() {
					// A new goroutine has to grow its stack.
					var running sync.WaitGroup
					running.Go(func() {
						if _, err := program.Run(fixedHost(":1\r\n"), input(limits), nil); err == nil {
							b.Error("it ended within its limits")
						}
					})
					running.Wait()
				}
			})
		}
	}
}
