package torture

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"
)

// A stage says when in a step a fault is struck. Each must be seen to take
// effect before the next, so those that need a working cluster come first.
type stage int

const (
	// background faults leave the cluster serving.
	background stage = iota
	// operation faults need a leader.
	operation
	network
	process
	// sickness faults are struck alone, since the cluster must serve in spite of them.
	sickness
)

// A fault is one kind of trouble.
type fault struct {
	name  string
	stage stage
	// needsPeers keeps it from a node that stands alone.
	needsPeers bool
	// strike returns once the fault has been seen to take effect.
	strike func(*round, strike)
}

// A strike is one use of a fault.
type strike struct {
	*fault
	// atLeader aims it at the leader, and pick otherwise chooses its victim.
	atLeader bool
	pick     int
	// variant chooses among the fault's forms.
	variant int
}

// A step is faults that are in force together, and healed together.
type step struct {
	strikes []strike
	hold    time.Duration
	// rest lets the healed cluster run before the next step.
	rest time.Duration
}

const (
	maxStrikes = 3
	maxHold    = 1200 * time.Millisecond
	// longHold outlasts a request's wait for a leader, so clients see errors.
	longHold = 3500 * time.Millisecond
	maxRest  = 300 * time.Millisecond
)

// schedule deals every fault that suits a cluster once in each pass, alone or with others.
func schedule(seed uint64, size, passes int) (steps []step) {
	random := rand.New(rand.NewPCG(seed, 0))
	for range passes {
		deck := slices.DeleteFunc(faults(), func(f *fault) bool { return f.needsPeers && size == 1 })
		random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		for len(deck) > 0 {
			s := step{hold: time.Duration(random.Int64N(int64(maxHold))), rest: time.Duration(random.Int64N(int64(maxRest)))}
			if random.IntN(20) == 0 {
				s.hold = longHold
			}
			want := 1 + random.IntN(maxStrikes)
			deck = slices.DeleteFunc(deck, func(f *fault) bool {
				if len(s.strikes) == want || slices.ContainsFunc(s.strikes, func(o strike) bool { return clash(f, o.fault, size) }) {
					return false
				}
				s.strikes = append(s.strikes, strike{f, random.IntN(3) > 0, random.IntN(1 << 16), random.IntN(1 << 16)})
				return true
			})
			slices.SortStableFunc(s.strikes, func(a, b strike) int { return cmp.Compare(a.stage, b.stage) })
			steps = append(steps, s)
		}
	}
	return steps
}

// clash reports whether one fault could leave another nothing to take effect on.
func clash(a, b *fault, size int) bool {
	return a.stage == sickness || b.stage == sickness || a.stage != background && b.stage != background && (a.stage == b.stage || size == 1)
}

// choose picks one of a fault's forms.
func choose[T any](s strike, forms ...T) T { return forms[s.variant%len(forms)] }
