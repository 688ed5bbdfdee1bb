package ledger

import "testing"

func TestACellStaysTextInASpreadsheet(t *testing.T) {
	for text, want := range map[string]string{
		"INV-0042": "INV-0042", "1042": "1042", "-7": "-7", "3f2a-11": "3f2a-11", "zurück, 订单": "zurück, 订单",
		"=1+1": "'=1+1", " @SUM(A1)": "' @SUM(A1)", "-2+3": "'-2+3", "+49 30 1": "'+49 30 1", "'quoted": "''quoted",
		"000042": "'000042", "2026/1": "'2026/1", "1e5": "'1e5", "9007199254740993": "'9007199254740993",
		"x;=1+1": "x;'=1+1", "a; b": "a; b", "DEC-26": "'DEC-26", "3 pm": "'3 pm", ".5": "'.5", "(5)": "'(5)", "TRUE": "'TRUE", "mayday": "mayday",
		"\t=1": `"\x09=1"`, "a\n=1": `"a\x0a=1"`, "\xff": `"\xff"`,
	} {
		if got := cell(&text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}
