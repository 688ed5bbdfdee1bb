package op

import (
	"bytes"
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/fsm/site"
	"github.com/incrd/incrd/internal/codec"
)

// An EntryKind says what an entry does to the leader lease.
type EntryKind uint8

// The kinds of entries. The numbers are part of the log format.
const (
	// Claim is a new leader's first entry. It grants no lease.
	Claim EntryKind = 1
	// Renew renews the leader lease and runs a batch, which may be empty. A leader proposes a Renew only after waiting
	// out all earlier leases.
	Renew EntryKind = 2
	// Release says that the leader has stopped serving, so its successor need not wait.
	Release EntryKind = 3
	// Retire bars a former member from joining again.
	Retire EntryKind = 4
	// Activate makes the entry's data format the active one. Data format 1 has no such entry.
	Activate EntryKind = 5
)

// A Header is the part of an entry that concerns leadership.
type Header struct {
	Kind EntryKind
	// Term is the Raft term in which the entry was proposed. If the entry reaches the log in another term, the proposer
	// was deposed in between, and the entry has no effect.
	Term  uint64
	Lease time.Duration
}

// EntryOverheadBytes is about what an entry takes in the log's file beyond its data.
const EntryOverheadBytes = 256

// An Entry is one command in the Raft log.
type Entry struct {
	Header
	Batch
	// Member is the node ID of a Retire.
	Member string
	// Seed is set in an Activate of data format 3 or later. A store keeps its first seed for good.
	Seed Seed
	// Site goes with Seed, and is the one that the cluster was founded with.
	Site site.Site
	// Format is the entry's data format. Encode takes 0 for data format 1.
	Format dataformat.Version
}

// A Batch is all the work that waited for one commit.
type Batch struct {
	NowMs int64
	// LeadMs is how far NowMs is ahead of the majority's time. Data format 1 lacks the field.
	LeadMs int64
	// Zones gives each zone's seconds east of UTC at NowMs. The leader looks
	// them up, since members may have different time zone databases.
	Zones map[string]int64
	// Room came with data format 3. Only an entry with requests stores the field.
	Room     Room
	Requests []Request
}

// A RequestID names a request across retries. A session has one request in
// flight at a time, and numbers them in order. The zero ID is never retried.
type RequestID struct{ Session, Seq uint64 }

// A Request is the operations of one pipeline that need the log.
type Request struct {
	ID RequestID
	// Served has the encoded results of the whole pipeline, with Pending in the places of Ops. The store keeps them all
	// for a retry, so that no part of the pipeline runs twice.
	Served []byte
	Ops    []Op
	// By is the name of the token that sent the request, for ledgers. Data format 1 lacks the field.
	By string
	// Quota came with data format 3.
	Quota Quota
}

// Encode writes the entry with its data format and checksum.
func (e *Entry) Encode() []byte {
	b := append(make([]byte, 0, e.estimateBytes()), byte(max(e.Format, dataformat.V1)), byte(e.Kind))
	b = codec.AppendInt(codec.AppendUint(b, e.Term), int64(e.Lease))
	b = codec.AppendInt(codec.AppendText(b, e.Member), e.NowMs)
	if e.Format >= dataformat.V2 {
		b = codec.AppendInt(b, e.LeadMs)
	}
	if e.hasSeed() {
		b = append(codec.AppendText(b, e.Seed[:]), byte(e.Site))
	}
	b = codec.AppendUint(b, uint64(len(e.Zones)))
	for _, name := range slices.Sorted(maps.Keys(e.Zones)) {
		b = codec.AppendInt(codec.AppendText(b, name), e.Zones[name])
	}
	b = codec.AppendUint(b, uint64(len(e.Requests)))
	for _, req := range e.Requests {
		b = codec.AppendUint(codec.AppendUint(b, req.ID.Session), req.ID.Seq)
		b = AppendOps(codec.AppendText(b, req.Served), req.Ops)
	}
	if e.hasLimits() {
		b = codec.AppendInt(codec.AppendInt(b, e.Room.MaxKeys), e.Room.MaxGrownBytes)
		for i := range e.Requests {
			b = e.Requests[i].Quota.append(b)
		}
	}
	if e.Format >= dataformat.V2 && slices.ContainsFunc(e.Requests, func(req Request) bool { return req.By != "" }) {
		for _, req := range e.Requests {
			b = codec.AppendText(b, req.By)
		}
	}
	return codec.Seal(0, b)
}

