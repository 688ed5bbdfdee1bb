package credentials

import "testing"

func TestOnlyThePasswordItselfIsThePassword(t *testing.T) {
	for _, secret := range []string{"secret", "", "secre", "secrets", "Secret", "secret\x00"} {
		if got := (Access{Passwords: NewPasswords("secret", "")}).IsPassword([]byte(secret)); got != (secret == "secret") {
			t.Errorf("IsPassword(%q) is %v", secret, got)
		}
		if (Access{}).IsPassword([]byte(secret)) {
			t.Errorf("%q is the password of a node that has none", secret)
		}
	}
}
