package serial

import (
	"strings"
	"testing"
	"time"
)

func TestRender(t *testing.T) {
	at := time.Date(2026, 1, 5, 23, 4, 9, 0, time.UTC).UnixMilli()
	for text, want := range map[string]string{
		"":                               "42",
		"INV-{yyyy}{mm}{dd}-{n:6}":       "INV-20260106-000042",
		"{n:1}/{yy}":                     "42/26",
		"{dd}.{mm}.{yy} {hh}{mi}{ss}{n}": "06.01.26 07040942",
	} {
		template, err := Parse(text)
		if got := template.Render(template.Period(at, 8*3600), 42); err != nil || got != want {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func TestTemplatesThatCouldRepeatAreRefused(t *testing.T) {
	for _, text := range []string{
		"INV", "{n}{n}", "{mm}{dd}{n}", "{yyyy}{dd}{n}", "{n", "n}", "{n:0}", "{n:21}", "{week}{n}", "{}{n}", strings.Repeat("x", 300) + "{n}",
	} {
		if _, err := Parse(text); err == nil || !strings.HasPrefix(err.Error(), "FORMAT") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestZonesThatDependOnTheHostAreRefused(t *testing.T) {
	for _, name := range []string{"", "Local", "localtime", "../etc/passwd"} {
		if _, err := LoadZone(name); err == nil {
			t.Errorf("%q was accepted", name)
		}
	}
}
