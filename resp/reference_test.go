package resp

import (
	"maps"
	"os"
	"regexp"
	"strings"
	"testing"
)

// everyCommand has the commands and subcommands of both ports, but for HELP.
func everyCommand() (all []*command) {
	commands := dataCommands()
	maps.Copy(commands, newTable(sentinelCommands()))
	for _, cmd := range commands {
		if cmd.sub == nil || cmd.run != nil {
			all = append(all, cmd)
		}
		for word, sub := range cmd.sub {
			if word != "HELP" {
				all = append(all, sub)
			}
		}
	}
	return all
}

func TestReferenceHasEveryCommandAndOption(t *testing.T) {
	var page []byte
	for _, path := range []string{"../docs/reference/commands.md", "../docs/reference/rules.md"} {
		content, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		page = append(page, content...)
	}
	keyword := regexp.MustCompile(`[A-Z][A-Z0-9-]*`)
	for _, cmd := range everyCommand() {
		name := strings.Replace(cmd.name, "|", " ", 1)
		if !regexp.MustCompile("`" + regexp.QuoteMeta(name) + "[ `]").Match(page) {
			t.Errorf("%s is missing", name)
		}
		for _, option := range keyword.FindAllString(cmd.syntax, -1) {
			if !regexp.MustCompile("[`[| ]" + option + "[]`\\\\| ]").Match(page) {
				t.Errorf("the option %s of %s is missing", option, name)
			}
		}
	}
}

// hint writes arguments back in the notation of a command's syntax.
func hint(arguments []argument, separator string) string {
	var parts []string
	for _, arg := range arguments {
		text := arg.value
		if arg.choices != nil && arg.keyword != "" {
			text = hint(arg.choices, "/")
		} else if arg.choices != nil {
			text = hint(arg.choices, "|")
		}
		text = strings.TrimSpace(arg.keyword + " " + text)
		flags := strings.Join(arg.flags, " ")
		if strings.Contains(flags, "multiple") {
			text += "..."
		}
		if strings.Contains(flags, "optional") {
			text = "[" + text + "]"
		}
		parts = append(parts, text)
	}
	return strings.Join(parts, separator)
}

func TestCommandDocsLoseNothingOfTheSyntax(t *testing.T) {
	for _, cmd := range everyCommand() {
		if got := hint(parseSyntax(cmd.syntax), " "); got != cmd.syntax || cmd.summary == "" {
			t.Errorf("%s has the summary %q and the hint\n%s\nfor\n%s", cmd.name, cmd.summary, got, cmd.syntax)
		}
	}
}
