package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/site"
)

// This file draws what format 3 adds.

var drawsOfFormat3 = []draw{
	{"dropAll", 1, one(func(c *cluster) op.Op { return op.DropAll([]byte(c.pattern())).With(c.maybe(4, op.Forced)) })},
	{"nextWith", 2, one(func(c *cluster) op.Op { return c.nextWith(pick(c, []int64{2, 2, 3, 40, 1001}), 0) })},
	{"nextAt", 1, one(func(c *cluster) op.Op { return c.nextWith(pick(c, []int64{1, 1, 2}), c.date()) })},
	{"raiseAt", 1, one(func(c *cluster) op.Op { return op.RaiseAt(c.key(), c.value(), c.date()) })},
	{"raiseInShare", 1, one(func(c *cluster) op.Op {
		return op.Raise(c.key(), pick(c, []int64{1, 2, 2, 2, 3})*site.ShareSize+c.value()%3000)
	})},
	{"lookUpRequest", 1, one(func(c *cluster) op.Op { return op.LookUpRequest(c.key(), c.requestID()) })},
	{"voidOwn", 1, one(func(c *cluster) op.Op {
		key, id := c.issuedID()
		void := op.Void(key, id, []byte("mistake"))
		void.RequireTaker(op.TokenHash(c.token()))
		return void
	})},

	{"limitedToken", 1, one(func(c *cluster) op.Op {
		options := c.tokenOptions()
		return c.tokenAdd().WithTokenSettings([]byte(options.Name), options.Access).WithTokenLimits(options.Limits)
	})},
	{"changeToken", 2, func(c *cluster) []op.Op {
		change := op.TokenChange{Token: op.RefToken([]byte(pick(c, []string{"shop", "till", op.TokenHash(c.token()).ID()})))}
		switch change.Verb = op.TokenVerb(1 + c.IntN(int(op.RemovePattern))); change.Verb {
		case op.SetOptions:
			change.Options = c.tokenOptions()
		case op.AddSecret:
			change.Secret = c.newSecret()
		case op.AddPattern, op.RemovePattern:
			change.Pattern = []byte(c.pattern())
		}
		return []op.Op{change.Op(), {Kind: op.KindToken, Key: c.token()}}
	}},

	{"shardedGenerator", 1, one(func(c *cluster) op.Op {
		return generatorSet(pick(c, []string{"a", "sharded", "sharded"}), "LAYOUT time:41,worker:6,seq:8,shard:"+pick(c, []string{"8", "8", "4"}))
	})},
	{"shard", 1, one(func(c *cluster) op.Op {
		take := op.Snowflake([]byte(pick(c, []string{"a", "sharded", "sharded"})), 1+c.Int64N(3))
		if !c.oneIn(4) {
			check(take.SetShard([]byte(strconv.Itoa(c.IntN(300)))))
		}
		return take
	})},
	{"siteGenerator", 1, one((*cluster).siteGenerator)},

	{"configure", 1, one(func(c *cluster) op.Op {
		var edits op.Edits
		for range 1 + c.IntN(3) {
			edits.Rules = append(edits.Rules, pick(c, []op.Op{ruleDel(c.pattern()), c.ruleSet(c.pattern(), c.themedRule()), c.ruleSet(c.pattern(), c.anyRule())}))
		}
		return configure(edits)
	})},
	{"configureGenerators", 1, one(func(c *cluster) op.Op {
		edits := op.Edits{Generators: []op.Op{c.siteGenerator()}}
		if name := string(c.generator()); c.oneIn(2) && name != string(edits.Generators[0].Key) {
			edits.DeletedGenerators = []string{name}
		}
		return configure(edits)
	})},
	{"configureTokens", 1, one(func(c *cluster) op.Op {
		var edits op.Edits
		for range 1 + c.IntN(2) {
			options := c.tokenOptions()
			edits.Tokens = append(edits.Tokens, op.TokenSpec{
				Name: options.Name, Access: options.Access, Limits: options.Limits,
				Secrets:  []op.TokenHash{op.TokenHash(c.token()), c.newSecret()}[:1+c.IntN(2)],
				Patterns: []string{c.pattern(), c.pattern()}[:c.IntN(3)],
			})
		}
		return configure(edits)
	})},
	{"site", 1, one(func(*cluster) op.Op { return op.Op{Kind: op.KindSite} })},
}

