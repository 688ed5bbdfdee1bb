package history

import (
	"testing"
	"time"
)

const illegal = "not linearizable"

// at is an Op on the leader that takes one millisecond, on both clocks.
func at(ms int64, commands ...Command) Op {
	call := time.Duration(ms) * time.Millisecond
	return Op{Span: Span{call, call + time.Millisecond}, Window: Window{ms, ms + 1}, Node: "leader", Commands: commands}
}

// slow makes an Op last until the ninth millisecond.
func slow(op Op) Op {
	op.Return, op.LatestMs = 9*time.Millisecond, 9
	return op
}

func unknown(op Op) Op { op.Maybe = true; return op }

func forwarded(op Op) Op { op.Node = "follower"; return op }

func incr(reply int64) Command { return Command{IncrBy, 1, reply} }

func get(reply int64) Command { return Command{Get, 0, reply} }

func TestLifeJudge(t *testing.T) {
	del, expire := Command{Del, 0, 1}, Command{ExpireAt, 1000, 1}
	// Each history follows an INCR that answered 1. It is judged under one
	// leader, with leaders lost, and with leaders lost and a gapless key.
	for name, c := range map[string]struct {
		ops                  []Op
		calm, shaky, gapless string
	}{
		"counting":            {[]Op{at(2, incr(2)), at(4, get(2), del), at(6, get(ReplyNull)), at(8, incr(1))}, "", "", ""},
		"concurrent":          {[]Op{slow(at(2, incr(3))), at(4, incr(2))}, "", "", ""},
		"repeat":              {[]Op{at(2, incr(1))}, illegal, illegal, illegal},
		"skip":                {[]Op{at(2, get(33)), at(4, incr(34))}, illegal, "", illegal},
		"below a seen bound":  {[]Op{at(2, get(33)), at(4, incr(2))}, illegal, illegal, illegal},
		"stale read":          {[]Op{at(2, incr(2)), at(4, get(1))}, illegal, illegal, illegal},
		"lost key":            {[]Op{at(2, get(ReplyNull))}, illegal, illegal, illegal},
		"undeleted":           {[]Op{at(2, del), at(4, get(1))}, illegal, illegal, illegal},
		"new key skips":       {[]Op{at(2, del), at(4, incr(2))}, illegal, illegal, illegal},
		"torn block":          {[]Op{slow(at(2, incr(2), incr(4))), at(4, incr(3))}, illegal, illegal, illegal},
		"half a block seen":   {[]Op{slow(at(2, incr(2), incr(3))), at(4, get(2))}, illegal, illegal, illegal},
		"rewind refused":      {[]Op{at(2, Command{Set, 0, ReplyRefused}), at(4, get(1))}, "", "", ""},
		"rewind let through":  {[]Op{at(2, Command{Set, 0, ReplyOK})}, illegal, illegal, illegal},
		"rewind allowed":      {[]Op{at(2, Command{SetRewind, 1, ReplyOK}), at(4, Command{Set, 0, ReplyOK}), at(6, get(0))}, "", "", ""},
		"refused by a bound":  {[]Op{at(2, Command{Set, 9, ReplyRefused}), at(4, get(10))}, illegal, "", illegal},
		"refused for nothing": {[]Op{at(2, Command{Set, 9, ReplyRefused}), at(4, get(9))}, illegal, illegal, illegal},
		"skip once gapless":   {[]Op{at(2, Command{SetMode, 1, ReplyOK}), at(4, get(1)), at(6, incr(3))}, illegal, illegal, illegal},
		"maybe, late":         {[]Op{unknown(at(2, del)), at(4, get(1)), at(6, get(ReplyNull))}, "", "", ""},
		"maybe, twice":        {[]Op{unknown(at(2, del)), at(4, incr(1)), at(6, incr(1))}, illegal, illegal, illegal},
		"maybe, early":        {[]Op{at(2, get(ReplyNull)), unknown(at(4, del))}, illegal, illegal, illegal},
		"retry skips one":     {[]Op{forwarded(at(2, incr(3)))}, "", "", illegal},
		"retry skips two":     {[]Op{forwarded(at(2, incr(4)))}, illegal, "", illegal},
		"retry recreates":     {[]Op{forwarded(slow(at(2, incr(1)))), at(4, get(2)), at(6, del)}, "", "", illegal},
		"expires":             {[]Op{at(2, expire), at(990, get(1)), at(1001, get(ReplyNull))}, "", "", ""},
		"expires early":       {[]Op{at(2, expire), at(990, get(ReplyNull))}, illegal, illegal, illegal},
		"expires 4% late":     {[]Op{at(2, expire), at(1040, get(1))}, illegal, "", illegal},
		"expires 6% late":     {[]Op{at(2, expire), at(1060, get(1))}, illegal, illegal, illegal},
		"comes back":          {[]Op{at(2, expire), at(1001, get(ReplyNull)), at(1003, get(1))}, illegal, illegal, illegal},
		"deadline moves on":   {[]Op{at(2, expire), at(4, Command{ExpireTime, 0, 1050})}, illegal, "", illegal},
		"deadline moves back": {[]Op{at(2, expire), at(4, Command{ExpireTime, 0, 999})}, illegal, illegal, illegal},
		"deadline lost":       {[]Op{at(2, expire), at(4, Command{Persist, 0, 0})}, illegal, illegal, illegal},
		"persisted, expires":  {[]Op{at(2, expire), at(4, Command{Persist, 0, 1}), at(2000, get(ReplyNull))}, illegal, illegal, illegal},
	} {
		t.Run(name, func(t *testing.T) {
			life := Life{MayBeOld: true, Ops: append([]Op{at(0, incr(1))}, c.ops...)}
			_, err := life.Judge([]Reign{{0, time.Hour, "leader"}}, time.Minute)
			verdict(t, err, c.calm)
			_, err = life.Judge(nil, time.Minute)
			verdict(t, err, c.shaky)
			life.Gapless = true
			_, err = life.Judge(nil, time.Minute)
			verdict(t, err, c.gapless)
		})
	}
}

