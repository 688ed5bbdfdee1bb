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
		{"0xE8AEA2E58D95", "订单=5 0xE8AEA2E58D95=5", "both forms"},
		{"0x414243", "ABC=5 0x414243=5", "both forms"},
		{"0xACED00057400056F72646572", "\xac\xed\x00\x05t\x00\x05order=5 0xACED00057400056F72646572=5", "both forms"},
		{`id\x00a`, "id\x00a=5", "decoded"},
		{`bin\x86`, "bin\x86=5 " + `bin\x86=5`, "both forms"},
		{`App\xdebug`, "App\xdebug=5 " + `App\xdebug=5`, "both forms"},
		{`caf\u00e9`, `café=5 caf\u00e9=5`, "both forms"},
		{`bin\x64`, `bin\x64=5`, "as written"},
		{`C:\data\2024\q1`, `C:\data\2024\q1=5`, "as written"},
		{`D:\exports\001`, `D:\exports\001=5`, "as written"},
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
	for _, key := range []string{"o'brien", "R&D", "10x10", "größe", "São Paulo", "Ångström", "VÝŠKA", "NESCAFÉ®", "Úžice", "Loading...",
		`corp\user`, `C:\build\x86\out`, "blob", "[null]able"} {
		readings = append(readings, reading{key, withKey(key), key + "=5", nil})
	}
	readings = append(readings, reading{"text among hex", withKey("0x414243") + "0x1a2b3c,6\n", "ABC=5 0x414243=5 0x1a2b3c=6", warns("both forms", "as written")})
	readings = append(readings, reading{"key_hex", "key_hex,value\n00FF,5\n", "\x00\xff=5", nil})
	testReadings(t, Options{}, readings)

	var refusals []refusal
	for cause, cells := range map[string][]string{
		"bytea":        {`\xff01`},
		"redis-cli":    {`\xe8\xae\Order`},
		"with escapes": {`\u8ba2`, `\350\256\242`, `\\xe8\\xae`, `U&'\8BA2'`, `E'a\tb'`, "_binary 'a'", "b'a'", "&#35746;"},
		"Latin-1":      {"cafÃ©", "è®¢å\u008d•"},
		"binary data":  {"BLOB", "[BLOB - 5 B]", "(BLOB) 5 bytes", "[binary data]", "System.Byte[]", "[NULL]", "<null>"},
	} {
		for _, cell := range cells {
			refusals = append(refusals, refusal{cell, withKey(cell), "line 2:", cause})
		}
	}
	for _, cell := range []string{"order:2026...", "order:…"} {
		refusals = append(refusals, refusal{cell, boxHeader + "| " + cell + " | x | 5 |\n" + border, "line 4:", "ellipsis"})
	}
	testRefusals(t, Options{}, refusals)
}
