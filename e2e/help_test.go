package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

func TestANewcomerFindsTheHelp(t *testing.T) {
	t.Parallel()
	for guess, usual := range map[string]string{
		"help": "--help", "help help": "--help", "help --help": "--help", "help restore": "restore --help", "--version": "version",
	} {
		if got, want := testcluster.MustCLI(t, strings.Fields(guess)...), testcluster.MustCLI(t, strings.Fields(usual)...); got != want {
			t.Errorf("incrd %s printed:\n%s\nwant:\n%s", guess, got, want)
		}
	}
	// A service whose command line lacks the subcommand must still fail.
	if out, ok := testcluster.CLI(t); ok || !strings.HasPrefix(out, testcluster.MustCLI(t, "--help")) {
		t.Errorf("incrd alone: want the help and a failure, got success=%t and:\n%s", ok, out)
	}
	failsInOneLine(t, []string{"stauts"}, `did you mean "status"`, "incrd --help")
	failsInOneLine(t, []string{"help", "stauts"}, `did you mean "status"`, "incrd --help")
}

func TestAMissingPasswordIsNotCalledWrong(t *testing.T) {
	t.Parallel()
	node := testcluster.Alone(t, testcluster.Options{Password: "the password"})
	for _, args := range [][]string{
		{"init"}, {"status"}, {"transfer"}, {"remove", "n"}, {"config"}, {"apply", fileWith(t, "rules: {}\n")}, {"export"}, {"ledger", "k"},
		{"backup", filepath.Join(t.TempDir(), "backup")}, {"import", fileWith(t, "key,value\nk,1\n")},
	} {
		failsInOneLine(t, append(args, "--addr", node.Addr), "needs a password, and none was given", "--password-file FILE", "INCRD_PASSWORD")
	}
	failsInOneLine(t, []string{"compare", node.Addr, node.Addr}, "needs a password, and none was given")
	failsInOneLine(t, []string{"init", "--addr", node.Addr, "--password", "another"}, "refused the password")
}
