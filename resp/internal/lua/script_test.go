package lua_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/incrd/incrd/resp/internal/lua"
)

// A mirror answers `reply x` with the bytes of x, `protocol` with the version
// of RESP, and anything else with its last argument.
type mirror struct{ calls []string }

var errBroken = errors.New("the host broke")

func (h *mirror) Call(args [][]byte, protocol int) ([]byte, error) {
	h.calls = append(h.calls, string(bytes.Join(args, []byte(" "))))
	last := args[len(args)-1]
	switch string(args[0]) {
	case "reply":
		return last, nil
	case "protocol":
		return fmt.Appendf(nil, ":%d\r\n", protocol), nil
	case "break":
		return nil, errBroken
	case "panic":
		panic("the host panicked")
	default:
		return fmt.Appendf(nil, "$%d\r\n%s\r\n", len(last), last), nil
	}
}

func compile(t testing.TB, source string) *lua.Program {
	t.Helper()
	program, err := lua.Compile([]byte(source))
	if err != nil {
		t.Fatalf("%.200s: %v", source, err)
	}
	return program
}

func words(text string) [][]byte { return bytes.Fields([]byte(text)) }

func input(limits lua.Limits) lua.Input {
	return lua.Input{Keys: words("k1 k2"), Args: words("a1"), Protocol: 2, Limits: limits, RedisVersion: "7.2.1"}
}

// show puts a reply on one line, with a space for each CRLF.
func show(source string, reply []byte) string {
	return strings.TrimRight(strings.NewReplacer("\r\n", " ", "\n", "¶", lua.SHA([]byte(source)), "SHA").Replace(string(reply)), " ")
}

// eval shows what a client would get.
func eval(source string, in lua.Input) string {
	program, err := lua.Compile([]byte(source))
	if err != nil {
		return "-ERR " + err.Error()
	}
	result, err := program.Run(new(mirror), in, nil)
	if err != nil {
		return "-ERR " + err.Error()
	}
	return show(source, result.Reply)
}

func expectReplies(t *testing.T, replies map[string]string) {
	t.Helper()
	for source, want := range replies {
		if got := eval(source, input(lua.FullLimits())); got != want {
			t.Errorf("%s\n got %s\nwant %s", source, got, want)
		}
	}
}

// A transcript is a script from testdata, where ¶ stands for a line break. The
// indented lines below it show Redis 8's reply in RESP2, and perhaps in RESP3.
type transcript struct {
	source  string
	replies []string
	// differs is set if the replies are ours, and not Redis's.
	differs bool
}

func transcripts(t testing.TB) (all []transcript) {
	files, _ := filepath.Glob("testdata/*.txt")
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.SplitSeq(string(text), "\n") {
			if reply, ok := strings.CutPrefix(line, "\t"); ok {
				all[len(all)-1].replies = append(all[len(all)-1].replies, reply)
			} else if line != "" && !strings.HasPrefix(line, "--") {
				all = append(all, transcript{source: strings.ReplaceAll(line, "¶", "\n"), differs: filepath.Base(file) == "differences.txt"})
			}
		}
	}
	if len(all) == 0 {
		t.Fatal("testdata has no scripts")
	}
	return all
}

// TestTranscripts runs them all at once, so that the race detector sees any
// change to what runs share.
func TestTranscripts(t *testing.T) {
	t.Parallel()
	var running sync.WaitGroup
	for _, transcript := range transcripts(t) {
		for i, want := range transcript.replies {
			running.Go(func() {
				if got := eval(transcript.source, lua.Input{Protocol: 2 + i, Limits: lua.FullLimits()}); got != want {
					t.Errorf("%s\n got %s\nwant %s", transcript.source, got, want)
				}
			})
		}
	}
	running.Wait()
}