func TestAKeyOfFormat3EndsOnlyWithADeadlineOrARule(t *testing.T) {
	del, expire, allow := Command{Del, 0, 1}, Command{ExpireAt, 1000, 1}, Command{SetRewind, 1, ReplyOK}
	for name, c := range map[string]struct {
		commands []Command
		want     string
	}{
		"deleted":               {[]Command{del}, illegal},
		"expired at once":       {[]Command{{ExpireAt, 1, 1}}, illegal},
		"kept":                  {[]Command{{Del, 0, ReplyRefused}, {ExpireAt, 1, ReplyRefused}, get(1)}, ""},
		"denied a deadline":     {[]Command{{ExpireAt, 1000, ReplyRefused}}, illegal},
		"deleted with deadline": {[]Command{expire, del}, ""},
		"deleted by its rule":   {[]Command{allow, del}, ""},
		"kept against its rule": {[]Command{allow, {Del, 0, ReplyRefused}}, illegal},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := (&Life{Ops: []Op{at(0, incr(1)), at(2, c.commands...)}}).Judge(nil, time.Minute)
			verdict(t, err, c.want)
		})
	}
}

func TestSkipIsExcusedOnlyAfterTheReign(t *testing.T) {
	life := Life{Ops: []Op{at(0, incr(1)), at(10, incr(40))}}
	_, err := life.Judge([]Reign{{0, 20 * time.Millisecond, "leader"}}, time.Minute)
	verdict(t, err, illegal)
	exact, err := life.Judge([]Reign{{0, 5 * time.Millisecond, "leader"}, {8 * time.Millisecond, time.Hour, "leader"}}, time.Minute)
	if verdict(t, err, ""); exact != 1 {
		t.Fatalf("%d operations were exact, want 1", exact)
	}
}

func TestSearchThatTimesOutIsNoPass(t *testing.T) {
	life := Life{Gapless: true}
	for n := range int64(60) {
		life.Ops = append(life.Ops, unknown(at(0, Command{IncrBy, 2 * (n + 1), 0})))
	}
	life.Ops = append(life.Ops, at(2, get(1))) // no sum of even numbers
	_, err := life.Judge(nil, 20*time.Millisecond)
	verdict(t, err, "could not be judged")
}
