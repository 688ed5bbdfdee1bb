// Command torture runs the fault suite. docs/internals/testing.md describes it.
package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/incrd/incrd/internal/testing/testcluster"
	"github.com/incrd/incrd/internal/testing/torture"
)

type flags struct {
	Seed     uint64          `help:"Seed of the first round; random by default."`
	Faults   int             `default:"500" help:"Least number of faults (${default})."`
	IDs      int             `name:"ids" default:"10000000" help:"Least number of checked IDs (${default})."`
	Sizes    []torture.Shape `default:"3,5,1,3+standby" help:"Sizes of the rounds' clusters, in turn (${default})."`
	Passes   int             `default:"2" help:"How often a round strikes each kind of fault (${default})."`
	Parallel int             `default:"2" help:"Rounds at once (${default})."`
	Limit    time.Duration   `default:"15m" help:"Time after which no fault is struck, and a run short of its goals fails (${default})."`
	Save     string          `type:"existingdir" placeholder:"DIR" help:"Where to save a failed round; the temporary folder by default."`
}

// Validate is called by kong.
func (f *flags) Validate() error {
	switch {
	case len(f.Sizes) == 0:
		return errors.New("--sizes needs at least one size")
	case f.Passes < 1 || f.Passes > 20:
		return errors.New("--passes must be from 1 to 20, since a round's record is held in memory")
	case f.Parallel < 1 || f.Parallel > 64:
		return errors.New("--parallel must be from 1 to 64")
	}
	return nil
}

func main() {
	var f flags
	kong.Parse(&f, kong.Name("torture"), kong.Description("Runs incrd clusters under faults, and judges what their clients saw."))
	if f.run() != nil {
		os.Exit(1)
	}
}

func (f *flags) run() error {
	defer testcluster.RemoveBuilds()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	ctx, cancel := context.WithTimeoutCause(ctx, f.Limit, errors.New("--limit was reached"))
	defer cancel()
	if f.Seed == 0 {
		f.Seed = 1 + rand.Uint64N(1e9)
	}
	_, err := torture.Run(ctx, torture.Options{
		Seed: f.Seed, Sizes: f.Sizes, Passes: f.Passes, Faults: f.Faults, IDs: f.IDs, Parallel: f.Parallel, SaveIn: f.Save,
		ServiceBound: 5 * time.Second,
	}, os.Stdout)
	return err
}
