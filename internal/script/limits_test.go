package script_test

import (
	"errors"
	"strings"
	"sync"
	"testing"

	"github.com/incrd/incrd/internal/script"
)

// long is a string of 16 KB, and another that differs only at its end.
const long = `local s = ('a'):rep(16000) local z = s .. 'z' s = s .. 'a' `

func forever(body string) string { return "while true do " + body + " end" }

// runaways break a limit, which is the one named if the limits are the full ones.
var runaways = []struct {
	name   string
	limit  script.Limit
	source string
}{
	{"while", script.Steps, forever("")},
	{"repeat", script.Steps, `repeat until false`},
	{"for", script.Steps, `for i = 1, math.huge do end`},
	{"iterator", script.Steps, `for _ in type, 1 do end`},
	{"arithmetic", script.Steps, `local x = 1 ` + forever(`x = (x * 3 + 1) % 1000`)},
	{"power", script.Steps, `local x ` + forever(`x = 3 ^ 39`)},
	{"fmod", script.Steps, forever(`math.fmod(1e15, 1e-300)`)},
	{"calls", script.Steps, `local function f() end ` + forever(`f()`)},
	{"caught loop", script.Steps, forever(`pcall(function() ` + forever("") + ` end)`)},
	{"caught errors", script.Steps, forever(`pcall(error)`)},
	{"deep errors", script.Steps, `local function f(n) if n == 0 then error() end f(n - 1) end ` + forever(`pcall(f, 100)`)},
	{"index chain", script.Steps, `local t = {} for i = 1, 7 do t = setmetatable({}, {__index = t}) end ` + forever(`local _ = t.x`)},
	{"backtracking", script.Steps, `return ('a'):rep(40):find(('a*'):rep(40) .. 'b')`},
	{"lazy backtracking", script.Steps, long + `return s:match('(.-)(.-)(.-)b')`},
	{"long set", script.Steps, long + `return s:find('[' .. ('b'):rep(999) .. ']')`},
	{"balance", script.Steps, long + `return s:find('%bab')`},
	{"plain search", script.Steps, long + forever(`s:find(z:sub(8000), 1, true)`)},
	{"equality", script.Steps, long + forever(`local _ = s == z`)},
	{"order", script.Steps, long + forever(`local _ = s < z`)},
	{"hashing", script.Steps, long + forever(`local _ = string[s]`)},
	{"sha1", script.Steps, long + forever(`redis.sha1hex(s)`)},
	{"upper", script.Memory, long + forever(`s:upper()`)},
	{"long numeral", script.Steps, `local s = ('1'):rep(300) ` + forever(`tonumber(s)`)},
	{"tiny numeral", script.Steps, forever(`tonumber('4.9e-324')`)},
	{"not a numeral", script.Steps, forever(`tonumber('x')`)},
	{"halfway numeral", script.Steps, forever(`tonumber('9007199254740993.0')`)},
	{"tostring", script.Steps, forever(`tostring(0.1)`)},
	{"tiny tostring", script.Steps, forever(`tostring(5e-324)`)},
	{"format", script.Steps, forever(`string.format('%5d', 1)`)},
	{"long format", script.Steps, forever(`string.format('%.99e', 1e-300)`)},
	{"fixed format", script.Steps, forever(`string.format('%.17f', 1e-29)`)},
	{"wide format", script.Steps, forever(`string.format('%.0f', 2^62)`)},
	{"gsub", script.Steps, long + forever(`s:gsub('', '')`)},
	{"sort", script.Steps, `local t = {('ab'):rep(50):byte(1, -1)} ` + forever(`table.sort(t)`)},
	{"shifting", script.Steps, `local t = {} ` + forever(`table.insert(t, 1, 1)`)},
	{"negative insert", script.Steps, `table.insert({}, -1e15, 1)`},
	{"unpack", script.Steps, forever(`unpack(KEYS, 1, 500)`)},
	{"varargs", script.Steps, `local function f(...) ` + forever(`select('#', ...)`) + ` end f(unpack(KEYS, 1, 200))`},
	{"dead keys", script.Steps, `local t = {} for i = 2, 1e9 do t[-i] = 1 t[-i] = nil next(t) end`},
	{"json", script.Steps, forever(`cjson.decode(cjson.encode({1, 'a', {b = 0.5}}))`)},
	{"holes", script.Steps, `local t = {} t[5000] = 1 t[5000] = nil ` + forever(`local _ = #t`)},
	{"captures", script.Steps, `local function f(n) local a, b, c, d local function g() return a, b, c, d end if n > 0 then f(n - 1) end ` + forever(`g()`) + ` end f(150)`},
	{"registers", script.Steps, `local function f() if f then return end local a` + strings.Repeat(", a", 190) + ` end ` + forever(`f()`)},
	{"gaps", script.Memory, forever(`local t = {[1e5] = 1}`)},
	{"wide recursion", script.Depth, `local function f() local a` + strings.Repeat(", a", 190) + ` f() end f()`},
	{"doubling", script.Memory, `local s = 'x' ` + forever(`s = s .. s`)},
	{"caught doubling", script.Memory, `local s = 'x' ` + forever(`pcall(function() s = s .. s end)`)},
	{"rep", script.Memory, `return ('x'):rep(1e18)`},
	{"growing gsub", script.Memory, long + `return s:gsub('.', s)`},
	{"concat", script.Memory, long + `return table.concat({s:byte(1, 5000)}, s)`},
	{"list", script.Steps, `local t = {} for i = 1, 1e9 do t[i] = i end`},
	{"huge indexes", script.Memory, `local t = {} for i = 1, 1e9 do t[i * 6e7] = i end`},
	{"names", script.Memory, `local t = {} for i = 1, 1e9 do t['k' .. i] = i end`},
	{"tables", script.Memory, `local t ` + forever(`t = {t}`)},
	{"closures", script.Steps, `local f ` + forever(`local g = f f = function() return g end`)},
	{"repeated reply", script.Memory, long + `local t = s for i = 1, 50 do t = {t, t} end return t`},
	{"branching reply", script.Steps, `local t = {} for i = 1, 50 do t = {t, t} end return t`},
	{"long commands", script.Memory, long + forever(`redis.call('x', s)`)},
	{"commands", script.Calls, forever(`pcall(redis.call, 'x')`)},
	{"recursion", script.Depth, `local function f() return f() end f()`},
	{"nested recursion", script.Depth, `local function f() return ` + strings.Repeat("not ", 150) + `f() end f()`},
	{"recursion in tables", script.Depth, `local function f() return ` + strings.Repeat("{x=", 10) + `f()` + strings.Repeat("}", 10) + ` end f()`},
	{"recursion in arguments", script.Depth, `local function f() return ` + strings.Repeat("1+(", 90) + `f()` + strings.Repeat(")", 90) + ` end f()`},
	{"caught deep recursion", script.Steps, `local function f(n) return ` + strings.Repeat("not ", 150) + `(n == 0 and error() or f(n - 1)) end ` + forever(`pcall(f, 8)`)},
	{"caught recursion", script.Depth, `local function f() pcall(f) end f()`},
	{"metamethods", script.Depth, `return setmetatable({}, {__index = function(t, k) return t[k] end}).x`},
	{"nested gsub", script.Depth, `local function f(s) return s:gsub('.', f) end f('a')`},
	{"deep pattern", script.Depth, `return ('a'):rep(999):find(('a?'):rep(999))`},
	{"cyclic reply", script.Depth, `local t = {} t[1] = t return t`},
	{"cyclic map", script.Depth, `local t = {} t.map = t return t`},
	{"cyclic json", script.Depth, `local t = {} t[1] = t return cjson.encode(t)`},
	{"deep json", script.Depth, `return cjson.decode(('['):rep(999))`},
}

func TestLimits(t *testing.T) {
	t.Parallel()
	// A tenth of the full limits breaks the same ones, sooner.
	full := script.FullLimits()
	tenth := script.Limits{Steps: full.Steps / 10, MemoryBytes: full.MemoryBytes / 10, Calls: full.Calls / 10}
	for _, c := range runaways {
		for _, limits := range []script.Limits{script.QuickLimits(), tenth} {
			result, err := compile(t, c.source).Run(fixedHost(":1\r\n"), input(limits), []byte("before"))
			broken, ok := errors.AsType[*script.LimitError](err)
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
	in := input(script.QuickLimits())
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
	in := input(script.QuickLimits())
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
	host, in := new(mirror), input(script.FullLimits())
	in.Limits.Calls = 3
	if _, err := compile(t, forever(`redis.call('x')`)).Run(host, in, nil); err == nil || len(host.calls) != 3 {
		t.Errorf("%d calls, %v", len(host.calls), err)
	}
}

// BenchmarkWorstCases shows whether the prices in limits.go are fair: no case
// should take more than a few times as long as a plain loop.
func BenchmarkWorstCases(b *testing.B) {
	for name, limits := range map[string]script.Limits{"quick": script.QuickLimits(), "full": script.FullLimits()} {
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
