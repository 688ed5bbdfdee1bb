package lua_test

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/incrd/incrd/resp/internal/lua"
)

const withID = `local id = redis.call('reply', ':1900000000000000001\r\n') `

func TestWideIntegersStayExact(t *testing.T) {
	t.Parallel()
	replies := map[string]string{}
	for source, want := range map[string]string{
		`return {id, {id}, type(id)}`:                                  "*3 :1900000000000000001 *1 :1900000000000000001 $6 number",
		`return {id + 1, 1 - id, -id, id * 2, id % 4096}`:              "*5 :1900000000000000002 :-1900000000000000000 :-1900000000000000001 :3800000000000000002 :1",
		`return (id - id % 2^22) / 2^22`:                               ":452995300292",
		`return {id > id - 1, id ~= id + 1, id > 0.5, id < 1/0}`:       "*4 :1 :1 :1 :1",
		`return id == 1900000000000000001`:                             ":1",
		`return tonumber('1900000000000000002') - id`:                  ":1",
		`return tonumber('9007199254740993') == 9007199254740992`:      "$-1",
		`return '9007199254740992' + 1`:                                ":9007199254740993",
		`return 9007199254740991 + 2`:                                  ":9007199254740993",
		`return tonumber('7fffffffffffffff', 16) - 0x7ffffffffffffffe`: ":1",
		`return ({[id] = 1, [id + 1] = 2})[id]`:                        ":1",
		`local t = {id + 1, id} table.sort(t) return t[1] == id`:       ":1",
		`return math.max(id - 1, math.floor(math.abs(-id)))`:           ":1900000000000000001",
		`return math.fmod(-id, 10)`:                                    ":-1",
		`return cjson.decode('[1900000000000000001]')[1] == id`:        ":1",
		`return tostring(123456789012345) .. 9007199254740991`:         "$31 1234567890123459007199254740991",
		`return {1e300 > id, 1e19 * 10 > 1e19}`:                        "*2 :1 :1",
	} {
		replies[withID+source] = want
	}
	for _, asText := range []string{
		`tostring(id)`, `id .. ''`, `redis.call('x', id)`, `table.concat({id})`, `cjson.encode(id)`, `(('x'):gsub('x', id))`,
		`('%d'):format(id)`, `('%s'):format(id)`, `('%.0f'):format(id)`, `('%.19g'):format(id)`, `('%d'):format('1900000000000000001')`,
	} {
		replies[withID+"return "+asText] = "$19 1900000000000000001"
	}
	expectReplies(t, replies)
}

// inexact are numbers that may have lost digits. The later ones are small enough to look exact.
var inexact = []string{
	`2^64`, `1e18`, `id + 0.5`, `id * 10`, `id ^ 2`, `id + 1e18`, `-(-9223372036854775807 - 1)`, `1700000000000.5 * 2^22`, `math.exp(40)`,
	`id / 1000`, `math.floor(id / 4096)`, `math.ceil(id * 1e-9)`, `id * 10 / 10`, `id + 0.5 - id`, `(id + 0.5) % 4096`, `id % 0.5`, `id % 0`,
	`2^64 % 10`, `2^64 - 2^64`, `id * 10 * 0`, `1 / 2^64`, `math.fmod(2^64, 10)`, `math.fmod(id, 2.5)`, `math.sqrt(id)`, `math.log(id)`,
	`math.log10(id)`, `math.abs(-id / 1000)`, `math.pow(id, 0.5)`, `math.min(id / 1000, id)`, `math.max(id / 1000, 1)`,
	`math.min(id, id + 0.5)`, `math.max(id, id + 0.5)`, `tonumber(id / 1000)`, `cjson.decode('1.9e18') / 1e9`, `'1900000000000000001' / 1000`,
}

func expectRoundingRefused(t *testing.T, source string) {
	t.Helper()
	host := new(mirror)
	result, err := compile(t, withID+source).Run(host, input(lua.FullLimits()), nil)
	if _, ok := errors.AsType[*lua.InexactError](err); !ok || len(result.Reply) > 0 || len(host.calls) > 1 {
		t.Errorf("%s: got %q, %v", source, result.Reply, err)
	}
}

