package lua_test

import (
	"errors"
	"fmt"
	"math"
	"math/big"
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

func TestRoundingIsRefused(t *testing.T) {
	t.Parallel()
	sources := []string{
		`return 1e18`, `return {1, {2^64}}`, `return 1/0`, `return 0/0`, `return {double = id}`, `error(1e18)`,
		`for i = id, id + 2 do end`, `for i = 2^53 - 1, 0, -2 do end`, `for i = 2^51, 1/0, 2^51 do redis.sha1hex(i) end`,
	}
	for _, e := range []string{
		`id / 1000`, `id + 0.5`, `id * 10`, `id ^ 2`, `id % 0`, `id + 1e18`, `math.sqrt(id)`, `math.modf(id)`, `bit.rshift(id, 22)`,
		`-(-9223372036854775807 - 1)`, `2^64 % 10`, `2^64 - 2^64`, `math.fmod(2^64, 10)`, `id == 1.9e18`, `({})[2^64]`,
		`tostring(2^64)`, `2^64 .. ''`, `redis.pcall('x', 2^64)`, `cjson.encode(2^64)`, `table.concat({2^64})`,
		`('%d'):format(2^64)`, `('%.0f'):format(2^64)`, `('%.17g'):format(id)`, `('%.14g'):format(123456789012345)`, `('%e'):format(id)`,
		`tonumber('18446744073709551615') == tonumber('18446744073709551614')`,
		`tonumber('9007199254740993.0') <= tonumber('9007199254740992')`,
		`tonumber(('1'):rep(400)) == tonumber(('2'):rep(400))`, `tonumber('ffffffffffffffff', 16)`,
	} {
		sources = append(sources, "pcall(function() return "+e+" end)")
	}
	for _, source := range sources {
		host := new(mirror)
		result, err := compile(t, withID+source).Run(host, input(lua.FullLimits()), nil)
		if _, ok := errors.AsType[*lua.InexactError](err); !ok || len(result.Reply) > 0 || len(host.calls) > 1 {
			t.Errorf("%s: got %q, %v", source, result.Reply, err)
		}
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
