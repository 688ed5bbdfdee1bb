// Package ledger exports ledgers from a running cluster, a page at a time, and compares them with a database.
package ledger

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/incrd/incrd/fsm/op"
)

// An entry is one of SEQ.LEDGER. A text that is null there is nil.
type entry struct {
	// Key is set only in the export of a pattern.
	Key *string `json:"key,omitempty"`

	Position   int64   `json:"position"`
	State      string  `json:"state"`
	ID         *string `json:"id"`
	First      int64   `json:"first"`
	Last       int64   `json:"last"`
	Time       string  `json:"time"`
	Request    *string `json:"request"`
	By         *string `json:"by"`
	Reason     *string `json:"reason"`
	Period     *string `json:"period,omitempty"`
	VoidedTime *string `json:"voided_time,omitempty"`
	VoidedBy   *string `json:"voided_by,omitempty"`
}

// each visits the entries in order. The client must speak RESP3.
func each(ctx context.Context, client *redis.Client, key string, visit func(*entry) error) error {
	for last := int64(0); ; {
		page := redis.NewMapStringInterfaceSliceCmd(ctx, "SEQ.LEDGER", key, "FROM", last+1, "COUNT", op.MaxLedgerPage)
		if err := client.Process(ctx, page); err != nil {
			return err
		}
		for _, fields := range page.Val() {
			number := func(name string) int64 {
				n, _ := fields[name].(int64)
				return n
			}
			text := func(name string) *string {
				if value, ok := fields[name].(string); ok {
					return &value
				}
				return nil
			}
			e := entry{
				nil, number("position"), orEmpty(text("state")), text("id"), number("first"), number("last"), orEmpty(text("time")),
				text("request"), text("by"), text("reason"), text("period"), text("voided_time"), text("voided_by"),
			}
			if last != 0 && e.Position != last+1 {
				return fmt.Errorf("the entries of %s after position %d have been removed for their age while they were read; run this again", op.Quote(key), last)
			}
			last = e.Position
			if err := visit(&e); err != nil {
				return err
			}
		}
		if len(page.Val()) < op.MaxLedgerPage {
			return nil
		}
	}
}

func orEmpty(text *string) string {
	if text == nil {
		return ""
	}
	return *text
}