func configure(edits op.Edits) op.Op { return edits.Op(false) }

func (c *cluster) requestID() []byte { return fmt.Append(nil, "order", c.IntN(12)) }

func (c *cluster) nextWith(count int64, date op.Date) op.Op {
	options := op.NextOptions{Count: count, Date: date}
	if c.oneIn(2) {
		options.RequestID = c.requestID()
	}
	o, err := op.Next(c.key(), options)
	check(err)
	o.SetCaller(pick(c, []op.TokenHash{"", "a", "b"}))
	return o
}

// date is mostly one that AT reaches.
func (c *cluster) date() op.Date { return c.daysAgo(pick(c, []int64{0, 0, 1, 1, 1, 7, 30, -1})) }

func (c *cluster) daysAgo(days int64) op.Date {
	return op.DateOf(time.UnixMilli(max(c.nowMs(), c.store.State().NowMs) - days*dayMs).UTC())
}

// newSecret may be in use, or be a token's name or id.
func (c *cluster) newSecret() op.TokenHash {
	return op.HashToken([]byte(pick(c, []string{"token0", "next0", "next1", "next2", "shop", op.TokenHash(c.token()).ID()})))
}

func (c *cluster) tokenOptions() op.TokenOptions {
	return op.TokenOptions{Name: pick(c, []string{"", "shop", "shop", "till", "till", "next0"}), Access: op.TokenAccess(c.IntN(4)), Limits: c.tokenLimits()}
}

func (c *cluster) tokenLimits() (limits op.TokenLimits) {
	if c.oneIn(3) {
		limits = limits.WithMaxCount(pick(c, []int64{5, 100}))
	}
	if c.oneIn(3) {
		limits = limits.WithMaxKeys(pick(c, []int64{0, 1, 3, op.AnyKeys}))
	}
	return limits
}

func generatorSet(name, options string) op.Op {
	o, err := op.ParseGeneratorSet(name, strings.Fields(options))
	check(err)
	return o
}

// siteGenerator mostly leaves its worker to the site. Some pools and layouts have no worker for the site.
func (c *cluster) siteGenerator() op.Op {
	return generatorSet(string(c.generator()), "LAYOUT "+pick(c, []string{
		"twitter", "twitter POOL 0 40", "twitter POOL 0 40", "twitter POOL 3 9", "twitter WORKER 18", "discord POOL 990 1010", "time:41,worker:1,seq:12",
	}))
}

// sender begins a request, which may come from a token.
func (c *cluster) sender() (req op.Request) {
	if !c.oneIn(3) {
		return req
	}
	req.By = pick(c, []string{"shop", "till"})
	if identity := op.TokenHash(c.token()); c.format >= dataformat.V3 {
		req.By, req.Quota = op.Sign(req.By, identity), op.Quota{Token: identity.Number(), TokenLimits: c.tokenLimits()}
	}
	return req
}

// addContext tells the store, as a front end does, of the client's database, its route and its earlier reads.
func (c *cluster) addContext(req *op.Request) {
	if c.format < dataformat.V3 {
		return
	}
	var database uint8
	if c.oneIn(25) || c.theme.favoured("database") && c.oneIn(3) {
		database = uint8(1 + c.IntN(2))
	}
	for i := range req.Ops {
		o := &req.Ops[i]
		o.Database = database
		if o.ReliesOnRead() {
			o.Flags |= c.maybe(8, op.AfterRead)
		} else if o.Kind.OnCounter() && o.IDs() > 0 {
			o.Flags |= c.maybe(8, op.Undisguised)
		}
	}
}

// changeRoom now and then leaves the store little room or none, for a few entries.
func (c *cluster) changeRoom() {
	switch state := c.store.State(); {
	case c.format < dataformat.V3:
	case c.oneIn(60) || c.theme.favoured("room") && c.oneIn(6):
		c.room = pick(c, []op.Room{{MaxKeys: state.Keys + 1}, {MaxGrownBytes: state.GrownBytes + 1 + c.Int64N(400)}, {MaxGrownBytes: op.NoRoom}})
	case c.oneIn(4):
		c.room = op.Room{}
	}
}
