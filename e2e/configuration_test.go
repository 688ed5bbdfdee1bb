package e2e

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

var (
	helpCommand = regexp.MustCompile(`(?m)^  ([a-z]+)  `)
	helpFlag    = regexp.MustCompile(`(?m)^      (--[a-z-]+)(?:="?([a-z0-9]+))?`)
	flagName    = regexp.MustCompile(`--[a-z][a-z-]*`)
)

// documentedDefaults maps the flags in a section's table to their defaults.
func documentedDefaults(section string) map[string]string {
	defaults := map[string]string{}
	for line := range strings.Lines(section) {
		if cells := strings.Split(line, "|"); len(cells) > 3 {
			for _, name := range flagName.FindAllString(cells[1], -1) {
				defaults[name] = strings.Trim(cells[2], " `")
			}
		}
	}
	return defaults
}

func TestConfigurationPageAgreesWithHelp(t *testing.T) {
	t.Parallel()
	sections := map[string]string{}
	for _, section := range strings.Split(string(contentOf(t, "../docs/reference/cli.md")), "\n## ")[1:] {
		title, body, _ := strings.Cut(section, "\n")
		sections[title] = body
	}
	shared := sections["Connection flags"]
	delete(sections, "Connection flags")

	for _, command := range helpCommand.FindAllStringSubmatch(testcluster.MustCLI(t, "--help"), -1) {
		title := "incrd " + command[1]
		section, ok := sections[title]
		if delete(sections, title); !ok {
			t.Errorf("%s has no section", title)
		} else if strings.Contains(section, "(#connection-flags)") {
			section += shared
		}
		help, documented := testcluster.MustCLI(t, command[1], "--help"), documentedDefaults(section)
		for _, flag := range helpFlag.FindAllStringSubmatch(help, -1) {
			name, shownDefault := flag[1], flag[2]
			if value, ok := documented[name]; !ok {
				t.Errorf("%s %s is not documented", title, name)
			} else if shownDefault != "" && value != shownDefault || strings.ContainsAny(value, "./") && !strings.Contains(help, "("+value+")") {
				t.Errorf("%s %s does not have the documented default %s", title, name, value)
			}
			delete(documented, name)
			variable := "($INCRD_" + strings.ToUpper(strings.ReplaceAll(name[2:], "-", "_")) + ")"
			if want := title+" "+name != "incrd init --data"; strings.Contains(help, variable) != want {
				t.Errorf("%s %s: want %s in the help to be %t", title, name, variable, want)
			}
		}
		if len(documented) > 0 {
			t.Errorf("%s lacks the documented flags %v", title, slices.Sorted(maps.Keys(documented)))
		}
	}
	if len(sections) > 0 {
		t.Errorf("incrd lacks the documented subcommands %v", slices.Sorted(maps.Keys(sections)))
	}
}