func TestCommands(t *testing.T) {
	t.Parallel()
	expectReplies(t, map[string]string{
		`return {KEYS, ARGV, redis.REDIS_VERSION, redis.REDIS_VERSION_NUM}`: "*4 *2 $2 k1 $2 k2 *1 $2 a1 $5 7.2.1 :459265",

		`return redis.call('reply', ':-5\r\n') + 1`:                       ":-4",
		`return redis.call('reply', '+OK\r\n').ok`:                        "$2 OK",
		`return redis.call('reply', '$-1\r\n') == false`:                  ":1",
		`return redis.call('reply', '*-1\r\n') == false`:                  ":1",
		`return redis.call('reply', '_\r\n') == nil`:                      ":1",
		`return redis.call('reply', '#t\r\n') == true`:                    ":1",
		`return redis.call('reply', ',1.5\r\n').double * 2`:               ":3",
		`return redis.call('reply', '(12\r\n').big_number`:                "$2 12",
		`return redis.call('reply', '%1\r\n$1\r\na\r\n:1\r\n').map.a`:     ":1",
		`return redis.call('reply', '~1\r\n$1\r\na\r\n').set.a == true`:   ":1",
		`return redis.call('reply', '=5\r\ntxt:a\r\n')`:                   "$1 a",
		`return redis.call('reply', '*3\r\n$-1\r\n*0\r\n-ERR inner\r\n')`: "*3 $-1 *0 -ERR inner",
		`redis.call('reply', '-NO way\r\n') return 1`:                     "-NO way script: SHA, on @user_script:1.",
		`return redis.pcall('reply', '-NO way\r\n')`:                      "-NO way",
		`return {pcall(redis.call, 'reply', '-NO way\r\n')}`:              "*2 $-1 $6 NO way",
		`return {redis.call('protocol'), redis.setresp(3), 0}`:            "*1 :2",
		`redis.setresp(3) return redis.call('protocol')`:                  ":3",
		`return {redis.call('x', 0.1), redis.call('x', 1e15)}`:            "*2 $3 0.1 $16 1000000000000000",
		`return {redis.call('x', 1e-7), redis.call('x', -1*0)}`:           "*2 $4 1e-7 $1 0",
		`return #redis.call('x', ('a'):rep(999), ('b'):rep(9999))`:        ":9999",
		`return pcall(redis.call, 'reply', '$5\r\nab\r\n')`:               "-ERR internal error in a script: a command's reply is not RESP",
		`error('a\r\nb', 0)`:                "-ERR a  b script: SHA, on @user_script:1.",
		`return pcall(redis.call, 'panic')`: "-ERR internal error in a script: the host panicked",
		`local a = redis.call('reply', '+A\r\n') redis.call('x', 1) return a`: "+A",
	})
}

// A local of the same name hides a part of the library.
func TestShadowing(t *testing.T) {
	t.Parallel()
	expectReplies(t, map[string]string{
		`local redis, type, KEYS = {call = 1}, 2, 3 return {redis.call, type, KEYS}`: "*3 :1 :2 :3",
		`do local redis end return redis.call('protocol')`:                           ":2",
	})
}

func TestErrorsShowNoAddresses(t *testing.T) {
	t.Parallel()
	const want = "$55 user_script:1: attempt to index a non-table object(nil)"
	for _, key := range []string{"{}", "type", "cjson.null"} {
		got := eval("return select(2, pcall(function() local t return t["+key+"] end))", input(lua.QuickLimits()))
		if got != want {
			t.Errorf("%s: %s", key, got)
		}
	}
}

func TestEndings(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		source, reply string
		raised        bool
		err           error
	}{
		{source: `return 1`, reply: ":1"},
		{source: `return redis.error_reply('NO way')`, reply: "-NO way"},
		{source: `error('x', 0)`, reply: "-ERR x script: SHA, on @user_script:1.", raised: true},
		{source: `pcall(redis.pcall, 'break') redis.call('late')`, err: errBroken},
		{source: `xpcall(error, function() redis.call('break') end) redis.call('late')`, err: errBroken},
	} {
		host, source := new(mirror), "redis.call('first', KEYS[2], 3) "+c.source
		result, err := compile(t, source).Run(host, input(lua.QuickLimits()), []byte("before"))
		if got := show(source, result.Reply); got != "before"+c.reply || result.Raised != c.raised || !errors.Is(err, c.err) {
			t.Errorf("%s: got %q, raised %t, error %v", c.source, got, result.Raised, err)
		}
		if host.calls[0] != "first k2 3" || slices.Contains(host.calls, "late") {
			t.Errorf("%s: called %q", c.source, host.calls)
		}
	}
}

