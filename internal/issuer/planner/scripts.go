package planner

import (
	"slices"
	"strings"
	"time"

	"github.com/incrd/incrd/fsm"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/pipeline"
)

const (
	// turnSteps is the work after which a Submit or a round begins no more scripts.
	turnSteps = 300_000
	// storeSteps is about what the store takes for an operation.
	storeSteps        = 200
	replyBytesPerStep = 2
	// voidDelay delays the reply to a script that has broken a limit, so that a
	// client which keeps sending the script leaves most rounds to the others.
	voidDelay = 100 * time.Millisecond
)

var errLateScript = op.Refuse(op.Unsupported, "a script cannot follow a flush or a change of rules, tokens or the floor in one transaction; send that first")

// afterVoid answers the scripts that follow an undone one in a block. If they ran, each could force the trial to start anew.
const afterVoid = "-REFUSED the script has not run, since an earlier one of its transaction was undone\r\n"

func isScript(o op.Op) bool { return o.Kind == op.KindScript }

// A quickRun serves a script's commands as serveBlock serves a block's.
type quickRun struct {
	planner *Planner
	call    *pipeline.Call
	read    storeReader
	effects op.Effects
}

// serveScript runs a short script from the cache, or reports false. The caller then undoes the script's operations.
func (p *Planner) serveScript(call *pipeline.Call, i int, read storeReader, steps *int) bool {
	if *steps >= turnSteps {
		return false
	}
	p.quick = quickRun{planner: p, call: call, read: read}
	end := p.cfg.Scripts.Run(&call.Ops[i], pipeline.ScriptRun{Commands: &p.quick, Quick: true, NowMs: p.now.UnixMs})
	*steps += end.Cost.Steps + end.Cost.Ops*storeSteps/4 + end.Cost.ReplyBytes/replyBytesPerStep
	call.Results[i] = p.quick.effects.Result(end.Reply)
	p.quick = quickRun{}
	return !end.Void
}

func (q *quickRun) Do(ops []op.Op, results []op.Result) bool {
	p := q.planner
	if err := p.checkToken(q.call.Token, ops); err != nil {
		op.Reject(results, err)
		return true
	}
	for i := range ops {
		p.cache.Save(&ops[i])
		if !p.serve(&ops[i], &results[i], &q.call.Delay, q.read) {
			return false
		}
	}
	q.effects.Count(ops, results)
	return true
}

// hasRoomForScripts reports whether a block's scripts can run in this round. A
// trial cannot foresee what follows a change of the catalog or of many counters.
func (d *draft) hasRoomForScripts() bool {
	return d.steps < turnSteps && !d.reshaped && !op.Reached(d.scriptBytes, d.round.room.MaxCallBytes)
}

func followsReshaping(block []op.Op) bool {
	first := slices.IndexFunc(block, func(o op.Op) bool { return reshapes(&o) })
	return first >= 0 && slices.ContainsFunc(block[first:], isScript)
}

// addWithScripts adds a block to the entry, with each script's effects in its place.
// A script that is the whole block and has no effects is answered at once.
func (d *draft) addWithScripts(call *pipeline.Call, block []op.Op, results []op.Result) {
	clear(results)
	var spent pipeline.ScriptCost
	var blockBytes int64
	var read op.ReadKeys
	start, aborted, void := len(d.ops), false, false
	for i := range block {
		if !isScript(block[i]) {
			d.touch(&block[i])
			d.ops = append(d.ops, block[i])
			read.Mark(&d.ops[len(d.ops)-1])
			continue
		}
		run := slowRun{draft: d, call: call, blockBytes: &blockBytes}
		if len(block) > 1 {
			run.read = &read
		}
		end := pipeline.ScriptEnd{Reply: afterVoid}
		if !aborted && !void {
			d.unlocked(func() {
				aborted = len(d.ops) > start && d.catchUp(call) == op.Aborted
				if !aborted {
					end = d.planner.cfg.Scripts.Run(&block[i], pipeline.ScriptRun{Commands: &run, Spent: spent, NowMs: d.round.NowMs})
				}
			})
		}
		spent = spent.Add(end.Cost)
		// A script that fails gives its caller no ID, so a gapless number that it has taken would be a gap.
		if end.Void || run.tookGapless && strings.HasPrefix(end.Reply, "-") {
			void = true
			run.effects, call.Delay = op.Effects{}, max(call.Delay, voidDelay)
			d.endTrial()
		}
		if len(block) == 1 && run.effects.Len() == 0 {
			results[0] = run.effects.Result(end.Reply)
			break
		}
		d.ops = append(d.ops, run.effects.Op(end.Reply).With(block[i].Flags&op.Joined))
		if run.effects.Len() > 0 {
			d.tried.ops = len(d.ops)
		}
	}
	if aborted {
		d.endTrial() // the trial would take the rest of the block for a new block, and run it
	}
	d.scriptBytes += blockBytes + int64(spent.ReplyBytes)
	d.steps += spent.Steps + spent.Ops*storeSteps + spent.ReplyBytes/replyBytesPerStep
}

