package ff1

import (
	"encoding/hex"
	"errors"
	"strconv"
	"testing"
)

// These are the nine samples that NIST publishes for FF1.
func TestNISTSamples(t *testing.T) {
	key, _ := hex.DecodeString("2B7E151628AED2A6ABF7158809CF4F3CEF4359D8D580AA4F7F036D6F04FC6A94")
	const digits, letters = "0123456789", "0123456789abcdefghi"
	const short, long = "9876543210", "7777pqrs777"
	for _, s := range []struct {
		keyBytes             int
		radix                uint8
		tweak, plain, secret string
	}{
		{16, 10, "", digits, "2433477484"},
		{16, 10, short, digits, "6124200773"},
		{16, 36, long, letters, "a9tv40mll9kdu509eum"},
		{24, 10, "", digits, "2830668132"},
		{24, 10, short, digits, "2496655549"},
		{24, 36, long, letters, "xbj3kv35jrawxv32ysr"},
		{32, 10, "", digits, "6657667009"},
		{32, 10, short, digits, "1001623463"},
		{32, 36, long, letters, "xs8a0azh2avyalyzuwd"},
	} {
		c, err := New(key[:s.keyBytes], s.radix, len(s.plain))
		if err != nil {
			t.Fatal(err)
		}
		numeral := func(text string) Numeral {
			left, _ := strconv.ParseUint(text[:len(text)/2], int(s.radix), 64)
			right, _ := strconv.ParseUint(text[len(text)/2:], int(s.radix), 64)
			return Numeral{left, right}
		}
		plain, secret := numeral(s.plain), numeral(s.secret)
		if got, back := c.Encrypt([]byte(s.tweak), plain), c.Decrypt([]byte(s.tweak), secret); got != secret || back != plain {
			t.Errorf("%+v: encrypts to %v, and decrypts to %v", s, got, back)
		}
	}
}

func TestDomainsOutOfRangeAreRefused(t *testing.T) {
	key := make([]byte, 16)
	if _, err := New(key, 10, 5); !errors.Is(err, ErrTooFew) {
		t.Errorf("five digits: %v", err)
	}
	if _, err := New(key, 62, 21); !errors.Is(err, ErrTooLong) {
		t.Errorf("21 symbols: %v", err)
	}
}
