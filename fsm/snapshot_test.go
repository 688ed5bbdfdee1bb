package fsm

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule"
	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/internal/testing/rawop"
)

// randomOps makes any operation, sensible or not, on a few keys.
func randomOps(h *harness, random *rand.Rand, n int) (ops []op.Op) {
	numbers := []int64{-1 << 63, -5, 0, 1, 1, 1, 2, 30, 5000, 1<<63 - 1}
	pick := func() int64 { return numbers[random.IntN(len(numbers))] }
	keys := []string{"", "a", "ab", "b", "*", "a*", "*b", "twitter"}
	options := [][]string{
		{"MODE", "local"}, {"MODE", "gapless"}, {"INCREMENT", "7"}, {"MAX", "100"}, {"REWIND", "allow"},
		{"PROTECT", "yes"}, {"PROTECT", "no"}, {"FORMAT", "{yy}{n}"}, {"START", "50"},
	}
	if h.State().Format >= dataformat.V2 {
		options = append(options, []string{"MODE", "gapless", "LEDGER", "1"}, []string{"LEDGER", "no"}, []string{"FORMAT", "{key}{code:6}"},
			[]string{"PAUSED", "yes"}, []string{"PAUSED", "no"}, []string{"RESET", "never"})
	}
	kinds := kindsOf(h.State().Format)
	for range n {
		next := op.Op{
			Kind: kinds[random.IntN(len(kinds))], Flags: op.Flags(random.Uint32() & random.Uint32()),
			Key: []byte(keys[random.IntN(len(keys))]), Arg: []byte(keys[random.IntN(len(keys))]),
		}
		next = rawop.With(next, rawop.Numbers{N: pick(), M: pick(), K: pick()})
		if next.Kind == op.KindRuleSet && random.IntN(4) > 0 {
			next = h.ruleOp(string(next.Key), options[random.IntN(len(options))]...).With(next.Flags & (op.Infix | op.Cascade))
		}
		if next.Kind == op.KindSnowflake && string(next.Arg) != "*" {
			next.Arg = nil // or nearly every one would be refused for its shard
		}
		if h.State().Format == dataformat.V1 {
			next.Flags &^= op.Infix | op.Cascade
			switch next.Kind {
			case op.KindTokenAdd:
				next = op.TokenAdd(op.TokenHash(next.Key), next.Arg)
				next.Flags = 0
			case op.KindGeneratorSet:
				next = next.WithPool(op.Pool{})
			default:
			}
		} else if _, err := Needs(&next); err != nil {
			next = h.ruleOp("*")
		}
		ops = append(ops, next)
	}
	return ops
}

// Whatever reaches the log must apply, and alike on a node that restarts, flushes or loads a snapshot.
func TestReplicasAgree(t *testing.T) {
	for seed := range uint64(5) {
		random := rand.New(rand.NewPCG(seed, 0))
		a, b := newHarness(t), newHarness(t)
		for i := range 600 {
			if i == 300 {
				a.commit(1, activation(dataformat.Newest()))
				b.commit(1, activation(dataformat.Newest()))
			}
			a.now = a.now.Add(time.Duration(random.IntN(3000)-1000) * time.Millisecond)
			a.room = op.Room{MaxKeys: random.Int64N(12), MaxGrownBytes: a.State().GrownBytes + random.Int64N(2000) - 200}
			quota := op.Quota{Token: random.Int64N(3), TokenLimits: op.TokenLimits{}.WithMaxKeys(random.Int64N(8))}
			entry := a.entry(op.Request{ID: op.RequestID{Session: 1, Seq: a.index}, Ops: randomOps(a, random, 8), Quota: quota})
			want := a.commit(1, entry)
			switch random.IntN(40) {
			case 0:
				if _, err := b.Restore(bytes.NewReader(a.snapshot())); err != nil {
					t.Fatal(err)
				}
				b.index++
				continue
			case 1:
				b.reopen()
			case 2:
				b.Flush()
			}
			if got := b.commit(1, entry); !slices.Equal(got.Results[0], want.Results[0]) {
				t.Fatalf("seed %d, entry %d:\n%+v\n%+v", seed, a.index, got, want)
			}
		}
		if !bytes.Equal(a.snapshot(), b.snapshot()) {
			t.Fatalf("seed %d: the stores differ", seed)
		}
	}
}

func TestADamagedSnapshotChangesNothing(t *testing.T) {
	source, target := newHarness(t), newHarness(t)
	target.want(incr("mine"), 1)
	source.run(incr("a"))
	source.run(incr("b"))
	whole := source.snapshot()
	for i := range whole {
		flipped := bytes.Clone(whole)
		flipped[i] ^= 1 << (i % 8)
		for _, damaged := range [][]byte{flipped, whole[:i]} {
			if _, err := VerifySnapshot(bytes.NewReader(damaged)); err == nil {
				t.Fatalf("damage at byte %d went unnoticed", i)
			}
		}
	}
	if _, err := target.Restore(bytes.NewReader(whole[:len(whole)-1])); err == nil {
		t.Fatal("a cut snapshot was loaded")
	}
	target.reopen()
	target.want(incr("mine"), 2)
}

func TestANewerEntryIsNotGuessedAt(t *testing.T) {
	h := format1Harness(t)
	body := h.entry()
	body = body[:len(body)-codec.SealSize]
	body[0] = byte(dataformat.Newest() + 1)
	if _, err := h.Apply(1, 1, codec.Seal(0, body)); !errors.As(err, new(dataformat.NewerError)) {
		t.Fatalf("got %v", err)
	}
}

// decodeEverything must not panic, and what it accepts must encode to the same meaning.
func decodeEverything(t *testing.T, data []byte) {
	if entry, err := op.DecodeEntry(codec.Seal(0, bytes.Clone(data))); err == nil {
		again, err := op.DecodeEntry(entry.Encode())
		if err != nil || again.Header != entry.Header || len(again.Requests) != len(entry.Requests) {
			t.Fatalf("%x does not survive encoding: %v", data, err)
		}
	}
	op.ReadResults(codec.NewReader(data), make([]op.Result, 2))
	_, _ = rule.DecodePatch(data, dataformat.Newest())
	_, _ = VerifySnapshot(bytes.NewReader(append([]byte(snapshotMagic), data...)))
	rule.DecodeList(string(data))
	op.DecodeTokens(string(data))
	op.DecodeGenerators(string(data))
	op.DecodeSettings(string(data))
	DecodeInfo(string(data))
	op.DecodeStrings(string(data))
}

func TestDecodersSurviveMutations(t *testing.T) {
	h, random := newHarness(t), rand.New(rand.NewPCG(3, 4))
	for range 3000 {
		data := h.entry(op.Request{Ops: randomOps(h, random, 3)})
		data = data[:len(data)-codec.SealSize]
		data[random.IntN(len(data))] = byte(random.Uint32())
		decodeEverything(t, data)
		decodeEverything(t, data[random.IntN(len(data)):])
	}
}

func FuzzDecoders(f *testing.F) {
	entry := (&op.Entry{Header: op.Header{Kind: op.Renew}, Batch: op.Batch{Requests: []op.Request{{Ops: []op.Op{incr("k"), expireIn("k", time.Second)}}}}}).Encode()
	f.Add(entry[:len(entry)-codec.SealSize])
	f.Add(op.AppendResults(nil, []op.Result{op.Number(1), failed("ERR")}))
	f.Add(rule.Default.Append(nil))
	f.Fuzz(decodeEverything)
}