// A slowRun runs a script's commands in the trial, after the entry's operations so far. The
// lock is not held, so the cache goes on serving other keys.
type slowRun struct {
	draft   *draft
	call    *pipeline.Call
	effects op.Effects
	// blockBytes is what the commands of the block's scripts add to the entry.
	blockBytes *int64
	// read has the keys that the block has read, within its scripts or between them. It is nil for a lone script,
	// since the runner flags what follows a script's own reads. A quick run needs no flags: the cache creates no key.
	read *op.ReadKeys
	// tookGapless means that a command has taken numbers from a gapless key.
	tookGapless bool
}

func (s *slowRun) Do(ops []op.Op, results []op.Result) bool {
	d := s.draft
	var refusal error
	d.locked(func() {
		refusal = s.admit(ops)
		for i := 0; i < len(ops) && refusal == nil; i++ {
			d.stamp(s.call, &ops[i])
			d.touch(&ops[i])
		}
	})
	if refusal != nil {
		op.Reject(results, refusal)
		return true
	}
	for i := 0; i < len(ops) && s.read != nil; i++ {
		s.read.Mark(&ops[i])
	}
	d.catchUp(s.call)
	copy(results, d.try(ops))
	s.effects.Add(ops, results)
	*s.blockBytes += entryBytes(ops)
	d.locked(func() {
		for i := range ops {
			if mayGiveID(&ops[i], &results[i]) && d.planner.cfg.Store.Rule(ops[i].Key).Gapless() {
				s.tookGapless = true
			}
			switch {
			case refusesIDs(&ops[i], &results[i]):
				d.planner.noteRefusal(&ops[i])
			case ops[i].Kind == op.KindInfo:
				d.planner.cache.Describe(&ops[i], &results[i])
			case ops[i].Kind == op.KindSnowflake && results[i].Code == op.OK:
				d.round.generators = append(d.round.generators, string(ops[i].Key))
			}
		}
	})
	return true
}

// mayGiveID reports whether a command has taken IDs or stored a value, which is how a compare-and-set takes an ID.
func mayGiveID(o *op.Op, res *op.Result) bool {
	taken, _ := o.Issued(res)
	return taken > 0 || (o.Kind == op.KindSet || o.Kind == op.KindSetIf) && res.Code == op.OK && res.Assignment().Done
}

func (s *slowRun) admit(ops []op.Op) error {
	switch err := s.draft.planner.checkToken(s.call.Token, ops); {
	case err != nil:
		return err
	case slices.ContainsFunc(ops, func(o op.Op) bool { return !o.Kind.Scriptable() }):
		return errNotInFormat
	case op.Reached(*s.blockBytes+entryBytes(ops), s.draft.round.room.MaxCallBytes):
		return refuseLargeBlock(s.draft.round.room.MaxCallBytes)
	default:
		return s.draft.admit(s.call, ops)
	}
}

func (d *draft) locked(work func()) {
	d.planner.cfg.Lock.Lock()
	defer d.planner.cfg.Lock.Unlock()
	work()
}

func (d *draft) unlocked(work func()) {
	d.planner.cfg.Lock.Unlock()
	defer d.planner.cfg.Lock.Lock()
	work()
}

// tried is a private copy of the store, and how much of the entry has run on the copy.
// ops counts within the first request that has not run to its end.
type tried struct {
	trial                    *fsm.Trial
	giveBacks, requests, ops int
	zones                    map[string]int64
}

// catchUp runs in the trial the operations that the entry has gained, and returns the code of the last result.
// New give-backs run after earlier operations, unlike in the entry. That is safe, since none of those touched their keys.
func (d *draft) catchUp(call *pipeline.Call) (last op.Code) {
	if d.tried.trial == nil {
		d.tried.trial = d.planner.cfg.Store.Try(d.round.NowMs, d.round.room.Room)
	}
	replay := func(ops []op.Op, done *int) {
		if rest := ops[*done:]; len(rest) > 0 {
			last = d.try(rest)[len(rest)-1].Code
			d.steps += len(rest) * storeSteps
		}
		*done = len(ops)
	}
	replay(d.planner.cache.GiveBacksSoFar(), &d.tried.giveBacks)
	for ; d.tried.requests < len(d.round.requests); d.tried.requests, d.tried.ops = d.tried.requests+1, 0 {
		request := &d.round.requests[d.tried.requests]
		d.tried.trial.SetSender(request.By, request.Quota)
		replay(request.Ops, &d.tried.ops)
	}
	d.tried.trial.SetSender(d.senderOf(call))
	replay(d.ops, &d.tried.ops)
	return last
}

func (d *draft) try(ops []op.Op) []op.Result {
	if d.round.dated && d.tried.zones == nil {
		d.tried.zones = d.round.zoneOffsets()
	}
	return d.tried.trial.Run(ops, d.tried.zones)
}

func (d *draft) endTrial() {
	if d.tried.trial != nil {
		d.tried.trial.Release()
	}
	d.tried = tried{}
}
