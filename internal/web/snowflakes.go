package web

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"

	"github.com/incrd/incrd/snowflake"
)

const maxWorkerRows = 200

type workerList struct {
	Leases []workerRow `json:"leases"`
	More   bool        `json:"more"`
}

type workerRow struct {
	Generator string `json:"generator"`
	Worker    int64  `json:"worker,string"`
	Holder    string `json:"holder"`
	LeftMs    int64  `json:"leftMs"`
}

func (b *backend) serveWorkers(w http.ResponseWriter, _ *http.Request) {
	nowMs := b.storeTimeMs()
	leases, more := b.Node.Store().WorkerLeases(nowMs, maxWorkerRows)
	list := workerList{Leases: []workerRow{}, More: more}
	for _, lease := range leases {
		list.Leases = append(list.Leases, workerRow{showName(lease.Generator), lease.Worker, showName(lease.Holder), lease.UntilMs - nowMs})
	}
	writeJSON(w, list)
}

// storeTimeMs is the time by which keys expire and worker leases end.
func (b *backend) storeTimeMs() int64 { return max(b.Node.Now().UnixMs, b.Node.Store().State().NowMs) }

func (b *backend) serveDecode(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	parts, layout, err := b.decode(strings.Trim(readPasted(query.Get("id")), " ,"), readName(query.Get("generator")))
	if err != nil {
		writeText(w, http.StatusBadRequest, err.Error())
		return
	}
	var shard string
	if layout.Sharded() {
		shard = strconv.FormatInt(parts.Shard, 10)
	}
	writeJSON(w, struct {
		Time     string `json:"time"`
		Worker   int64  `json:"worker,string"`
		Sequence int64  `json:"sequence,string"`
		Shard    string `json:"shard,omitempty"`
	}{snowflake.FormatTime(parts.TimestampMs), parts.Worker, parts.Sequence, shard})
}

// decode splits a Snowflake by this node's copy of the generator, and so needs no leader.
func (b *backend) decode(text, generator string) (snowflake.Parts, snowflake.Layout, error) {
	g, ok := b.Node.Store().Generator([]byte(generator))
	if !ok {
		return snowflake.Parts{}, g.Layout, errors.New("no generator has that name; see SNOWFLAKE.LIST")
	}
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return snowflake.Parts{}, g.Layout, errors.New("a Snowflake is a decimal integer below 2^63")
	}
	parts, ok := g.Decode(id)
	if !ok {
		return parts, g.Layout, fmt.Errorf("%d does not fit the layout %s", id, g.Layout)
	}
	return parts, g.Layout, nil
}
