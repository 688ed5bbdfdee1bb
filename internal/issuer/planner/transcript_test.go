package planner

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer/cache"
	"github.com/incrd/incrd/internal/pipeline"
)

var rewrite = flag.Bool("rewrite", false, "rewrite the transcripts with what the planner does now")

// TestTranscripts plays each file in testdata. A line is a comment after #, what
// the planner did if it is indented, or else one of these steps:
//
//	NAME: OP, OP + OP   a client's call; + joins two operations into a block
//	retry NAME          the same call again
//	plan, commit, lose  begin a round; commit it; commit it, but lose the tenure first
//	settle              plan and commit, in silence, while a round is due
//	sleep TIME          time passes, with no tick
//	tick, resign, lead  Tick; Resign; a new tenure
//	store KEY           the store's value
func TestTranscripts(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("no transcripts")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			want, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			p := &player{rig: newRig(t, cache.DefaultLimits), calls: map[string]*pipeline.Call{}}
			for line := range strings.Lines(string(want)) {
				if line[0] != ' ' {
					p.out.WriteString(line)
					p.play(strings.Fields(line))
				}
			}
			if *rewrite {
				err = os.WriteFile(file, []byte(p.out.String()), 0o600)
			} else if p.out.String() != string(want) {
				t.Errorf("the planner did this instead; if that is right, run the test with -rewrite:\n%s", &p.out)
			}
			if err != nil {
				t.Fatal(err)
			}
		})
	}
}

type player struct {
	*rig
	out        strings.Builder
	calls      map[string]*pipeline.Call
	round      *Round
	batch      op.Batch
	proposedAt time.Duration
}

func (p *player) say(words ...string) { p.out.WriteString("  " + strings.Join(words, " ") + "\n") }

func (p *player) play(step []string) {
	if len(step) == 0 || step[0] == "#" {
		return
	}
	switch step[0] {
	case "retry":
		again := *p.calls[step[1]]
		again.Retry, again.Results = true, make([]op.Result, len(again.Ops))
		p.submit(step[1], &again)
	case "plan":
		p.plan()
	case "commit":
		p.commit(p.round, p.batch, p.proposedAt)
	case "lose":
		p.Abandon()
		apply(p.t, p.store, renewal(p.batch))
	case "settle":
		p.settle()
	case "sleep":
		d, _ := time.ParseDuration(step[1])
		p.elapsed += d
	case "tick":
		p.Tick()
	case "resign":
		p.Resign()
	case "lead":
		p.beginTenure()
	case "store":
		p.say(fmt.Sprint(p.stored(step[1])))
	default:
		name := strings.TrimSuffix(step[0], ":")
		p.calls[name] = p.newCall(p.parse(strings.Join(step[1:], " ")), nil)
		p.submit(name, p.calls[name])
	}
}

func (p *player) submit(name string, call *pipeline.Call) {
	call.Finish = func(err error) {
		if err != nil {
			p.say(name, "fails:", err.Error())
			return
		}
		words := []string{name, "gets"}
		for i := range call.Results {
			words = append(words, showResult(call.Ops[i].Kind, &call.Results[i]))
		}
		p.say(words...)
	}
	if p.Submit(call, p.now()) {
		call.Finish(nil)
	}
}

func (p *player) plan() {
	var commits bool
	p.round, p.proposedAt = p.Plan(p.now()), p.elapsed
	p.batch, commits = p.round.Batch()
	var parts []string
	for _, req := range p.batch.Requests {
		var ops []string
		for i := range req.Ops {
			ops = append(ops, showOp(&req.Ops[i]))
		}
		if ops != nil {
			parts = append(parts, strings.Join(ops, ", "))
		}
	}
	switch {
	case !commits:
		p.say("no entry")
	case parts == nil:
		p.say("entry: a bare renewal")
	default:
		p.say("entry:", strings.Join(parts, " | "))
	}
}

var kindNames = map[op.Kind]string{
	op.KindIncr: "INCR", op.KindGet: "GET", op.KindSet: "SET", op.KindDel: "DEL", op.KindExpire: "EXPIRE", op.KindRuleSet: "RULE",
	op.KindLease: "lease", op.KindExtend: "extend", op.KindGiveBack: "give back", op.KindSweep: "sweep",
}

func (p *player) parse(text string) (ops []op.Op) {
	for block := range strings.SplitSeq(text, ",") {
		for i, command := range strings.Split(block, "+") {
			words := append(strings.Fields(command), "1")
			n, _ := strconv.ParseInt(words[2], 10, 64)
			var o op.Op
			switch key := []byte(words[1]); words[0] {
			case "INCR":
				o = op.Incr(key, n)
			case "SET":
				o = op.Set(key, n)
			case "EXPIRE":
				o = expireIn(words[1], time.Duration(n)*time.Second)
			case "RULE":
				o = ruleOp(p.t, words[1], words[2], words[3])
			case "GET":
				o = op.Op{Kind: op.KindGet, Key: key}
			case "DEL":
				o = op.Op{Kind: op.KindDel, Key: key}
			default:
				p.t.Fatalf("unknown command %q", command)
			}
			if i > 0 {
				o = o.With(op.Joined)
			}
			ops = append(ops, o)
		}
	}
	return ops
}

func showOp(o *op.Op) string {
	text := strings.TrimSpace(kindNames[o.Kind] + " " + string(o.Key))
	if slices.Contains([]op.Kind{op.KindIncr, op.KindSet, op.KindLease, op.KindExtend, op.KindGiveBack}, o.Kind) {
		text += fmt.Sprint(" ", o.Value()) // the first number of each of these
	}
	return text
}

func showResult(kind op.Kind, res *op.Result) string {
	switch {
	case res.Err() != nil:
		return strconv.Quote(res.Text)
	case res.Code == op.Missing:
		return "nil"
	case kind == op.KindSet || kind == op.KindRuleSet:
		return "OK"
	default:
		return fmt.Sprint(res.Value())
	}
}