// estimateBytes spares Encode the growing of its buffer. It errs low, since the log's cache keeps the buffer.
func (e *Entry) estimateBytes() int {
	const headerBytes, requestBytes, opBytes = 64, 24, 3
	size := headerBytes
	for i := range e.Requests {
		req := &e.Requests[i]
		size += requestBytes + len(req.Served)
		for j := range req.Ops {
			if o := &req.Ops[j]; j > 0 && bytes.Equal(o.Key, req.Ops[j-1].Key) {
				size++
			} else {
				size += opBytes + len(o.Key) + len(o.Arg)
			}
		}
	}
	return size
}

func (e *Entry) hasSeed() bool { return e.Kind == Activate && e.Format >= dataformat.V3 }

func (e *Entry) hasLimits() bool { return len(e.Requests) > 0 && e.Format >= dataformat.V3 }

// openEntry verifies an encoded entry's checksum, and reads the data format and header into e.
func openEntry(data []byte, e *Entry) (*codec.Reader, error) {
	body, err := codec.Unseal(0, data)
	if err != nil {
		return nil, err
	}
	r := codec.NewReader(body)
	e.Format = dataformat.Version(r.Byte())
	if e.Format > dataformat.Newest() {
		return nil, dataformat.NewerError{Format: uint64(e.Format)}
	}
	e.Header = Header{Kind: EntryKind(r.Byte()), Term: r.Uint(), Lease: time.Duration(r.Int())}
	if e.Kind < Claim || e.Kind > Activate || e.Kind == Activate && e.Format < dataformat.V2 {
		return nil, codec.ErrMalformed
	}
	return r, nil
}

// DecodeHeader checks an encoded entry and reads its header.
func DecodeHeader(data []byte) (Header, error) {
	var e Entry
	_, err := openEntry(data, &e)
	return e.Header, err
}

// DecodeEntry reads an entry, whose operations point into data.
func DecodeEntry(data []byte) (*Entry, error) {
	e := new(Entry)
	r, err := openEntry(data, e)
	if err != nil {
		return nil, err
	}
	e.Member = r.Text()
	e.NowMs = r.Int()
	if e.Format >= dataformat.V2 {
		e.LeadMs = r.Int()
	}
	if e.hasSeed() {
		copy(e.Seed[:], r.Bytes())
		if e.Site = site.Site(r.Byte()); !e.Site.Valid() {
			r.Fail()
		}
	}
	if n := r.Len(); n > 0 {
		e.Zones = map[string]int64{}
		for range n {
			name := r.Text()
			e.Zones[name] = r.Int()
		}
	}
	e.Requests = make([]Request, r.Len())
	for i := range e.Requests {
		e.Requests[i] = Request{ID: RequestID{r.Uint(), r.Uint()}, Served: r.Bytes(), Ops: ReadOps(r, nil)}
	}
	if e.hasLimits() {
		e.Room = Room{r.Int(), r.Int()}
		for i := range e.Requests {
			e.Requests[i].Quota = readQuota(r)
		}
	}
	if e.Format >= dataformat.V2 && r.More() {
		for i := range e.Requests {
			e.Requests[i].By = r.Text()
		}
	}
	return e, r.Err()
}

// A Seed is a random value that a cluster keeps for life, even through a restore. Default secrets derive from the seed.
type Seed [32]byte

// NewSeed draws a seed for the proposer of an activation. The store itself must use no randomness.
func NewSeed() (seed Seed) {
	rand.Read(seed[:])
	return seed
}
