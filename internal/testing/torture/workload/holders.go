package workload

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/incrd/incrd/internal/holder"
	"github.com/incrd/incrd/internal/testing/history"
)

const (
	// window is shorter than many faults, so that holders run out.
	window = time.Second
	// HoldersPreset is the layout of the pools, and of the cluster's own Snowflakes.
	HoldersPreset = "twitter"
)

// pools overlap, and are so small that workers are reused and sometimes run out.
var pools = []command{
	{"SNOWFLAKE.CREATE", "pool:a", "LAYOUT", HoldersPreset, "POOL", "0", "5"},
	{"SNOWFLAKE.CREATE", "pool:b", "LAYOUT", HoldersPreset, "POOL", "3", "8"},
}

// A process is an application with the Go client's generator, and a clock that misbehaves.
type process struct {
	*holder.Holder
	load            *Load
	client          *client
	generator, name string
	rand            *rand.Rand // the holder's own goroutine uses it
	clock           skewedClock
}

func (w *worker) startProcess(ctx context.Context) *process {
	n := w.clients.Add(1)
	p := &process{
		load: w.Load, client: &client{Target: w.client.Target, timeout: window}, rand: rand.New(rand.NewPCG(w.seed, n)),
		generator: pools[w.rand.IntN(len(pools))][1], name: fmt.Sprintf("holder %d on %s", n, w.client.Name),
	}
	p.clock.set(0, 1)
	p.Holder = holder.New(ctx, p, p.clock.now, window)
	return p
}

// endProcess ends any process as a crash does, or after a release.
func (w *worker) endProcess() {
	p := w.process
	if p == nil {
		return
	}
	p.Close()
	if w.rand.IntN(2) == 0 {
		p.ask(command{"SNOWFLAKE.RELEASE", p.generator, p.name})
	}
	p.client.close()
	w.process = nil
}

// hold makes some IDs in process, and now and then upsets its clock or replaces it.
func (w *worker) hold(ctx context.Context) bool {
	if w.rand.IntN(200) == 0 {
		w.endProcess()
	}
	if w.process == nil {
		w.process = w.startProcess(ctx)
	}
	if w.rand.IntN(25) == 0 {
		steps, rates := []time.Duration{0, 0, 300 * time.Millisecond, 2 * time.Second, time.Hour}, []float64{0, 0.3, 1, 1, 3}
		w.process.clock.set(steps[w.rand.IntN(len(steps))]*time.Duration(1-2*w.rand.IntN(2)), rates[w.rand.IntN(len(rates))])
	}
	ctx, cancel := context.WithTimeout(ctx, hastyTimeout)
	defer cancel()
	t := &history.Take{Node: w.process.name}
	t.Call = w.Now()
	for range 1 + w.rand.IntN(maxPipeline/2) {
		id, err := w.process.Next(ctx)
		if err != nil {
			t.Error = err.Error()
			break
		}
		t.IDs = append(t.IDs, id)
	}
	t.Return = w.Now()
	return w.add(Holders, history.Local, t)
}

func (p *process) ask(c command) reply {
	r := p.client.send(c)[0]
	if r.err != nil && fateOf(r.err) == unexpected && !strings.HasPrefix(r.err.Error(), "NOWORKER ") {
		p.load.surprise(p.client.Name, c, r.err)
	}
	return r
}

func (p *process) TimeMs(context.Context) (int64, error) {
	r := p.ask(command{"TIME"})
	if r.err != nil {
		return 0, r.err
	}
	parts, err := r.numbers()
	if err != nil || len(parts) != 2 {
		return 0, fmt.Errorf("%v is not a time", r.value)
	}
	return parts[0]*1000 + parts[1]/1000, nil
}

// Lease sometimes pauses for longer than the window that it has just received.
func (p *process) Lease(ctx context.Context, lengthMs int64) (holder.Window, error) {
	lease := command{"SNOWFLAKE.LEASE", p.generator, p.name, strconv.FormatInt(lengthMs, 10)}
	r := p.ask(lease)
	if r.err != nil {
		return holder.Window{}, r.err
	}
	w, err := holder.ReadWindow(fieldsOf(r.value))
	if err != nil {
		p.load.surprise(p.client.Name, lease, err)
		return w, err
	}
	p.load.mu.Lock()
	p.load.record.Windows = append(p.load.record.Windows, history.WorkerLease{Holder: p.name, Worker: w.Worker, FromMs: w.FromMs, UntilMs: w.UntilMs})
	p.load.mu.Unlock()
	if p.rand.IntN(30) == 0 {
		select {
		case <-time.After(window * 3 / 2):
		case <-ctx.Done():
		}
	}
	return w, nil
}
