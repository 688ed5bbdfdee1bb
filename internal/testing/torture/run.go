// Package torture runs clusters under a seeded schedule of faults, records what
// their clients saw, and judges the record. docs/internals/testing.md describes it.
package torture

import (
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"
)

// Options describe a run.
type Options struct {
	// Seed is the first round's. Each later round has the next number.
	Seed uint64
	// Sizes are those of the rounds' clusters, in turn.
	Sizes []Shape
	// Passes is how often a round strikes each kind of fault.
	Passes int
	// Rounds go on until each size has had one, and Faults and IDs are reached.
	Faults, IDs int
	// Parallel is how many rounds run at once.
	Parallel int
	// ServiceBound is how soon a cluster must serve in spite of a sick node, a narrow link or slow hardware.
	ServiceBound time.Duration
	// SaveIn is where a failed round gets a folder for its history.
	SaveIn string
}

// A run hands out rounds and gathers their results.
type run struct {
	Options
	out   io.Writer
	began time.Time

	mu      sync.Mutex // guards out and the fields below
	started int
	totals  Totals
	err     error
}

// Run plays rounds until the goals are reached, one fails or ctx ends. It
// writes progress, tables and a last line of totals to out.
func Run(ctx context.Context, opts Options, out io.Writer) (Totals, error) {
	r := &run{Options: opts, out: out, began: time.Now()}
	say(out, "seed %d: at least %d faults and %d IDs on clusters of %v nodes\n", r.Seed, r.Faults, r.IDs, r.Sizes)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var lanes sync.WaitGroup
	for range r.Parallel {
		lanes.Go(func() {
			for next := r.next(); next != nil && ctx.Err() == nil; next = r.next() {
				if !r.finish(next, within(func(s *scope) { next.scope = s; next.play(ctx, r.Passes) })) {
					cancel()
				}
			}
		})
	}
	lanes.Wait()
	if r.err == nil && (!r.reached() || r.totals.Rounds < len(r.Sizes)) {
		r.err = fmt.Errorf("too little was tested before the run ended: %w", context.Cause(ctx))
	}
	r.totals.print(out, r.Sizes)
	verdict := "PASS"
	if r.err != nil {
		verdict = "FAIL"
		say(out, "\n%v\n", r.err)
	}
	say(out, "\n%s: seed %d, %d rounds, %d faults, %d IDs, %d mixed operations, %v\n",
		verdict, r.Seed, r.totals.Rounds, r.totals.Faults, r.totals.IDs, r.totals.MixedOps, time.Since(r.began).Round(time.Second))
	return r.totals, r.err
}

func (r *run) reached() bool { return r.totals.Faults >= r.Faults && r.totals.IDs >= r.IDs }

// next returns nil once enough has been done.
func (r *run) next() *round {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.reached() && r.started >= len(r.Sizes) {
		return nil
	}
	next := &round{seed: r.Seed + uint64(r.started), shape: r.Sizes[r.started%len(r.Sizes)], serviceBound: r.ServiceBound}
	r.started++
	return next
}

func (r *run) finish(done *round, err error) (passed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.totals.add(&done.totals)
	verdict := "ok"
	if err != nil {
		verdict = "FAILED"
		dir, saveErr := done.save(r.SaveIn, err)
		if saveErr != nil {
			dir = "not saved: " + saveErr.Error()
		}
		r.err = errors.Join(r.err, fmt.Errorf("the round with seed %d failed: %w\nhistory: %s\n"+
			"the same schedule: make torture ARGS='--seed %[1]d --sizes %[4]v --passes %[5]d --faults 0 --ids 0'",
			done.seed, err, dir, done.shape, r.Passes))
	}
	say(r.out, "%6v  seed %d, %s: %s; so far %d faults and %d IDs\n",
		time.Since(r.began).Round(time.Second), done.seed, done.shape.label(), verdict, r.totals.Faults, r.totals.IDs)
	return err == nil
}

// save writes the faults, the nodes' logs and the clients' record to a new folder.
func (r *round) save(parent string, failure error) (string, error) {
	dir, err := os.MkdirTemp(parent, fmt.Sprintf("incrd-torture-seed-%d-", r.seed))
	if err != nil {
		return "", err
	}
	write := func(name, text string) {
		err = cmp.Or(err, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	write("faults.txt", fmt.Sprintf("%s\n%v\n", strings.Join(r.timeline, "\n"), failure))
	if r.rig != nil {
		for _, n := range r.rig.Nodes {
			write(n.Name+".log", n.Log.String())
		}
	}
	if r.load != nil {
		var packed strings.Builder
		zip := gzip.NewWriter(&packed)
		err = cmp.Or(err, json.NewEncoder(zip).Encode(r.load.Record()), zip.Close())
		write("history.json.gz", packed.String())
	}
	return dir, err
}
