// Command incrd hands out unique IDs over the Redis protocol.
package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/alecthomas/kong"

	"github.com/incrd/incrd/internal/server"
)

type commands struct {
	Serve    serveCommand    `cmd:"" help:"Run a node."`
	Init     initCommand     `cmd:"" help:"Found a new cluster, once in its life."`
	Dev      devCommand      `cmd:"" help:"Run a three-node cluster on this machine, to try incrd out."`
	Status   statusCommand   `cmd:"" help:"Show the members, and which of them leads."`
	Transfer transferCommand `cmd:"" help:"Move leadership to another member."`
	Remove   removeCommand   `cmd:"" help:"Remove a member, running or not, unless the rest would lack a quorum."`
	Config   configCommand   `cmd:"" help:"Write the rules, generators and tokens to standard output, as YAML."`
	Apply    applyCommand    `cmd:"" help:"Make the rules, generators and tokens match a file, wholly or not at all."`
	Compare  compareCommand  `cmd:"" help:"Check that several clusters cannot issue the same ID, and list their differences."`
	Backup   backupCommand   `cmd:"" help:"Write a backup of a running cluster."`
	Restore  restoreCommand  `cmd:"" help:"Make a new one-node cluster from a backup or a stopped member's folder."`
	Import   importCommand   `cmd:"" help:"Raise counters to those of a Redis, a database, a dump or an exported table."`
	Export   exportCommand   `cmd:"" help:"Write every counter to standard output, as a CSV that import reads."`
	Ledger   ledgerCommand   `cmd:"" help:"Write ledgers to standard output, or check them against a database."`
	Version  versionCommand  `cmd:"" help:"Print the version, and the newest data format that it reads."`
}

func main() {
	// This comes before the flags are parsed, which takes a while.
	if len(os.Args) > 1 {
		switch os.Args[1] {
		case "serve":
			server.CatchHangups()
		case "dev":
			signal.Ignore(syscall.SIGHUP) // its nodes have no files to reload
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	parser := kong.Must(new(commands), kong.Name("incrd"), kong.DefaultEnvars("INCRD"), kong.BindFor(ctx),
		kong.Description("incrd hands out unique IDs over the Redis protocol."), kong.HelpOptions{Compact: true})
	command, err := parser.Parse(usualSpelling(os.Args[1:]))
	if err != nil {
		err = explainUsage(err)
	} else if err = server.LimitMemory(); err == nil {
		err = command.Run()
	}
	if errors.Is(err, errDiffers) {
		stop()
		os.Exit(2) //nolint:gocritic // stop has run
	} else if err != nil {
		server.Exit(err)
	}
}

// usualSpelling turns what other programs have taught people to type into what the parser knows.
func usualSpelling(args []string) []string {
	switch {
	case len(args) > 0 && args[0] == "help":
		return append(usualSpelling(args[1:]), "--help")
	case len(args) > 0 && args[0] == "--version":
		return []string{"version"}
	default:
		return args
	}
}

func explainUsage(err error) error {
	parse, ok := errors.AsType[*kong.ParseError](err)
	if ok && len(parse.Context.Args) == 0 {
		return cmp.Or(parse.Context.PrintUsage(false), errors.New("give one of these commands; to try incrd out, run incrd dev"))
	}
	// kong quotes the value that it could not use.
	if strings.HasPrefix(err.Error(), "--password:") {
		return errors.New("--password needs a value; write one that starts with a dash as --password=SECRET")
	}
	help := "incrd"
	if ok && parse.Context.Selected() != nil {
		help += " " + parse.Context.Selected().Name
	}
	return fmt.Errorf("%w; see %s --help", err, help)
}

// parseDistance reads how far counters are to jump. kong's integers would take
// a leading zero for octal, and so jump too little.
func parseDistance(text string) (int64, error) {
	n, err := strconv.ParseUint(text, 10, 63)
	return int64(n), err
}

// newProgress returns a function that reports on long work, about once a second.
func newProgress(unit string) func(done, total int64) {
	last := time.Now()
	return func(done, total int64) {
		if time.Since(last) >= time.Second {
			last = time.Now()
			fmt.Fprintf(os.Stderr, "%d of %d %s\n", done, total, unit)
		}
	}
}
