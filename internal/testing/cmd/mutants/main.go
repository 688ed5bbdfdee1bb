// Command mutants removes one safeguard at a time, and requires a test to fail
// for each. docs/internals/testing.md describes it.
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/incrd/incrd/internal/testing/mutants"
)

type flags struct {
	Names []string `arg:"" optional:"" help:"Mutants to try; all by default."`
	Count int      `default:"1" help:"How often each must be caught."`
}

func main() {
	var f flags
	parsed := kong.Parse(&f, kong.Name("mutants"), kong.Description("Requires a test to fail for each safeguard that is removed."))
	parsed.FatalIfErrorf(f.run(context.Background()))
}

func (f *flags) chosen() ([]mutants.Mutant, error) {
	all := mutants.All()
	var known []string
	for _, m := range all {
		known = append(known, m.Name)
	}
	for _, name := range f.Names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("no mutant is named %q; there are %s", name, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(all, func(m mutants.Mutant) bool { return len(f.Names) > 0 && !slices.Contains(f.Names, m.Name) }), nil
}

func (f *flags) run(ctx context.Context) error {
	chosen, err := f.chosen()
	if err != nil {
		return err
	}
	list := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}")
	list.Stderr = os.Stderr
	out, err := list.Output()
	if err != nil {
		return fmt.Errorf("finding the module: %w; run this inside a clone", err)
	}
	root, caught := strings.TrimSpace(string(out)), 0
	controls := map[string]error{} // by test, since mutants share them
	for _, m := range chosen {
		fmt.Printf("%-32s ", m.Name)
		err, done := controls[m.Test()]
		if !done {
			err = m.Control(ctx, root)
			controls[m.Test()] = err
		}
		for i := 0; err == nil && i < max(f.Count, 1); i++ {
			err = m.Catch(ctx, root)
		}
		if err != nil {
			fmt.Println("NOT CAUGHT:", err)
			continue
		}
		caught++
		fmt.Println("caught by", m.Test())
	}
	if caught < len(chosen) {
		return fmt.Errorf("only %d of %d mutants were caught", caught, len(chosen))
	}
	fmt.Printf("PASS: %d of %d mutants caught, and every control passed\n", caught, len(chosen))
	return nil
}
