package fsm

import (
	"fmt"
	"time"

	"github.com/incrd/incrd/internal/codec"
)

// Format is the version of log entries, stored rows, snapshots and backups.
const Format = 1

// A NewerFormatError reports data that a later release wrote.
type NewerFormatError struct{ Format uint64 }

func (e NewerFormatError) Error() string {
	return fmt.Sprintf("it has format %d and this release reads up to %d; run a newer incrd", e.Format, Format)
}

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
}

// A Batch is all the work that waited for one commit.
type Batch struct {
	NowMs int64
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
}

// Encode writes the entry with its format and checksum.
func (e *Entry) Encode() []byte {
	b := append(make([]byte, 0, 64), Format, byte(e.Kind))
	b = codec.AppendInt(codec.AppendUint(b, e.Term), int64(e.Lease))
	b = codec.AppendInt(codec.AppendText(b, e.Member), e.NowMs)
	b = codec.AppendUint(b, uint64(len(e.Zones)))
	for name, offset := range e.Zones {
		b = codec.AppendInt(codec.AppendText(b, name), offset)
	}
	b = codec.AppendUint(b, uint64(len(e.Requests)))
	for _, req := range e.Requests {
		b = codec.AppendUint(codec.AppendUint(b, req.ID.Session), req.ID.Seq)
		b = AppendOps(codec.AppendText(b, req.Served), req.Ops)
	}
	return codec.Seal(0, b)
}

func openEntry(data []byte) (Header, *codec.Reader, error) {
	body, err := codec.Unseal(0, data)
	if err != nil {
		return Header{}, nil, err
	}
	r := codec.NewReader(body)
	if format := r.Byte(); format > Format {
		return Header{}, nil, NewerFormatError{uint64(format)}
	}
	h := Header{Kind: EntryKind(r.Byte()), Term: r.Uint(), Lease: time.Duration(r.Int())}
	if h.Kind < Claim || h.Kind > Retire {
		return h, nil, codec.ErrMalformed
	}
	return h, r, nil
}

// DecodeHeader checks an encoded entry and reads its header.
func DecodeHeader(data []byte) (Header, error) {
	h, _, err := openEntry(data)
	return h, err
}

// decodeEntry reads an entry, whose operations point into data.
func decodeEntry(data []byte) (*Entry, error) {
	h, r, err := openEntry(data)
	if err != nil {
		return nil, err
	}
	e := &Entry{Header: h, Member: r.Text()}
	e.NowMs = r.Int()
	if n := r.Len(); n > 0 {
		e.Zones = map[string]int64{}
		for range n {
			name := r.Text()
			e.Zones[name] = r.Int()
		}
	}
	e.Requests = make([]Request, r.Len())
	for i := range e.Requests {
		e.Requests[i] = Request{RequestID{r.Uint(), r.Uint()}, r.Bytes(), ReadOps(r, nil)}
	}
	return e, r.Err()
}
