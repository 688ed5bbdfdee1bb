package importer

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/redis/go-redis/v9"
)

// maxHolderWarnings is how many keys are named. The rest are counted.
const maxHolderWarnings = 20

// holders is what an import has seen of lent ranges. A raise cannot call back those of
// clients, and reaches a node's only if the node can be reached.
type holders struct {
	lentToClients int
	anyLocal      bool
}

// findHolders warns of keys that clients may go on issuing from, below their new values.
func (w *writer) findHolders(ctx context.Context, existing []counter) error {
	infos := make([]*redis.MapStringInterfaceCmd, len(existing))
	cmds := make([]redis.Cmder, len(existing))
	for i, c := range existing {
		infos[i] = redis.NewMapStringInterfaceCmd(ctx, "SEQ.INFO", c.key)
		cmds[i] = infos[i]
	}
	if err := w.send(ctx, cmds...); err != nil {
		return fmt.Errorf("looking for lent ranges: %w", err)
	}
	for i, info := range infos {
		fields := info.Val()
		w.holders.anyLocal = w.holders.anyLocal || fields["mode"] == "local"
		if fields["lent"] != "yes" || fields["lent_to_clients"] == "no" {
			continue
		}
		w.holders.lentToClients++
		if w.holders.lentToClients <= maxHolderWarnings {
			w.out.warn(fmt.Sprintf("%q has lent ranges, whose holders may still issue IDs at or below %d; "+
				"restart the Go clients, Tinyid clients and other users of SEQ.RANGE", existing[i].key, existing[i].value))
		}
	}
	return nil
}

// reportHolders counts the keys that findHolders did not name, and warns of nodes that have missed the raises.
func (w *writer) reportHolders(ctx context.Context) error {
	if more := w.holders.lentToClients - maxHolderWarnings; more > 0 {
		w.out.warn(fmt.Sprintf("the same goes for %s more", plural(more, "key")))
	}
	if !w.holders.anyLocal || w.dryRun {
		return nil
	}
	reply := redis.NewStringCmd(ctx, "RAFT.STATUS")
	var status struct{ Unconfirmed []string }
	err := w.send(ctx, reply)
	if err == nil {
		err = json.Unmarshal([]byte(reply.Val()), &status)
	}
	if err != nil {
		return fmt.Errorf("asking which nodes have heard of the raises: %w", err)
	}
	if len(status.Unconfirmed) > 0 {
		w.out.warn(fmt.Sprintf("%s could not be reached, and may still serve local keys from lower ranges; stop or reconnect each",
			strings.Join(status.Unconfirmed, ", ")))
	}
	return nil
}