func TestProgram(t *testing.T) {
	t.Parallel()
	if p := compile(t, "return 1"); p.SHA() != "e0e1f9fabfc9d4800c877a703b823ac0578ff8db" || p.NoWrites() {
		t.Errorf("SHA %s, NoWrites %t", p.SHA(), p.NoWrites())
	}
	if !compile(t, "#!lua flags=allow-oom,no-writes\nreturn 1").NoWrites() {
		t.Error("the flag was lost")
	}
	compile(t, "local x if x then "+strings.Repeat("elseif x then ", 1000)+"end")
}

func TestRefusedSources(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]string{
		"return 1 +":                   "Error compiling script (new function): user_script:1: syntax error near '<eof>'",
		"\nreturn )":                   "user_script:2: syntax error near ')'",
		"return 'a\nb'":                "unterminated string",
		"return [[a\r\nb":              "unterminated multiline string",
		"return 1e ":                   "malformed number near '1e",
		"break":                        "no loop to break",
		"goto x":                       "no goto",
		"return function() f(...) end": "cannot use '...'",
		"while true do f(function() break end) end":                       "no loop to break",
		strings.Repeat(" ", lua.MaxSourceBytes+1):                         "longer than 65536 bytes",
		strings.Repeat("local a ", 201):                                   "too many local variables",
		"return " + strings.Repeat("not ", 9999) + "1":                    "too many syntax levels",
		"return 1" + strings.Repeat("+1", 9999):                           "too many syntax levels",
		"f" + strings.Repeat("()", 9999):                                  "too many syntax levels",
		"return " + strings.Repeat("{", 9999) + strings.Repeat("}", 9999): "too many syntax levels",
		strings.Repeat("do ", 999) + strings.Repeat("end ", 999):          "too many syntax levels",
	} {
		_, err := lua.Compile([]byte(source))
		if _, ok := errors.AsType[*lua.CompileError](err); !ok || !strings.Contains(err.Error(), want) || strings.ContainsAny(err.Error(), "\r\n") {
			t.Errorf("%.50q: got %v, want %s", source, err, want)
		}
	}
}

func TestNoWayOut(t *testing.T) {
	t.Parallel()
	for name := range strings.FieldsSeq("io os debug package require load loadstring loadfile dofile coroutine setfenv getfenv newproxy collectgarbage") {
		if got := eval("return "+name, input(lua.QuickLimits())); !strings.Contains(got, "nonexistent global variable '"+name+"'") {
			t.Errorf("%s: %s", name, got)
		}
	}
}

// inventory describes every table that a script can reach, and tries to change each
// in every way if it is told to.
const inventory = `
local seen, found = {}, {tostring({}), tostring(math.random()), redis.call('protocol')}
local function visit(t)
	if type(t) ~= 'table' or seen[t] then return end
	seen[t] = true
	visit(getmetatable(t))
	for k, v in pairs(t) do
		found[#found+1] = tostring(k) .. '=' .. tostring(v)
		visit(v)
	end
end
visit(_G) visit(getmetatable('')) visit(KEYS) visit(ARGV)
if ARGV[1] == 'spoil' then
	redis.setresp(3)
	math.randomseed(5)
	for t in pairs(seen) do
		pcall(function() t.added = 1 end)
		pcall(function() t[next(t)] = 'changed' end)
		pcall(rawset, t, next(t), nil)
		pcall(table.insert, t, 'item')
		pcall(table.insert, t, 9, 'item')
		pcall(table.remove, t)
		pcall(function() setmetatable({}, {__newindex = t}).through = 1 end)
		pcall(setmetatable, t, {__index = {1, 2, 3, 4}})
	end
	error('spoiled')
end
return found`

func TestRunsAreIsolatedAndRepeat(t *testing.T) {
	t.Parallel()
	spoiling := input(lua.FullLimits())
	spoiling.Args = words("spoil more")
	want := eval(inventory, input(lua.FullLimits()))
	if !strings.Contains(want, "sha1hex=function") {
		t.Fatal(want)
	}
	for range 20 {
		if got := eval(inventory, spoiling); !strings.Contains(got, "spoiled") {
			t.Fatal(got)
		}
		eval(`local function f() pcall(f) end f()`, spoiling)
		if got := eval(inventory, input(lua.FullLimits())); got != want {
			t.Fatalf("got  %s\nwant %s", got, want)
		}
	}
	expectReplies(t, map[string]string{
		`local t = {} for k in pairs({z=1, 'x', a=1, [9]=1, m=1}) do t[#t+1] = k end return table.concat(t)`: "$5 19zam",
	})
	spoiling.Seed = 1
	if draw := `return math.random(1e9)`; eval(draw, spoiling) == eval(draw, input(lua.FullLimits())) {
		t.Error("the seed made no difference")
	}
}