func TestRoundingIsRefused(t *testing.T) {
	t.Parallel()
	for _, source := range []string{
		`return 1/0`, `return 0/0`, `return {double = id}`, `for i = 1, id / 2^60 do end`,
		`for i = id, id + 2 do end`, `for i = 2^53 - 1, 0, -2 do end`, `for i = 2^51, 1/0, 2^51 do redis.sha1hex(i) end`,
	} {
		expectRoundingRefused(t, source)
	}
	for _, e := range []string{
		`math.modf(id)`, `bit.rshift(id, 22)`, `id == 1.9e18`, `id + 0.5 > id`, `id + 0.5 - id < 0.25`, `(id + 0.5) % 2 < 1`,
		`id / 1000 == (id + 1) / 1000`, `1 / (id + 0.5 - id) > 5`, `(id + 0.5 - id) ^ 2 > 1`, `math.abs(id + 0.5 - id) > 1`,
		`('0123456789'):sub(id * 10 % 10)`, `('x'):rep(id / 2^60)`, `string.char(2^64 % 10)`, `select(id / 2^60, 1, 2)`, `math.random(-id * 4, id * 4)`,
		`('%.17g'):format(id)`, `('%.14g'):format(123456789012345)`, `('%e'):format(id)`,
		`tonumber('18446744073709551615') == tonumber('18446744073709551614')`,
		`tonumber('9007199254740993.0') <= tonumber('9007199254740992')`,
		`tonumber(('1'):rep(400)) == tonumber(('2'):rep(400))`, `tonumber('ffffffffffffffff', 16)`,
	} {
		expectRoundingRefused(t, "pcall(function() return "+e+" end)")
	}
}

func TestAnInexactNumberIsFineUntilItsDigitsAreUsed(t *testing.T) {
	t.Parallel()
	for _, number := range inexact {
		define := "local x = " + number + " "
		expectReplies(t, map[string]string{withID + define + "local t = {x * 2, -x} return type(t[1])": "$6 number"})
		for _, ending := range []string{`return x`, `return {1, {x}}`, `return {double = x}`, `error(x)`, `error({err = x})`, `for i = x, 0 do end`} {
			expectRoundingRefused(t, define+ending)
		}
		for _, use := range []string{
			`redis.pcall('x', x)`, `tostring(x)`, `x .. ''`, `table.concat({x})`, `cjson.encode({x})`, `('x'):gsub('x', x)`, `string.len(x)`,
			`('%d'):format(x)`, `('%x'):format(x)`, `('%.0f'):format(x)`, `('%s'):format(x)`, `('%c'):format(x)`, `redis.sha1hex(x)`,
			`bit.band(x, 1)`, `bit.lshift(1, x)`, `({})[x]`, `{[x] = 1}`, `rawget({}, x)`, `x == x`, `rawequal(x, x)`, `math.modf(x)`, `math.random(x)`,
		} {
			expectRoundingRefused(t, define+"pcall(function() return "+use+" end)")
		}
	}
}

func TestNoLargeNumberPassesForAnother(t *testing.T) {
	t.Parallel()
	for _, source := range []string{`id^20 == (id + 1)^20`, `1 / id^20`, `tostring(id * 1e308)`} {
		expectRoundingRefused(t, "return "+source)
	}
	expectReplies(t, map[string]string{
		withID + "return (pcall(table.insert, {}, id, 'x'))": "$-1", withID + "return (pcall(unpack, {[id] = 'x'}, id, id))": "$-1",
	})
}

