package fsm

import (
	"encoding/binary"
	"fmt"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/snowflake"
)

// A worker lease is a window of time on a worker number. Only the holder may make Snowflakes with that worker and those
// times. Generators that differ only in their own worker share their workers' windows. Three invariants keep IDs apart,
// and none depends on a clock being right:
//
//   - A worker's row is never deleted, and each window begins at or after the end of the previous window.
//   - A worker is either in a pool or a generator's own, never both. A worker that changes sides goes on above every ID
//     that it may have made. A pool's worker can become a generator's own only after its windows have ended, since a
//     restore does not expect a generator to be minutes ahead.
//   - A window ends within op.MaxWindow of the store's time. So a restore knows a time by which all windows have ended,
//     including the windows that its copy lacks.

// maxPoolWorkers bounds a pool. An entry's searches for free workers also stop before twice as many probes.
const maxPoolWorkers = 1 << 16

// sameSpace reports whether two settings would make the same IDs if they had the same worker.
func sameSpace(a, b snowflake.Generator) bool { return withWorker(a, b.Worker) == b }

func withWorker(g snowflake.Generator, worker int64) snowflake.Generator {
	g.Worker = worker
	return g
}

// A worker is the row of a number that has been leased.
type worker struct {
	// untilMs is the end of the worker's latest window.
	untilMs int64
	// holder is the key of the holder's row, or empty after a release.
	holder string
}

func workerKey(g snowflake.Generator) string { return workerTable + string(op.EncodeSettings(g)) }

func holderKey(g *op.Generator, holder []byte) string {
	return string(append(codec.AppendText([]byte(holderTable), g.Name), holder...))
}

func (t *txn) worker(g snowflake.Generator) worker { return decodeWorker(t.rows.Get(workerKey(g))) }

func decodeWorker(data []byte) worker {
	r := codec.NewReader(data)
	return worker{r.Int(), r.Text()}
}

func (t *txn) saveWorker(g snowflake.Generator, w worker) {
	t.replace(workerKey(g), codec.AppendText(codec.AppendInt(nil, w.untilMs), w.holder))
}

// latestWorker returns the settings of a holder's latest worker, unless another holder has taken that worker since.
func (t *txn) latestWorker(g *op.Generator, holder string) (snowflake.Generator, bool) {
	data := t.rows.Get(holder)
	if data == nil {
		return snowflake.Generator{}, false
	}
	return withWorker(g.Generator, int64(binary.BigEndian.Uint64(data))), true
}

// windowFloorMs is the time by which all windows of the cluster before a restore have ended, or 0 without a restore.
func (t *txn) windowFloorMs() int64 {
	if t.state.clockFloorMs == 0 {
		return 0
	}
	return t.state.clockFloorMs - borrowMarginMs + clockMarginMs + op.MaxWindow.Milliseconds()
}

// tickAt is the start of the tick that contains a time, and tickFrom is the first start of a tick at or after a time.
func tickAt(g snowflake.Generator, ms int64) int64 {
	return g.EpochMs + max(ms-g.EpochMs, 0)/g.UnitMs*g.UnitMs
}

func tickFrom(g snowflake.Generator, ms int64) int64 { return tickAt(g, ms+g.UnitMs-1) }

// nextWindow returns a worker's next window, which is empty if it could not begin within op.MaxWindow.
func (t *txn) nextWindow(g snowflake.Generator, w worker, lengthMs int64) op.Window {
	fromMs := max(tickAt(g, t.nowMs), tickFrom(g, max(w.untilMs, t.windowFloorMs())))
	if data := t.rows.Get(positionKey(g)); data != nil { // the worker has been a generator's own
		fromMs = max(fromMs, g.TimeAt(decodeRecord(data).value)+g.UnitMs)
	}
	untilMs := min(tickFrom(g, fromMs+lengthMs), tickAt(g, min(t.nowMs+op.MaxWindow.Milliseconds(), g.EndMs())))
	return op.Window{FromMs: fromMs, UntilMs: untilMs, Settings: g}
}

