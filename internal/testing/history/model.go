package history

// A Verb is a command of the mixed workload.
type Verb string

// The verbs. The last two are SEQ.RULE SET, with 1 for gapless or allow.
const (
	IncrBy     Verb = "INCRBY"
	Get        Verb = "GET"
	Set        Verb = "SET"
	Del        Verb = "DEL"
	ExpireAt   Verb = "PEXPIREAT"
	ExpireTime Verb = "PEXPIRETIME"
	Persist    Verb = "PERSIST"
	SetMode    Verb = "MODE"
	SetRewind  Verb = "REWIND"
)

// Replies that are not numbers. No number in the workload is this low.
const (
	ReplyOK int64 = -10 - iota
	ReplyNull
	ReplyRefused
)

// A Command is a verb with its argument and its reply.
type Command struct {
	Verb       Verb
	Arg, Reply int64
}

// A key is what the model knows of one counter.
type key struct {
	counter
	gapless, rewindable bool
	// mayBeOld is that of its Life.
	mayBeOld bool
	// taken means that an INCRBY has run, so the leader may hold a range.
	taken bool
}

type counter struct {
	exists bool
	// With skipped, value is only a lower bound.
	value   int64
	skipped bool
	// The deadline lies from earliestMs to latestMs; 0 is none. A crash may move latestMs to slackMs.
	earliestMs, latestMs, slackMs int64
}

// cached reports whether the leader may be serving the key from a range.
func (k key) cached() bool { return k.exists && k.taken && !k.gapless }

// crash is the key after its leader may have been lost with a range.
func (k key) crash() key {
	if k.cached() {
		k.skipped, k.latestMs = true, k.slackMs
	}
	return k
}

// age returns what the key may be at some time within a window.
func (k key) age(when Window) (keys []key) {
	if k.earliestMs == 0 || k.latestMs > when.EarliestMs {
		keys = append(keys, k)
	}
	if k.earliestMs != 0 && k.earliestMs <= when.LatestMs {
		k.counter = counter{}
		keys = append(keys, k)
	}
	return keys
}

// An outcome is a key after a command, with the reply that goes with it.
type outcome struct {
	key
	reply int64
}

// outcomes is run under PROTECT auto, which refuses to end a counter that has no deadline.
func (k key) outcomes(c Command, when Window, seen bool, bornMs int64) (outcomes []outcome) {
	guarded := (c.Verb == Del || c.Verb == ExpireAt) && k.exists && k.earliestMs == 0 && !k.rewindable
	if guarded && (k.mayBeOld || c.Verb == Del || c.Arg <= when.LatestMs) {
		outcomes = append(outcomes, outcome{k, ReplyRefused})
	}
	if !guarded || k.mayBeOld || c.Verb == ExpireAt && c.Arg > when.EarliestMs {
		outcomes = append(outcomes, k.run(c, seen, bornMs)...)
	}
	return outcomes
}

// run returns the outcomes of a command. Where the key is known only within
// bounds, a reply that was seen narrows them. bornMs precedes the key's first use.
func (k key) run(c Command, seen bool, bornMs int64) []outcome {
	reply := ReplyOK
	switch c.Verb {
	case IncrBy:
		k.exists, k.taken, k.value = true, true, k.value+c.Arg
		fallthrough
	case Get:
		if seen && k.skipped {
			k.value, k.skipped = max(k.value, c.Reply), false
		}
		if reply = k.value; !k.exists {
			reply = ReplyNull
		}
	case Set:
		return k.set(c.Arg)
	case Del:
		reply, k.counter = flag(k.exists), counter{}
	case ExpireAt:
		if reply = flag(k.exists); k.exists {
			k.earliestMs, k.latestMs, k.slackMs = c.Arg, c.Arg, c.Arg+min(max(c.Arg-bornMs, 0)/20, 1000)
		}
	case ExpireTime:
		switch {
		case !k.exists:
			reply = -2
		case k.earliestMs == 0:
			reply = -1
		case seen:
			reply = min(max(c.Reply, k.earliestMs), k.latestMs)
			k.earliestMs, k.latestMs = reply, reply
		}
	case Persist:
		reply = flag(k.earliestMs != 0)
		k.earliestMs, k.latestMs, k.slackMs = 0, 0, 0
	case SetMode:
		k.gapless = c.Arg == 1
	case SetRewind:
		k.rewindable = c.Arg == 1
	}
	return []outcome{{k, reply}}
}

func (k key) set(value int64) (outcomes []outcome) {
	guarded := k.exists && !k.rewindable
	if guarded && (k.value > value || k.skipped) {
		refused := k
		refused.value = max(k.value, value+1)
		outcomes = append(outcomes, outcome{refused, ReplyRefused})
	}
	if !guarded || k.value <= value {
		k.counter = counter{exists: true, value: value}
		outcomes = append(outcomes, outcome{k, ReplyOK})
	}
	return outcomes
}

func flag(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
