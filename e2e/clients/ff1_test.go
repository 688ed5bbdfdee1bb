//go:build clients

package clients

import (
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"

	"github.com/incrd/incrd/internal/testing/testcluster"
)

// It follows the description in docs/reference/formats.md.
const nobleFF1 = `
import { FF1 } from '@noble/ciphers/ff1.js';
import { readFileSync } from 'node:fs';
for (const c of JSON.parse(readFileSync(0))) {
  const radix = BigInt(c.Symbols.length), plain = [];
  for (let n = BigInt(c.Number); plain.length < c.Width; n /= radix) plain.unshift(Number(n % radix));
  const code = FF1(c.Symbols.length, Buffer.from(c.Secret, 'hex'), Buffer.from(c.Tweak)).encrypt(plain);
  console.log(code.map((symbol) => c.Symbols[symbol]).join(''));
}`

func TestCodesAgreeWithNobleCiphers(t *testing.T) {
	const digits, letters = "0123456789", "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	type example struct {
		Symbols, Secret, Tweak, Number string
		Width                          int
	}
	var examples []example
	var codes []string
	client, random := testcluster.Alone(t, testcluster.Options{}).Client(), rand.NewChaCha8([32]byte{})
	for alphabet, symbols := range map[string]string{
		"digits": digits, "base32": digits + "ABCDEFGHJKMNPQRSTVWXYZ", "base62": digits + letters + strings.ToLower(letters),
		"consonants": "256789CDFHJKLMNPRTWX", "chars:zyxwvutsrqp": "zyxwvutsrqp",
	} {
		for width := 6; width <= 20; width++ {
			for i, date := range []string{"", "{yyyy}{mm}", ""} {
				secret := make([]byte, 16+8*i)
				_, _ = random.Read(secret)
				key, number := alphabet+strings.Repeat("k", 3*width+i), random.Uint64()%999_999+1
				if width == 20 {
					number = random.Uint64()>>2 + 1
				}
				pipe := client.Pipeline()
				pipe.Do(t.Context(), "SEQ.RULE", "SET", key, "FORMAT", fmt.Sprintf("%s/{code:%d}", date, width), "ALPHABET", alphabet, "SECRET", hex.EncodeToString(secret))
				pipe.Do(t.Context(), "SEQ.RAISE", key, number-1)
				next := pipe.Do(t.Context(), "SEQ.NEXT", key)
				if _, err := pipe.Exec(t.Context()); err != nil {
					t.Fatal(err)
				}
				id, _ := next.Text()
				period, code, _ := strings.Cut(id, "/")
				examples = append(examples, example{symbols, hex.EncodeToString(secret), key + period, fmt.Sprint(number), width})
				codes = append(codes, code)
			}
		}
	}
	input, _ := json.Marshal(examples)
	node := exec.CommandContext(t.Context(), "node", "--input-type=module", "--eval", nobleFF1)
	node.Dir, node.Stdin = installed("node-ciphers"), strings.NewReader(string(input))
	output, err := node.CombinedOutput()
	theirs := strings.Fields(string(output))
	if err != nil || len(theirs) != len(codes) {
		t.Fatalf("%v: %s", err, output)
	}
	for i, code := range codes {
		if code != theirs[i] {
			t.Errorf("%+v: incrd gives %s, and @noble/ciphers %s", examples[i], code, theirs[i])
		}
	}
}