// TestLibraryTakesAnyArguments calls every function with triples of some
// awkward values. It may fail or be stopped, but not by a bug.
func TestLibraryTakesAnyArguments(t *testing.T) {
	t.Parallel()
	const prelude = `local v = {0, -1, 2.5, 2^31, -2^62, 1e300, 0/0, -1/0, '', 'a(%1', '%5.1s%d', '[^', {}, {3, 'x', 1}, type, cjson.null} `
	const count = 17 // the last is nil
	listed := eval(`local names = {}
		for name, g in pairs(_G) do
			if type(g) == 'function' then names[#names+1] = name end
			if type(g) == 'table' and g ~= _G then
				for field, f in pairs(g) do
					if type(f) == 'function' then names[#names+1] = name .. '.' .. field end
				end
			end
		end
		return {ok = table.concat(names, ' ')}`, input(lua.FullLimits()))
	if !strings.Contains(listed, " string.gsub ") {
		t.Fatal(listed)
	}
	in := input(lua.QuickLimits())
	for name := range strings.FieldsSeq(listed[1:]) {
		program := compile(t, prelude+"local a, b, c = ARGV[1]:byte(1, 3) return "+name+"(unpack({v[a], v[b], v[c]}))")
		for i := 0; i < count*count*count; i += 7 {
			in.Args[0] = []byte{byte(1 + i%count), byte(1 + i/count%count), byte(1 + i/count/count)}
			if _, err := program.Run(fixedHost(":1\r\n"), in, nil); err != nil && strings.HasPrefix(err.Error(), "internal error") {
				t.Fatalf("%s of the values %d: %v", name, in.Args[0], err)
			}
		}
	}
}

// FuzzRun checks that nothing panics, and that a run that fits the quick limits
// does the same within the full ones.
func FuzzRun(f *testing.F) {
	for _, transcript := range transcripts(f) {
		f.Add(transcript.source)
	}
	for _, c := range runaways {
		f.Add(c.source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		program, err := lua.Compile([]byte(source))
		if err != nil {
			if strings.HasPrefix(err.Error(), "internal error") {
				t.Fatal(err)
			}
			return
		}
		var first, second mirror
		quick, err := program.Run(&first, input(lua.QuickLimits()), nil)
		if err != nil {
			if strings.HasPrefix(err.Error(), "internal error") && len(first.calls) == 0 {
				t.Fatal(err)
			}
			return
		}
		full, err := program.Run(&second, input(lua.FullLimits()), nil)
		if err != nil || !bytes.Equal(quick.Reply, full.Reply) || !slices.Equal(first.calls, second.calls) || !bytes.HasSuffix(full.Reply, []byte("\r\n")) {
			t.Fatalf("first %q, then %q, %v", quick.Reply, full.Reply, err)
		}
	})
}

type fixedHost []byte

func (h fixedHost) Call([][]byte, int) ([]byte, error) { return h, nil }

func BenchmarkIncrAndExpire(b *testing.B) {
	program := compile(b, `local n = redis.call('INCR', KEYS[1]); redis.call('EXPIRE', KEYS[1], ARGV[1]); return n`)
	in := lua.Input{Keys: words("rate:user:1234"), Args: words("60"), Protocol: 2, Limits: lua.QuickLimits()}
	var host lua.Host = fixedHost(":123456\r\n")
	out := make([]byte, 0, 64)
	b.ReportAllocs()
	for b.Loop() {
		if result, err := program.Run(host, in, out); err != nil || result.Raised {
			b.Fatal(result, err)
		}
	}
}

func BenchmarkCompile(b *testing.B) {
	fill := func(unit string) string { return strings.Repeat(unit, (lua.MaxSourceBytes-20)/len(unit)) }
	for name, source := range map[string]string{
		"typical": inventory, "calls": fill("f(a)"), "parentheses": "return " + fill("("), "items": "return {" + fill("1,") + "}",
		"tiny floats": "return {" + fill("5e-324,") + "}",
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _ = lua.Compile([]byte(source))
			}
		})
	}
}
