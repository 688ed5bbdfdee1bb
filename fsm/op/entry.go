package op

import (
	"crypto/rand"
	"maps"
	"slices"
	"time"

	"github.com/incrd/incrd/fsm/dataformat"
	"github.com/incrd/incrd/internal/codec"
)

// An EntryKind says what an entry does to the leader lease.
type EntryKind uint8

// The kinds of entries. The numbers are part of the log format.
const (
	// Claim is a new leader's first entry. It grants no lease.
	Claim EntryKind = 1
	// Renew renews the leader lease and runs a batch, which may be empty. Only
	// a leader that has waited out all earlier leases proposes one.
	Renew EntryKind = 2
	// Release says that its leader has stopped serving.
	Release EntryKind = 3
	// Retire bars a former member from joining again.
	Retire EntryKind = 4
	// Activate makes its own format the active one. Format 1 does not have it.
	Activate EntryKind = 5
)

// A Header is the part of an entry that concerns leadership.
type Header struct {
	Kind EntryKind
	// Term is the term that the entry was proposed in. If the log gives the
	// entry another, its proposer had been deposed, and it does nothing.
	Term  uint64
	Lease time.Duration
}

// An Entry is one command in the Raft log.
type Entry struct {
	Header
	Batch
	// Member is the node ID of a Retire.
	Member string
	// Seed is for an Activate of format 3 or later. A store keeps the first that it gets.
	Seed Seed
	// Format is the format to write it in. 0 stands for format 1.
	Format dataformat.Version
}

// A Batch is all the work that waited for one commit.
type Batch struct {
	NowMs int64
	// LeadMs is how far NowMs is ahead of the majority's time. Format 1 leaves it out.
	LeadMs int64
	// Zones gives each zone's seconds east of UTC at NowMs. The leader looks
	// them up, since members may have different time zone databases.
	Zones    map[string]int64
	Requests []Request
}

// A RequestID names a request across retries. A session has one request in
// flight at a time, and numbers them in order. The zero ID is never retried.
type RequestID struct{ Session, Seq uint64 }

// A Request is the operations of one pipeline that need the log.
type Request struct {
	ID RequestID
	// Served has the encoded results of the whole pipeline, with Pending in the
	// places of Ops. A retry gets them all again, so nothing runs twice.
	Served []byte
	Ops    []Op
	// By names the token that has sent it, for ledgers. Format 1 leaves it out.
	By string
}

// Encode writes the entry with its format and checksum.
func (e *Entry) Encode() []byte {
	b := append(make([]byte, 0, 64), byte(max(e.Format, dataformat.V1)), byte(e.Kind))
	b = codec.AppendInt(codec.AppendUint(b, e.Term), int64(e.Lease))
	b = codec.AppendInt(codec.AppendText(b, e.Member), e.NowMs)
	if e.Format >= dataformat.V2 {
		b = codec.AppendInt(b, e.LeadMs)
	}
	if e.hasSeed() {
		b = codec.AppendText(b, e.Seed[:])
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
	if e.Format >= dataformat.V2 && slices.ContainsFunc(e.Requests, func(req Request) bool { return req.By != "" }) {
		for _, req := range e.Requests {
			b = codec.AppendText(b, req.By)
		}
	}
	return codec.Seal(0, b)
}

func (e *Entry) hasSeed() bool { return e.Kind == Activate && e.Format >= dataformat.V3 }

// openEntry checks an encoded entry, and reads its format and header into e.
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
	if e.Format >= dataformat.V2 && r.More() {
		for i := range e.Requests {
			e.Requests[i].By = r.Text()
		}
	}
	return e, r.Err()
}

// A Seed is random, and a cluster's for life: every backup has it, and a restore keeps it.
type Seed [32]byte

// NewSeed is for whoever proposes an activation. The store itself draws no random number.
func NewSeed() (seed Seed) {
	rand.Read(seed[:])
	return seed
}