func TestInexactNumbersCompareWhereRoundingCannotMatter(t *testing.T) {
	t.Parallel()
	replies := map[string]string{}
	for source, want := range map[string]string{
		`math.min(60000 * 2^53, 100)`: ":100", `math.min(60000 * 2^5000, 2^53 - 1)`: ":9007199254740991",
		`math.max(id / 1000, id)`: ":1900000000000000001", `math.min(2^64, 2^64, 7)`: ":7", `math.max(-id * 10, -1)`: ":-1",
		`id * 10 > id`: ":1", `id / 1000 == 5`: "$-1", `math.floor(id / 2^22) > 452995300290`: ":1", `math.abs(-id * 10) > id`: ":1",
		`math.sqrt(id) < 2^31`: ":1", `math.log10(id) > 18`: ":1", `id * 10 < math.huge`: ":1", `(-2) ^ 65 < 0`: ":1", `2^64 % 10 < 11`: ":1",
		`id * 10 == 0/0`: "$-1", `id * 1e308 > id`: ":1", `('abc'):sub(2, 2^64)`: "$2 bc",
		`(function() for i = 1, 2^64 do return i end end)()`: ":1",
	} {
		replies[withID+"return "+source] = want
	}
	expectReplies(t, replies)
}

// TestNoComparisonContradictsExactArithmetic compares random chains of arithmetic with numbers around their true results.
func TestNoComparisonContradictsExactArithmetic(t *testing.T) {
	t.Parallel()
	random, answered := rand.New(rand.NewPCG(1, 1)), 0
	operands := []string{"1900000000000000001", "1900000000000000300", "(-9007199254740993)", "18446744073709551617", "3", "(-1000)"}
	operators := []func(z, x, y *big.Rat) *big.Rat{(*big.Rat).Add, (*big.Rat).Sub, (*big.Rat).Mul, (*big.Rat).Quo}
	const chains = 1000
	for range chains {
		source := "(1900000000000000001 + 0.5)"
		truth, _ := new(big.Rat).SetString("1900000000000000001.5")
		for range 1 + random.IntN(4) {
			operand, i := operands[random.IntN(len(operands))], random.IntN(len(operators))
			y, _ := new(big.Rat).SetString(strings.Trim(operand, "()"))
			source, truth = fmt.Sprintf("(%s %c %s)", source, "+-*/"[i], operand), operators[i](truth, truth, y)
		}
		near, _ := truth.Float64()
		near *= 1 + math.Ldexp(random.Float64()-0.5, -random.IntN(60))
		source = fmt.Sprintf("return %s < %.17e and 1 or 0", source, near)
		want := map[bool]string{true: ":1", false: ":0"}[truth.Cmp(new(big.Rat).SetFloat64(near)) < 0]
		if got := eval(source, input(lua.QuickLimits())); got == want {
			answered++
		} else if !strings.Contains(got, "cannot compare") {
			t.Errorf("%s: got %s, want %s", source, got, want)
		}
	}
	if answered < chains/2 {
		t.Errorf("only %d of %d comparisons were answered", answered, chains)
	}
}

// TestIntegerArithmetic wants the true result if it is an int64, and otherwise a refusal.
func TestIntegerArithmetic(t *testing.T) {
	t.Parallel()
	edges := []int64{math.MinInt64, 0}
	for _, n := range []int64{1, 2, 3, 4096, 3037000499, 3037000500, 1<<53 - 1, 1 << 53, 1<<53 + 1, 1 << 62, math.MaxInt64} {
		edges = append(edges, n, -n)
	}
	floorMod := func(z, x, y *big.Int) *big.Int {
		if z.Mod(x, y); z.Sign() != 0 && y.Sign() < 0 {
			z.Add(z, y)
		}
		return z
	}
	for operator, apply := range map[string]func(z, x, y *big.Int) *big.Int{
		"+": (*big.Int).Add, "-": (*big.Int).Sub, "*": (*big.Int).Mul, "%": floorMod,
	} {
		program := compile(t, "return ARGV[1] "+operator+" ARGV[2]")
		for _, x := range edges {
			for _, y := range edges {
				if operator == "%" && y == 0 {
					continue
				}
				in := input(lua.QuickLimits())
				in.Args = words(fmt.Sprint(x, y))
				result, err := program.Run(nil, in, nil)
				_, refused := errors.AsType[*lua.InexactError](err)
				want := apply(new(big.Int), big.NewInt(x), big.NewInt(y))
				if refused == want.IsInt64() || !refused && string(result.Reply) != ":"+want.String()+"\r\n" {
					t.Errorf("%d %s %d: got %q, %v", x, operator, y, result.Reply, err)
				}
			}
		}
	}
}
