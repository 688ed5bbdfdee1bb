package importer

import "testing"

func withKey(cell string) string { return "key,value\n" + cell + ",5\n" }

func TestSpellingsOfKeys(t *testing.T) {
	var readings []reading
	for _, c := range []struct{ cell, want, warning string }{
		{`"\xac\xed\x00\x05t\x00\x01\n\\"`, "\xac\xed\x00\x05t\x00\x01\n\\=5", "decoded"},
		{`caf\xc3\xa9`, "café=5", "decoded"},
		{`\xe8aea2e58d95`, "订单=5", "decoded"},
		{`\x6964`, "id=5", "decoded"},
		{"0xE8AEA2E58D95", "订单=5", "decoded"},
		{"_binary 0x00FF", "\x00\xff=5", "decoded"},
		{"X'00ff'", "\x00\xff=5", "decoded"},
		{"0x1F", "0x1F=5", "as written"},
		{"0xde0B295669a9FD93d5F28D9Ec85E40f4cb697BAe", "0xde0B295669a9FD93d5F28D9Ec85E40f4cb697BAe=5", "as written"},
		{"b3JkZXI=", "b3JkZXI==5", "base64"},
		{`App\\Order`, `App\Order=5 App\\Order=5`, "both forms"},
		{`corp\tom`, `corp\tom=5`, "as written"},
		{"caf?", "caf?=5", "character set"},
	} {
		readings = append(readings, reading{c.cell, withKey(c.cell), c.want, warns(c.warning)})
	}
	for _, key := range []string{"o'brien", "R&D", "10x10", "größe", "São Paulo", "Ångström", `corp\user`, "blob", "[null]able"} {
		readings = append(readings, reading{key, withKey(key), key + "=5", nil})
	}
	readings = append(readings, reading{"key_hex", "key_hex,value\n00FF,5\n", "\x00\xff=5", nil})
	testReadings(t, Options{}, readings)

	var refusals []refusal
	for cause, cells := range map[string][]string{
		"hex in which mysql": {"0xACED00057400056F72646572"},
		"bytea":              {`\xff01`},
		"redis-cli":          {`App\xdebug`, `\xe8\xae\Order`},
		"with escapes":       {`\u8ba2`, `\350\256\242`, `\\xe8\\xae`, `U&'\8BA2'`, `E'a\tb'`, "_binary 'a'", "b'a'", "&#35746;"},
		"Latin-1":            {"cafÃ©", "è®¢å\u008d•"},
		"binary data":        {"BLOB", "[BLOB - 5 B]", "(BLOB) 5 bytes", "[binary data]", "System.Byte[]", "[NULL]", "<null>"},
		"ellipsis":           {"order:2026...", "order:…"},
	} {
		for _, cell := range cells {
			refusals = append(refusals, refusal{cell, withKey(cell), "line 2:", cause})
		}
	}
	refusals = append(refusals, refusal{"text among hex", withKey("0x6F72646572") + "0x6964,6\n", "line 3:", "names or bytes"})
	testRefusals(t, Options{}, refusals)
}
