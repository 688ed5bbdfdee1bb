package op

import (
	"time"

	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/snowflake"
)

// A Generator is a name for Snowflake settings. The store keeps the position under the settings and not the name, so
// two names with equal settings never collide.
type Generator struct {
	snowflake.Generator
	Name   string
	Issued bool
	Pool   Pool

	// Leased means that the generator may have leased a worker. The next search for a free one starts at NextWorker.
	Leased     bool
	NextWorker int64
}

// InUse reports whether a generator's end is worth a warning: it has issued or leased, and has not been out for 30
// days. Such a generator cannot be deleted, so its alarm would otherwise hide the next one's for ever.
func (g Generator) InUse(nowMs int64) bool {
	return (g.Issued || g.Leased) && nowMs-g.EndMs() < (30*24*time.Hour).Milliseconds()
}

// EncodeSettings encodes settings for operations, results and row keys. The width of the shard comes last, and only if
// there is one, so all other settings have the bytes that data formats 1 and 2 gave them.
func EncodeSettings(g snowflake.Generator) []byte {
	b := codec.AppendBool(append(make([]byte, 0, 24), g.TimeBits, g.WorkerBits, g.SeqBits), g.WorkerLast)
	b = codec.AppendInt(codec.AppendInt(codec.AppendInt(b, g.UnitMs), g.EpochMs), g.Worker)
	if g.Sharded() {
		b = append(b, g.ShardBits)
	}
	return b
}

// DecodeSettings reads what EncodeSettings wrote.
func DecodeSettings(text string) snowflake.Generator {
	r := codec.NewReader([]byte(text))
	layout := snowflake.Layout{TimeBits: r.Byte(), WorkerBits: r.Byte(), SeqBits: r.Byte()}
	layout.WorkerLast = r.Bool()
	g := snowflake.Generator{Layout: layout, UnitMs: r.Int(), EpochMs: r.Int(), Worker: r.Int()}
	if r.More() {
		g.ShardBits = r.Byte()
	}
	return g
}

// poolFollows is a bit in the byte of Issued. Data format 1 never sets it.
const poolFollows = 2

// Append encodes the generator for its row and for listings.
func (g Generator) Append(b []byte) []byte {
	b = codec.AppendText(codec.AppendText(b, EncodeSettings(g.Generator)), g.Name)
	if g.Pool.Count == 0 && !g.Leased {
		return codec.AppendBool(b, g.Issued)
	}
	b = codec.AppendInt(codec.AppendInt(append(b, byte(codec.Bit(g.Issued))|poolFollows), g.Pool.First), g.Pool.Count)
	return codec.AppendInt(codec.AppendBool(b, g.Leased), g.NextWorker)
}

// ReadGenerator reads what Append wrote.
func ReadGenerator(r *codec.Reader) Generator {
	g := Generator{Generator: DecodeSettings(r.Text()), Name: r.Text()}
	bits := r.Byte()
	g.Issued = bits&1 != 0
	if bits&poolFollows != 0 {
		g.Pool, g.Leased, g.NextWorker = Pool{r.Int(), r.Int()}, r.Bool(), r.Int()
	}
	return g
}

// DecodeGenerators reads the result of a KindGeneratorList.
func DecodeGenerators(text string) (list []Generator) {
	for r := codec.NewReader([]byte(text)); r.More(); {
		list = append(list, ReadGenerator(r))
	}
	return list
}

// MaxWindow is how far beyond the store's time a worker lease may reach.
const MaxWindow = 10 * time.Minute

// A Pool is the worker numbers that a generator leases. The zero value has none.
type Pool struct{ First, Count int64 }

// Last is the highest worker.
func (p Pool) Last() int64 { return p.First + p.Count - 1 }

// Has reports whether a worker is in the pool.
func (p Pool) Has(worker int64) bool { return worker >= p.First && worker-p.First < p.Count }

// A Window is a worker lease: the times from FromMs up to, but not including, UntilMs.
type Window struct {
	FromMs, UntilMs int64
	// Settings has the leased worker.
	Settings snowflake.Generator
}

// Window reads the result of a KindWorkerLease.
func (r *Result) Window() Window { return Window{r.n, r.m, DecodeSettings(r.Text)} }

// Result is the inverse of Result.Window.
func (v Window) Result() Result {
	return Result{Code: OK, n: v.FromMs, m: v.UntilMs, Text: string(EncodeSettings(v.Settings))}
}

// Open reports whether the window is not empty.
func (v Window) Open() bool { return v.UntilMs > v.FromMs }

const (
	// DefaultGenerator serves SNOWFLAKE without a name.
	DefaultGenerator = "default"
	// ReserveAhead is how far a generator's committed bound lies beyond its position. A failover takes about as long,
	// so the next leader, which starts above the bound, starts near the clock.
	ReserveAhead = 500 * time.Millisecond
)
