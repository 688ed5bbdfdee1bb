package resp

import (
	"fmt"
	"testing"

	"github.com/incrd/incrd/fsm/dataformat"
)

func TestSnowflakeBounds(t *testing.T) {
	_, dial := serveNode(t, dataformat.V2)
	c := dial()
	for arguments, want := range map[string]string{
		"1656432460105 1656432460106":           `*["1541815603604488192" "1541815603608682495"]`,
		"0 1735689600001 js53":                  `*["0" "4095"]`,
		"-1 9223372036854775807":                `*["0" "9223372036854775807"]`,
		"1409529600019 1409529600020 sonyflake": `*["16777216" "33554431"]`,
		"1409529600019 1409529600021 sonyflake": `*["16777216" "50331647"]`,
		"0 1735689600000 js53":                  "-REFUSED the generator has IDs only from 1735689600000 (2025-01-01T00:00:00Z) until …",
		"1767225600000000 1767225700000000":     "-REFUSED the generator has IDs only from …give Unix milliseconds…",
		"1767225600 1767225700000":              "-REFUSED 1767225600 looks like seconds…write 1767225600000 for 2026-01-01T00:00:00Z",
		"0 1767225600":                          "-REFUSED 1767225600 looks like seconds…",
		"1767225600000 1767225600000":           "-REFUSED until-ms is not included…",
		"1767225600000.5 1767225700000":         "-REFUSED a time must be a whole number…",
		"0 1767225600000 nobody":                "-REFUSED no generator is named nobody…",
		"0 1767225600000 js53 more":             "-ERR wrong number of arguments…",
		"0":                                     "-ERR wrong number of arguments…",
	} {
		c.Expect("SNOWFLAKE.BOUNDS "+arguments, want)
	}
}

func TestAnIDLiesWithinTheBoundsOfItsOwnTime(t *testing.T) {
	_, dial := serveNode(t, dataformat.Newest())
	c := dial()
	c.Expect(createOrders+" UNIT 10", "+OK")
	id := idsIn(t, c.Do("SNOWFLAKE", "orders", "SHARD", "255"))[0]
	ms := idsIn(t, c.Do("SNOWFLAKE.DECODE", fmt.Sprint(id), "orders").Field("timestamp_ms"))[0]
	for offset, want := range map[int64]bool{-1: false, 0: true, 9: true, 10: false} {
		bounds := idsIn(t, c.Do("SNOWFLAKE.BOUNDS", fmt.Sprint(ms+offset), fmt.Sprint(ms+offset+1), "orders"))
		if within := bounds[0] <= id && id <= bounds[1]; within != want {
			t.Errorf("the bounds at %+d ms from the time of %d are %v", offset, id, bounds)
		}
	}
}
