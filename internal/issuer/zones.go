package issuer

import (
	"log/slog"
	"sync"
	"time"

	"github.com/incrd/incrd/fsm/rule/serial"
)

// zones loads each time zone once. It is safe for concurrent use.
type zones struct {
	log    *slog.Logger
	mu     sync.Mutex                // guards loaded
	loaded map[string]*time.Location // nil for an unknown one
}

func newZones(log *slog.Logger) *zones { return &zones{log: log, loaded: map[string]*time.Location{}} }

func (z *zones) offset(name string, unixMs int64) (int64, bool) {
	z.mu.Lock()
	defer z.mu.Unlock()
	zone, ok := z.loaded[name]
	if !ok {
		var err error
		zone, err = serial.LoadZone(name)
		if err != nil {
			z.log.Error("this node does not know a rule's zone, and uses UTC; upgrade it, or give it the other nodes' time zone files", "zone", name)
		}
		z.loaded[name] = zone
	}
	if zone == nil {
		return 0, false
	}
	return serial.Offset(zone, unixMs), true
}
