package importer

import (
	"errors"
	"io"
	"strings"
	"testing"
)

// wantError checks for one line that has a cause, a remedy and these parts, and
// no secret.
func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatal("no error")
	}
	for _, part := range append(parts, "; ") {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("%q lacks %q", err, part)
		}
	}
	if strings.Contains(err.Error(), "\n") || strings.Contains(err.Error(), "s3cret") {
		t.Errorf("%q has a line break or a secret", err)
	}
}

func TestRefusesWhatItCouldMisread(t *testing.T) {
	const row = "| a       | x      |      5 |\n"
	for _, c := range []struct{ name, text, line, cause string }{
		{"rounded sample", sample(t, "rounded_by_spreadsheet.csv"), "line 3:", "lost digits"},
		{"15 digits kept", "key,value\na,5\nb,1541815603606030000\n", "line 3:", "--margin 10000"},
		{"empty", "\n", "", "empty"},
		{"workbook", "PK\x03\x04", "", "workbook"},
		{"no rows", "key,value\n", "", "no rows"},
		{"no header", "\n1,s3cret,trip\n", "line 2:", "no header"},
		{"unknown columns", "biz_type,current_id\na,5\n", "line 1:", "no header"},
		{"two value columns", "key,value,max_id\na,5,6\n", "line 1:", "mean the same"},
		{"delta alone", "biz_type,max_id,delta\na,5,2\n", "line 1:", "only one of"},
		{"counters joined to tokens", "biz_type,max_id,token\na,5,s3cret\n", "line 1:", "both"},
		{"sorted with its header", "a,5\nkey,value\nz,6\n", "line 1:", "above the header"},
		{"sorted tokens", "s3cret,a\ntoken,biz_type\nz,b\n", "line 1:", "above the header"},
		{"unquoted thousands", "key,value\na,1,041\n", "line 2:", "3 columns"},
		{"unquoted thousands under no name", "key,value,\na,1,041\n", "line 2:", "3 columns"},
		{"cut short", "key,value,step\na,5,1\nb,40", "line 3:", "cut short"},
		{"a quote around rows", "key,value,note\na,5,\"x\nb,6,y\"\n", "line 2:", "further rows"},
		{"lines count inside quotes", "key,value,note\na,5,\"x\ny\"\nb,NULL,\n", "line 4:", "not a whole number"},
		{"long line", "key,value\n" + strings.Repeat(",", maxLineBytes+1), "line 2:", "1 MiB"},
		{"totals", "key,value\na,1\nb,2\nTotal,3\n", "line 4:", "total"},
		{"no key", "key,value\n,5\n", "line 2:", "empty"},
		{"long key", "key,value\n" + strings.Repeat("k", maxKeyBytes+1) + ",5\n", "line 2:", "1 KiB"},
		{"Latin-1 key", "key,value\ncaf\xe9,5\n", "line 2:", "UTF-8"},
		{"key lost to an encoding", "key,value\n???,5\n", "line 2:", "lost characters"},
		{"zero-width space", "key,value\na\u200b,5\n", "line 2:", "invisible"},
		{"single quotes", "key,value\n'a',5\n", "line 2:", "quote"},
		{"escape in a key", "key\tvalue\na\\\\b\t5\n", "line 2:", "backslash"},
		{"rounded key", "key,value\n2.02612E+11,5\n", "line 2:", "spreadsheet"},
		{"deltas disagree", tinyidHeader + "a,5,2,1\na,6,3,1\n", "line 3:", "disagree"},
		{"remainder too large", tinyidHeader + "a,5,2,2\n", "line 2:", "remainder"},
		{"zero delta", tinyidHeader + "a,5,0,0\n", "line 2:", "delta"},
		{"a rule would be a prefix", tinyidHeader + "a*,5,2,1\n", "line 2:", "has a *"},
		{"a token would get an infix pattern", "token,biz_type\ns3cret,a*b\n", "line 2:", "has a *"},
		{"a token would get a prefix", "token,biz_type\ns3cret,*\n", "line 2:", "has a *"},
		{"damaged token", "token,biz_type\ns3cret\x00,a\n", "line 2:", "control code"},
		{"paste cut short", boxHeader + row, "line 4:", "closing border"},
		{"paste with a row missing", boxHeader + row + border + "2 rows in set\n", "line 6:", "counted 2"},
		{"wrapped paste", boxHeader + "| a | x |  4\n002 |\n" + border, "line 4:", "whole row"},
		{"bar without alignment", boxHeader + "| a | 7 | 8 | 5 |\n" + border, "line 4:", "line up"},
		{"rows after a paste", boxHeader + row + border + "b,x,6\n", "line 6:", "whole row"},
	} {
		t.Run(c.name, func(t *testing.T) {
			_, err := planOfFile(strings.NewReader(c.text), Options{})
			wantError(t, err, c.line, c.cause)
		})
	}
}

func TestNumbers(t *testing.T) {
	for cell, want := range map[string]int64{
		"1041": 1041, "+1041": 1041, "001041": 1041, "-5": -5,
		"1041.0": 1041, "1041.000": 1041, "1041,00": 1041, "1.041E+03": 1041, "1.04100e3": 1041,
		"1,041": 1041, "1\u00a0041": 1041, "1'041": 1041, "4.002.001": 4002001,
		"9.007199254740993E+15": 9007199254740993, "9223372036854775807": 1<<63 - 1,
	} {
		if got, err := parseNumber(cell); got != want || err != nil {
			t.Errorf("%q: got %d, %v; want %d", cell, got, err, want)
		}
	}
	for want, cells := range map[error][]string{
		errLostDigits: {"9.0072E+15", "9,0072E+15", "4E+06", "1.04e3", "9007199254740992.0"},
		errAmbiguous:  {"1.041", "2.000"},
		errTooLarge:   {"9223372036854775808", "18,446,744,073,709,551,615"},
		errNotNumber:  {"", "-", "NULL", "NaN", "#REF!", "10.5", "1,04", "1,041.000,5", "0x10", "1_000", "4.0M", "１２"},
	} {
		for _, cell := range cells {
			if got, err := parseNumber(cell); !errors.Is(err, want) {
				t.Errorf("%q: got %d, %v; want an error that it %v", cell, got, err, want)
			}
		}
	}
}

func TestRefusesBadOptionsWithoutShowingPasswords(t *testing.T) {
	for cause, opts := range map[string]Options{"negative --margin": {Sources: []string{"-"}, Margin: -1}, "only once": {Sources: []string{"-", "a", "-"}}} {
		opts.Stdout, opts.Stderr = io.Discard, io.Discard
		wantError(t, Run(t.Context(), nil, opts), cause, "nothing was imported") // before the target is used
	}
	for _, source := range []string{"testdata/absent.csv", "redis:/:s3cret@127.0.0.1", "host=127.0.0.1 password=s3cret"} {
		wantError(t, read(t.Context(), source, Options{}, newPlan(Options{}), nil), "cannot open")
	}
	for _, source := range []string{
		"mysql://root:s3cret@127.0.0.1/leaf",
		"redis://:s3cret%zz@127.0.0.1",
		"redis://:s3cret/x@127.0.0.1",
		"redis://s3cret#x@127.0.0.1",
		"redis://:s3cret@127.0.0.1/first",
		"redis://127.0.0.1?password=s3cret",
		"redis://",
	} {
		_, err := parseRedisURL(source)
		wantError(t, err, "not a URL")
	}
}
