package web

import (
	"strconv"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/fsm/rule/serial"
	"github.com/incrd/incrd/internal/issuer"
)

func (c *call) count() (int64, error) { return c.integer("count", 1, 1, issuer.MaxCount) }

// freshCount is count for the routes that cannot repeat a reply.
func (c *call) freshCount() (int64, error) {
	if len(c.r.Header[idempotencyHeader]) > 0 {
		return 0, errNotIdempotent
	}
	return c.count()
}

func serveNext(c *call) error {
	o := op.Op{Kind: op.KindNext, Key: c.key}
	if request, err := c.requestID(); err != nil {
		return err
	} else if request != nil {
		o = op.NextOnce(c.key, request)
	}
	res, err := c.run(o)
	if err != nil {
		return err
	}
	issue := res.Issue()
	if issue.Spec != "" && issue.Spec != c.spec {
		c.spec = issue.Spec
		c.template, _ = serial.Compile(serial.DecodeSpec(c.spec))
	}
	c.writeIDs(1, func(out []byte, _ int64) []byte {
		if issue.Spec == "" {
			return append(out, issue.Text...)
		}
		return c.template.Append(out, c.key, 0, issue.Last)
	})
	return nil
}

func serveSnowflakes(c *call) error {
	count, err := c.freshCount()
	if err != nil {
		return err
	}
	res, err := c.run(op.Snowflake(c.key, count))
	if err != nil {
		return err
	}
	flakes := res.Flakes()
	settings, first := op.DecodeSettings(flakes.Settings), flakes.Last-count+1
	c.writeIDs(count, func(out []byte, i int64) []byte { return strconv.AppendInt(out, settings.ID(first+i), 10) })
	return nil
}
