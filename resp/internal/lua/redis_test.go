//go:build clients

package lua_test

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/incrd/incrd/internal/testing/resptest"
	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/resp/internal/lua"
)

var generated = flag.Int("scripts", 4000, "how many generated scripts to compare with Redis, for each protocol")

func TestSameRepliesAsRedis(t *testing.T) {
	binary, err := filepath.Abs("../../../.tools/redis-8/bin/redis-server")
	if err != nil {
		t.Fatal(err)
	}
	addr, _ := testcluster.Redis(t, testcluster.Tool(t, binary))
	for protocol := 2; protocol <= 3; protocol++ {
		redis := resptest.Dial(t, addr)
		exchange(t, redis, "HELLO", strconv.Itoa(protocol))
		compare := func(source string) {
			want := show(source, exchange(t, redis, "EVAL", source, "0"))
			if got := eval(source, lua.Input{Protocol: protocol, Limits: lua.FullLimits()}); got != want {
				t.Errorf("RESP%d: %s\n got %q\nwant %q", protocol, source, got, want)
			}
		}
		for _, transcript := range transcripts(t) {
			if !transcript.differs {
				compare(transcript.source)
			}
		}
		random := rand.New(rand.NewPCG(uint64(protocol), 0))
		for range *generated {
			compare(expand(random, "@script", 0))
		}
	}
}

// exchange returns a reply's very bytes.
func exchange(t *testing.T, redis *resptest.Conn, args ...string) []byte {
	const marker = "$9\r\nthe--end!\r\n"
	redis.Send(resptest.Encode(args...) + resptest.Encode("ECHO", "the--end!"))
	_ = redis.SetReadDeadline(time.Now().Add(time.Minute))
	var reply []byte
	for buffer := make([]byte, 4096); !bytes.HasSuffix(reply, []byte(marker)); {
		n, err := redis.Read(buffer)
		if err != nil {
			t.Fatal(err)
		}
		reply = append(reply, buffer[:n]...)
	}
	return reply[:len(reply)-len(marker)]
}

// grammar keeps clear of the documented differences from Redis. The first choice
// of a rule must lead to an end.
var grammar = map[string][]string{
	"script": {
		"return {string.find(@text, '@pattern', @int)}",
		"return {string.match(@text, '@pattern')}",
		"return {string.gsub(@text, '@pattern', @template)}",
		"local t = {} for a, b in string.gmatch(@text, '@pattern') do t[#t+1] = {a, b} end return t",
		"return {string.sub(@text, @int, @int), string.byte(@text, @int, @int)}",
		"return string.format('%@flag@width@integerVerb %@flag@width@floatVerb %@widths', @int * 37 + 1, @int / 7 * 10 ^ @int, @text)",
		"return {{double = @int / 3 * 10 ^ @int + 1e-9}, tostring(@int / 7 * 10 ^ @int)}",
		"local t = {@list} for i, v in ipairs(t) do t[i] = {v, i} end table.sort(t, function(a, b) return a[1] < b[1] or a[1] == b[1] and a[2] < b[2] end) return t",
		"local ok, v = pcall(cjson.decode, '@json') return ok and cjson.encode(v)",
		"local a, b, t = @int, @int, {@list} local function f(x, ...) b = (b + 1) % 50 return x, ... end @block return {a, b, t}",
		"local a, b, t = @int, @int, {@list} local function f(...) return select('#', ...), a end @block @block return {a, b, t}",
	},
	"int":         {"1", "2", "3", "0", "5", "(-1)", "(-2)", "(-7)", "9"},
	"list":        {"@int", "@int, @list", "@int, @int, @list", "@list, @list"},
	"text":        {"'abc'", "''", "'aab (a) 12'", "'a-b]^c'", "'Hi, x_1 = 2.5'", "'((a)b)aa'"},
	"template":    {"'x'", "'%0%0'", "'<%1>'", "'%%'", "string.upper", "{a = 1, b = false}"},
	"pattern":     {"@piece", "@piece@pattern", "@piece@piece@pattern", "^@pattern", "@pattern$", "(@pattern)@piece"},
	"piece":       {"@class", "@class*", "@class+", "@class-", "@class?", "(@class+)", "()", "%b()", "%f[%w]", "%1"},
	"class":       {"a", "b", ".", "%a", "%d", "%s", "%W", "%p", "%u", "%(", "[ab]", "[^a]", "[a-c%d]", "[]^]", "[a-]", "[^%s-]"},
	"flag":        {"", "-", "0", "+", " "},
	"width":       {"", "7", ".3", "9.2"},
	"integerVerb": {"d", "x", "X", "o", "u"},
	"floatVerb":   {"f", "e", "g", "G"},
	"json":        {"1", "-2.5", "null", "true", `"a/b"`, "[@json]", "[@json, @json]", `{"k": @json}`, "{}", "[@json", "@json,"},
	"block":       {"@statement", "@statement @block", "@statement @block"},
	"statement": {
		"a = @number", "a, b = @number, @number", "b, a = f(@number, @number)", "t[#t+1] = @number", "t[1], a = a, t[1]",
		"local a = @number", "a = @maybe or @number", "t[2] = @maybe or b", "t.x = @maybe; a = t.x or 4", "local c, d = @maybe; b = c or d or a",
		"local b, a = a, @number", "table.insert(t, 1, @number)", "if #t > 1 then b = table.remove(t, #t - 1) end",
		"if @test then @block elseif @test then @block else @block end", "do @block end",
		"for i = 1, 3 do @block if @test then break end a = i end", "for _, b in ipairs({a, b}) do @block end",
		"pcall(function() @block assert(@test) @block end)", "repeat local n = @number; @block until n",
	},
	"number": {
		"a", "b", "@int", "#t", "t[1]", "(f(@number))", "(@number + @number) % 97", "(@number * @number) % 89", "(@number - @number) % -13",
		"math.floor(@number / 3)", "(@test and @number or @number)", "#(math.floor(@number + 0.5) .. 'x')", "math.max(@number, @number)",
	},
	"maybe": {"nil", "a", "false", "@test and @maybe", "(@maybe or @maybe)", "(@maybe and @maybe)", "(not (@maybe) and b)", "(true and @maybe)"},
	"test":  {"a < b", "@number <= @number", "@number == @number", "not (@test)", "(@test and @test)", "(@test or @test)"},
}

// expand replaces each @name with one of that rule's choices.
func expand(random *rand.Rand, text string, depth int) string {
	before, after, found := strings.Cut(text, "@")
	if !found {
		return text
	}
	name := ""
	for rule := range grammar {
		if strings.HasPrefix(after, rule) && len(rule) > len(name) {
			name = rule
		}
	}
	choice := 0
	if depth < 7 {
		choice = random.IntN(len(grammar[name]))
	}
	return fmt.Sprint(before, expand(random, grammar[name][choice], depth+1), expand(random, after[len(name):], depth))
}
