package importer

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// exportPage is the largest SCAN that the leader answers at once.
const exportPage = 1000

// Export writes the counters that match a SCAN pattern, or all of them, as a CSV
// that Run reads. It holds one page of keys at a time.
func Export(ctx context.Context, source *redis.Client, match string, stdout, stderr io.Writer) error {
	s, err := openServer(ctx, source)
	if err != nil {
		return err
	}
	e := exporter{server: s, file: csv.NewWriter(stdout), out: newReport(stdout, stderr, false)}
	if err := e.run(ctx, cmp.Or(match, "*")); err != nil {
		return fmt.Errorf("%w; the export is incomplete, so run it again once that is put right", cmp.Or(context.Cause(ctx), err))
	}
	if e.dated > 0 {
		e.out.warn(fmt.Sprintf("%s may restart with the date; the value is that of the last period in use, and an import counts it for the current one",
			plural(e.dated, "counter")))
	}
	printLine(stderr, "exported %s", plural(e.written, "counter"))
	return nil
}

type exporter struct {
	server *server
	file   *csv.Writer
	out    *report

	written, dated int
}

func (e *exporter) run(ctx context.Context, match string) error {
	rows := [][]string{exportHeader()}
	for cursor := uint64(0); ; rows = rows[:0] {
		scan := redis.NewScanCmd(ctx, nil, "SCAN", cursor, "MATCH", match, "COUNT", exportPage)
		err := send(ctx, e.server.client, scan)
		if err != nil {
			return fmt.Errorf("listing the keys: %w", err)
		}
		var keys []string
		keys, cursor = scan.Val()
		if rows, err = e.appendRows(ctx, rows, keys); err != nil {
			return err
		}
		if err := e.file.WriteAll(rows); err != nil {
			return fmt.Errorf("cannot write the file: %w", err)
		}
		if cursor == 0 {
			return nil
		}
		e.out.progressf("%d counters so far", e.written)
	}
}

func (e *exporter) appendRows(ctx context.Context, rows [][]string, keys []string) ([][]string, error) {
	infos, ttls := make([]*redis.MapStringInterfaceCmd, len(keys)), make([]*redis.IntCmd, len(keys))
	var cmds []redis.Cmder
	for i, key := range keys {
		infos[i], ttls[i] = redis.NewMapStringInterfaceCmd(ctx, "SEQ.INFO", key), redis.NewIntCmd(ctx, "PTTL", key)
		cmds = append(cmds, infos[i], ttls[i])
	}
	if err := send(ctx, e.server.client, cmds...); err != nil {
		return nil, fmt.Errorf("reading the counters: %w", err)
	}
	for i, key := range keys {
		info, err := infos[i].Result()
		if errors.Is(err, redis.Nil) || ttls[i].Val() == -2 {
			continue // Gone since the scan.
		}
		reserved, ok := info["reserved"].(int64)
		if err := cmp.Or(err, ttls[i].Err()); err != nil {
			return nil, fmt.Errorf("reading %q: %w", key, err)
		} else if !ok {
			return nil, fmt.Errorf("SEQ.INFO of %q has no reserved value, so the server may be of another version", key)
		}
		ttl := ""
		if ms := ttls[i].Val(); ms >= 0 {
			ttl = strconv.FormatInt(ms/1000+1, 10) // Rounded up, so that no key expires early.
		}
		rows = append(rows, exportRow(key, reserved, ttl))
		e.written++
		if e.server.rules.covering(key).dated() {
			e.dated++
		}
	}
	return rows, nil
}
