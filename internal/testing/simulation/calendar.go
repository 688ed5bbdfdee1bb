package simulation

import (
	"time"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/testing/history"
)

// serialKey restarts each second, so that a schedule has many periods.
const serialKey, serialFormat = "serial", "{yy}{mm}{dd}{hh}{mi}{ss}-{n}"

func (w *world) takeSerial(n *node) {
	w.request(n, []op.Op{{Kind: op.KindNext, Key: []byte(serialKey)}}, func(_ history.Span, results []op.Result, err error) {
		if err != nil {
			return
		}
		serial := results[0].Issue().Text
		if results[0].Err() != nil || w.serials[serial] {
			w.fail("ID REPEATED OR WENT BACK: the serial %s", serial)
		}
		w.serials[serial] = true
	})
}

// leap has the majority's clocks run ahead for long enough to be followed. An operator
// may then reset the store's time, sooner or later.
func (w *world) leap(n *node) {
	lead := w.upTo(pick(w, 3*time.Second, 3*time.Second, time.Hour))
	w.note("leap", "all clocks are %v ahead", lead)
	w.lead = lead
	w.after(w.outage(), func() {
		w.lead = 0
		w.after(w.outage(), func() { w.resetClock(n) })
	})
}

func (w *world) resetClock(n *node) {
	if n.process == nil || w.weather.mended {
		return
	}
	w.request(n, []op.Op{{Kind: op.KindClockReset}}, func(_ history.Span, results []op.Result, err error) {
		if err == nil && results[0].StoreTime().LeadMs > 0 {
			w.note("reset", "by %d ms", results[0].StoreTime().LeadMs)
		}
	})
}