func (t *txn) leaseWorker(o *op.Op, g op.Generator) op.Result {
	switch {
	case g.Sharded():
		return refusal(op.WrongCommand, "generator %s has a shard field, so it leases no workers; take its IDs with SNOWFLAKE %[1]s SHARD <n>", op.Quote(o.Key))
	case g.Pool.Count == 0:
		return refusal(op.WrongCommand, "generator %s has no workers to lease; repeat its SNOWFLAKE.CREATE with POOL <first> <last>", op.Quote(o.Key))
	case LeasableWorkers(&g, t.state.Site) == 0:
		return refuseForeignPool(&g, t.state.Site)
	case t.nowMs+g.UnitMs > g.EndMs():
		return ranOut(&g)
	case t.windowFloorMs() > t.nowMs+op.MaxWindow.Milliseconds()+borrowMarginMs:
		return refusal(op.Held, "no worker can be leased before %s, a time that the cluster before the restore may have reached; "+
			"until then, take IDs with SNOWFLAKE", snowflake.FormatTime(t.windowFloorMs()-op.MaxWindow.Milliseconds()))
	}
	name, wantedMs := o.WorkerRequest()
	holder, lengthMs := holderKey(&g, name), min(max(wantedMs, 1), op.MaxWindow.Milliseconds())
	var window op.Window
	if latest, ok := t.latestWorker(&g, holder); ok && t.leases(&g, latest.Worker) {
		window = t.nextWindow(latest, t.worker(latest), lengthMs)
	}
	if !window.Open() {
		failure := t.checkRoomForHolder(&g, holder)
		if failure.Code != op.OK {
			return failure
		}
		if window, failure = t.findWindow(&g, holder, lengthMs); !window.Open() {
			return failure
		}
		t.release(&g, holder)
		if former := t.worker(window.Settings).holder; former != "" {
			t.rows.Delete(former)
		}
		t.add(holder, binary.BigEndian.AppendUint64(nil, uint64(window.Settings.Worker)))
		g.Leased, g.NextWorker = true, window.Settings.Worker+1
		t.saveGenerator(g)
	}
	t.saveWorker(window.Settings, worker{window.UntilMs, holder})
	return window.Result()
}

// checkRoomForHolder lets a process start even when the disks are short, if a whole pool of such holders takes little.
func (t *txn) checkRoomForHolder(g *op.Generator, holder string) op.Result {
	const negligibleBytes = 1 << 20
	if g.Pool.Count*2*rowBytes(len(holder)+recordBytes) <= negligibleBytes {
		return success
	}
	return t.checkRoom()
}

// findWindow goes round the pool from where the last search ended, so each member of a starting fleet finds a worker at
// once. The search takes the first free worker whose window begins now, or else the one whose window begins first.
func (t *txn) findWindow(g *op.Generator, holder string, lengthMs int64) (best op.Window, failure op.Result) {
	if t.probedWorkers >= maxPoolWorkers {
		return best, failed("NOWORKER too many holders are looking for a worker at once; retry, or widen the POOL")
	}
	start, freeAtMs := int64(0), g.EndMs()
	if g.Pool.Has(g.NextWorker) {
		start = g.NextWorker - g.Pool.First
	}
	for i := range g.Pool.Count {
		t.probedWorkers++
		settings := withWorker(g.Generator, g.Pool.First+(start+i)%g.Pool.Count)
		if !t.leases(g, settings.Worker) {
			continue
		}
		w := t.worker(settings)
		window := t.nextWindow(settings, w, lengthMs)
		atMs := window.FromMs + g.UnitMs - op.MaxWindow.Milliseconds()
		if w.holder != "" && w.holder != holder {
			atMs = max(atMs, t.keptUntilMs(w))
		}
		freeAtMs = min(freeAtMs, atMs)
		if atMs > t.nowMs || !window.Open() || best.Open() && best.FromMs <= window.FromMs {
			continue
		}
		best = window
		if best.FromMs <= max(t.nowMs, tickFrom(settings, t.windowFloorMs())) {
			break
		}
	}
	if best.Open() {
		return best, op.Result{}
	}
	return best, failed(fmt.Sprintf("NOWORKER all %d workers of %s are taken, and the first can be free in %d ms; retry then, or widen its POOL",
		LeasableWorkers(g, t.state.Site), op.Quote(g.Name), max(freeAtMs-t.nowMs, 1)))
}

// keptUntilMs is how long a worker is kept for its holder: normally to the end of the window. After a restore, windows
// lie ahead of the clock, and only their distance from windowFloorMs counts. Otherwise each holder that died would keep
// its worker for a whole op.MaxWindow.
func (t *txn) keptUntilMs(w worker) int64 {
	if floorMs := t.windowFloorMs(); t.nowMs < floorMs {
		return floorMs - op.MaxWindow.Milliseconds() + (w.untilMs - floorMs)
	}
	return w.untilMs
}

func (t *txn) releaseWorker(o *op.Op, g op.Generator) op.Result {
	name, _ := o.WorkerRequest()
	return op.ChangedResult(t.release(&g, holderKey(&g, name)))
}

