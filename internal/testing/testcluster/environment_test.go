package testcluster

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestNoProgramGetsTheShellsAWSSettingsOrAMetadataAddress(t *testing.T) {
	const inside = "UNDER_AN_AWS_USER"
	if os.Getenv(inside) == "" {
		again := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		again.Env = Env("PATH="+os.Getenv("PATH"), inside+"=1", "AWS_PROFILE=production", "AWS_ENDPOINT_URL_S3=http://127.0.0.1:2")
		if out, err := again.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, out)
		}
		return
	}
	want := slices.Sorted(slices.Values(append(awsDefaults, noMetadata)))
	for _, env := range [][]string{nil, {}, os.Environ(), command(t.Context(), "env").Env} {
		cmd, log := exec.Command("env"), new(Log)
		cmd.Env = env
		Spawn(t, cmd, log).Wait()
		got := slices.DeleteFunc(strings.Split(log.String(), "\n"), func(v string) bool { return !strings.HasPrefix(v, "AWS_") })
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
