package importer

import (
	"cmp"
	"context"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/fsm/site"
)

// exportPage is the largest SCAN that the leader answers at once.
const exportPage = 1000

// Export writes the counters that match a SCAN pattern, or all counters, as a CSV that Run reads. Only one page of keys
// is in memory at a time.
func Export(ctx context.Context, source *redis.Client, match string, stdout, stderr io.Writer) error {
	s, err := openServer(ctx, source)
	if err != nil {
		return err
	}
	e := exporter{server: s, file: csv.NewWriter(stdout), out: newReport(stdout, stderr, false)}
	if err := e.run(ctx, cmp.Or(match, "*")); err != nil {
		return fmt.Errorf("%w; the export is incomplete, so run it again once that is put right", cmp.Or(context.Cause(ctx), err))
	}
	e.warn()
	printLine(stderr, "exported %s", plural(e.written, "counter"))
	return nil
}

type exporter struct {
	server *server
	file   *csv.Writer
	out    *report

	written, withoutSecret, held int
}

func (e *exporter) run(ctx context.Context, match string) error {
	rows := [][]string{exportHeader()}
	for cursor := uint64(0); ; rows = rows[:0] {
		scan := redis.NewScanCmd(ctx, nil, "SCAN", cursor, "MATCH", match, "COUNT", exportPage)
		err := e.server.send(ctx, scan)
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

// keyReplies are the server's replies about one key.
type keyReplies struct {
	key  string
	rule *keyRule
	info *redis.MapStringInterfaceCmd
	ttl  *redis.IntCmd
	// current is asked only of a dated key, whose stored value may be that of a period which is over.
	current *redis.IntCmd
}

func (e *exporter) appendRows(ctx context.Context, rows [][]string, keys []string) ([][]string, error) {
	replies, anyDated := make([]keyReplies, len(keys)), false
	var cmds []redis.Cmder
	for i, key := range keys {
		r := keyReplies{
			key: key, rule: e.server.rules.covering(key),
			info: redis.NewMapStringInterfaceCmd(ctx, "SEQ.INFO", key), ttl: redis.NewIntCmd(ctx, "PTTL", key),
		}
		cmds = append(cmds, r.info, r.ttl)
		if r.rule.dated() {
			r.current, anyDated = redis.NewIntCmd(ctx, "SEQ.CURRENT", key), true
			cmds = append(cmds, r.current)
		}
		replies[i] = r
	}
	err := e.server.send(ctx, cmds...)
	// The time is read last. A value that is taken for a later period than its own can only skip numbers.
	var now time.Time
	if err == nil && anyDated {
		now, err = e.server.now(ctx)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the counters: %w", err)
	}
	for _, r := range replies {
		if errors.Is(r.info.Err(), redis.Nil) || r.ttl.Val() == -2 {
			continue // Gone since the scan.
		}
		row, err := e.row(r, now)
		if err != nil {
			return nil, fmt.Errorf("reading %q: %w", r.key, err)
		}
		rows = append(rows, row)
		e.written++
	}
	return rows, nil
}

func (e *exporter) row(r keyReplies, now time.Time) (row []string, err error) {
	value, ok := r.info.Val()["reserved"].(int64)
	if err := cmp.Or(r.info.Err(), r.ttl.Err()); err != nil {
		return nil, err
	} else if !ok {
		return nil, errors.New("SEQ.INFO has no reserved value, so the server may be of another version")
	}
	note := exportNote{numbering: r.rule.numbering}
	if !r.rule.tally {
		note.stride = r.rule.stride()
		if e.server.rules.home != site.None {
			note.siteRule = &r.rule.ids
		}
	}
	if r.current != nil {
		value = r.current.Val()
		if note.period, err = r.rule.periodAt(now); err != nil {
			return nil, err
		}
	}
	if r.info.Val()["held"] == "yes" {
		note.heldIn = e.server.clusterID
		e.held++
	}
	if note.numbering.template.Coded() && note.numbering.secretID == "" {
		e.withoutSecret++
	}
	ttl := ""
	if ms := r.ttl.Val(); ms >= 0 {
		ttl = strconv.FormatInt(ms/1000+1, 10) // Rounded up, so that no key expires early.
	}
	return exportRow(r.key, value, ttl, &note), nil
}

// warn names what an import will not know, or will refuse.
func (e *exporter) warn() {
	if e.withoutSecret > 0 {
		e.out.warn(fmt.Sprintf("an import will refuse %s with a {code}, since this server does not tell its secrets apart; upgrade it, and export again",
			plural(e.withoutSecret, "counter")))
	}
	if e.held > 0 {
		e.out.warn(fmt.Sprintf("the values of %s held since a restore may be behind the last IDs; "+
			"an import into this cluster releases such keys as they are, and any other refuses them", plural(e.held, "counter")))
	}
	switch floor, home := e.server.floor, e.server.rules.home; {
	case floor == 0:
	case floor < home.Share().Origin:
		e.out.warn(fmt.Sprintf("after a restore, keys that the export lacks may have had IDs up to %d into the share of site %s, "+
			"which no SEQ.FLOOR of another cluster covers; move this site by a backup", floor, home))
	default:
		e.out.warn(fmt.Sprintf("keys that the export lacks may have had IDs up to the floor; another cluster needs SEQ.FLOOR %d too", floor))
	}
}
