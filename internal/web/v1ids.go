package web

import (
	"strconv"

	"github.com/incrd/incrd/fsm/op"
	"github.com/incrd/incrd/internal/issuer"
	"github.com/incrd/incrd/internal/uuids"
)

// freshCount returns the count of a route that cannot repeat a reply.
func (c *call) freshCount() (int64, error) {
	if len(c.r.Header[idempotencyHeader]) > 0 {
		return 0, errNotIdempotent
	}
	return c.positive("count", 1, issuer.MaxCount)
}

func serveNext(c *call) error {
	options, err := c.nextOptions()
	if err != nil {
		return err
	}
	o, err := op.Next(c.key, options)
	if err != nil {
		return err
	}
	res, err := c.run(o)
	if err != nil {
		return err
	}
	writeIDs(c, op.Texts(&o, &res))
	return nil
}

func (c *call) nextOptions() (options op.NextOptions, err error) {
	if options.Count, err = c.positive("count", 1, op.MaxNextCount); err != nil {
		return options, err
	}
	if options.RequestID, err = c.requestID(); err != nil || !c.query.Has("at") {
		return options, err
	}
	options.Date, err = op.ParseDate(c.query.Get("at"))
	return options, err
}

func serveSnowflakes(c *call) error {
	count, err := c.freshCount()
	if err != nil {
		return err
	}
	o := op.Snowflake(c.key, count)
	if c.query.Has("shard") {
		if err := o.SetShard([]byte(c.query.Get("shard"))); err != nil {
			return err
		}
	}
	res, err := c.run(o)
	if err != nil {
		return err
	}
	flakes := res.Flakes()
	settings, first, shard := op.DecodeSettings(flakes.Settings), flakes.Last-count+1, o.Shard()
	writeIDs(c, appended(count, func(out []byte, i int64) []byte {
		return strconv.AppendInt(out, settings.IDInShard(first+i, shard), 10)
	}))
	return nil
}

// serveUUIDs runs no operation, so it checks the token and counts the IDs itself.
func serveUUIDs(c *call) error {
	c.Issuer.NoteUse(c.token)
	if c.token != "" && !c.Issuer.HasToken(c.token, func(r op.Reach) bool { return r.Access != op.AccessRead }) {
		return issuer.ErrDenied
	}
	count, err := c.freshCount()
	if err != nil {
		return err
	}
	form, err := uuidForm(c.query.Get("form"), c.query.Get("prefix"))
	if err != nil {
		return err
	}
	c.Issuer.Stats().UUIDs.Add(uint64(count))
	c.Issuer.NoteIDs(c.token, uint64(count))
	writeIDs(c, appended(count, func(out []byte, _ int64) []byte { return form.Append(out) }))
	return nil
}

func uuidForm(name, prefix string) (form uuids.Form, err error) {
	switch name {
	case "", "v7":
		form = uuids.V7()
	case "v4":
		form = uuids.V4()
	case "ulid":
		form = uuids.ULID()
	case "typeid":
		if form, err = uuids.TypeID(prefix); err != nil {
			return form, invalid(err.Error())
		}
		return form, nil
	default:
		return form, invalid("form must be v7, v4, ulid or typeid")
	}
	if prefix != "" {
		return form, invalid("only a TypeID has a prefix; add form=typeid, or leave prefix out")
	}
	return form, nil
}
