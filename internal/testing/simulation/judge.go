package simulation

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/incrd/incrd/internal/testing/history"
)

// judgeTimeout is far more than a life of opsPerLife takes.
const judgeTimeout = time.Minute

// judge holds what the clients saw to the fault suite's judges, and compares the replicas.
func (w *world) judge() error {
	for _, s := range slices.Concat(w.ordered, w.bulk, []*history.Stream{w.snowflakes, w.once}) {
		if err := s.Judge(); err != nil {
			return fmt.Errorf("ID REPEATED OR WENT BACK: %w", err)
		}
		w.counts["ID"] += s.Count()
	}
	gapless := []*history.Stream{w.gapless}
	if w.weather.calm {
		gapless = slices.Concat(gapless, w.ordered, w.bulk)
	}
	for _, s := range gapless {
		s.Promise = history.Gapless
		if err := s.Judge(); err != nil {
			return fmt.Errorf("NOT GAPLESS: %w", err)
		}
	}
	if err := history.JudgeEchoes(w.echoes); err != nil {
		return fmt.Errorf("ECHO DIFFERS: %w", err)
	}
	if err := w.judgeLabels(); err != nil {
		return fmt.Errorf("STALE RULE: %w", err)
	}
	if err := w.judgeLedger(); err != nil {
		return fmt.Errorf("LEDGER DIFFERS: %w", err)
	}
	if err := history.JudgeWindows(w.windows); err != nil {
		return fmt.Errorf("WORKER LEASED TWICE: %w", err)
	}
	for _, life := range w.lives {
		exact, err := life.Judge(w.reigns, judgeTimeout)
		if err != nil {
			return fmt.Errorf("NOT LINEARIZABLE: %w", err)
		}
		w.counts["exact operation"] += exact
	}
	want := w.nodes[0].encodeStore()
	for _, n := range w.nodes[1:] {
		if !bytes.Equal(n.encodeStore(), want) {
			return fmt.Errorf("REPLICAS DIFFER: %s and %s end with different stores", w.nodes[0].name, n.name)
		}
	}
	return w.failure
}