// release ends a holder's right to its worker's later windows. Windows that were already granted stay the holder's.
func (t *txn) release(g *op.Generator, holder string) bool {
	latest, ok := t.latestWorker(g, holder)
	if ok {
		t.saveWorker(latest, worker{untilMs: t.worker(latest).untilMs})
		t.rows.Delete(holder)
	}
	return ok
}

// checkPool refuses a generator whose own worker is in a pool, or whose pool has a generator's own worker. all has the
// generators as the change leaves them.
func (t *txn) checkPool(next *op.Generator, all []op.Generator) op.Result {
	pool, highest := next.Pool, next.MaxWorker()
	switch {
	case pool.Count > 0 && next.Sharded():
		// A holder that knows only time, worker and seq would shift them wrongly, and make IDs outside its window.
		return refusal(op.Invalid, "a LAYOUT with a shard field cannot have a POOL; leave POOL out, and take many IDs at once with COUNT")
	case pool.Count < 0 || pool.First < 0 || pool.Count > 0 && pool.Count-1 > highest-pool.First:
		return refusal(op.Invalid, "POOL needs a first and a last worker from 0 to %d in this layout", highest)
	case pool.Count > maxPoolWorkers:
		return refusal(op.OverLimit, "a POOL has at most %d workers; they are reused, so it needs only as many as run at once", maxPoolWorkers)
	case pool.Count > 0 && LeasableWorkers(next, t.state.Site) == 0:
		return refuseForeignPool(next, t.state.Site)
	case t.leases(next, next.Worker):
		return refusal(op.UnsafeChange, "POOL has the generator's own WORKER %d, so IDs would repeat; leave that out, or give another WORKER", next.Worker)
	}
	for _, other := range all {
		switch name := op.Quote(other.Name); {
		case other.Name == next.Name || !sameSpace(other.Generator, next.Generator):
		case t.leases(next, other.Worker):
			return refusal(op.UnsafeChange, "POOL has worker %d, which is that of the generator %s with the same layout, so IDs would repeat; leave it out",
				other.Worker, name)
		case t.leases(&other, next.Worker):
			return refusal(op.UnsafeChange, "WORKER %d is in the POOL of the generator %s with the same layout, so IDs would repeat; give another",
				next.Worker, name)
		}
	}
	return success
}

// leasedUntilMs is the time up to which a generator's new own worker may have been leased, or 0.
func (t *txn) leasedUntilMs(g snowflake.Generator) int64 {
	if t.format < workerPools {
		return 0
	}
	untilMs := t.worker(g).untilMs
	for _, other := range t.catalog.Generators() {
		if other.Generator == g {
			return 0 // the worker has been a generator's own all along
		}
		if other.Leased && sameSpace(other.Generator, g) {
			untilMs = max(untilMs, t.windowFloorMs())
		}
	}
	return untilMs
}

// passWindows moves a generator above its worker's past windows, where even a reset of the clock leaves the generator.
func (t *txn) passWindows(g snowflake.Generator, untilMs int64) {
	if last := g.PositionAt(tickFrom(g, untilMs)); untilMs > 0 && last > t.position(g).value {
		t.savePosition(g, record{value: last})
	}
}

// A WorkerLease is a worker number that is kept for a holder.
type WorkerLease struct {
	Generator, Holder string
	Worker, UntilMs   int64
}

// maxInspectedHolders bounds the rows that WorkerLeases reads. Most holders may be long gone.
const maxInspectedHolders = 2 * maxPoolWorkers

// WorkerLeases lists up to limit leases whose windows have not ended, from this node's copy of the store. more means
// that there may be others.
func (s *Store) WorkerLeases(nowMs int64, limit int) (leases []WorkerLease, more bool) {
	s.mu.Lock()
	t := txn{rows: s.rows.Freeze()}
	s.mu.Unlock()
	defer t.rows.Release()
	inspected := 0
	t.rows.Scan(holderTable, "", func(row, data []byte) bool {
		name := codec.NewReader(row[len(holderTable):]).Bytes()
		lease := WorkerLease{Generator: string(name), Holder: string(row[len(codec.AppendText([]byte(holderTable), name)):])}
		g, _ := s.Generator(name) // a generator that has leased is never removed
		lease.Worker = int64(binary.BigEndian.Uint64(data))
		lease.UntilMs = t.worker(withWorker(g.Generator, lease.Worker)).untilMs
		live := lease.UntilMs > nowMs
		inspected++
		more = inspected > maxInspectedHolders || live && len(leases) == limit
		if live && !more {
			leases = append(leases, lease)
		}
		return !more
	})
	return leases, more
}
