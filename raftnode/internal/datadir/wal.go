package datadir

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/internal/codec"
	"github.com/incrd/incrd/internal/durable"
)

const (
	walPageBytes = 4 << 10
	walBytes     = 1 << 20
	// A larger append than maxWALAppendBytes goes straight to bbolt, whose second sync costs less than writing it
	// twice.
	maxWALAppendBytes = 64 << 10
	saltBytes         = 16
)

// A wal is the write-ahead log's file. An append becomes durable with one write and one sync, where bbolt needs several
// writes and two syncs. All pages are allocated in advance, so a sync has no metadata to write. boltLog says how the
// WAL and bbolt fit together.
//
// The first page has a random salt. Each append is one record with the salt and a checksum, so neither an earlier WAL
// nor a client's data can pass for a record.
//
//   - A record has whole pages to itself, so a torn write harms no earlier record.
//   - A record is written twice. A torn last record was never acknowledged, and may be dropped. A damaged last record
//     looks the same but must not be dropped, and the second copy then supplies it.
//   - After a checkpoint, writing starts again at the second page. A replay skips leftover records by their indexes.
type wal struct {
	file syncedFile
	salt []byte
	// next is the offset of the next record.
	next int64
}

// A syncedFile's writes are durable only once SyncData returns.
type syncedFile interface {
	io.WriterAt
	io.Closer
	SyncData() error
}

type diskFile struct{ *os.File }

func (f diskFile) SyncData() error { return durable.SyncData(f.File) }

// createWAL returns once an empty WAL is durable.
func createWAL(path string) (*wal, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	w := &wal{file: diskFile{file}, salt: make([]byte, saltBytes), next: walPageBytes}
	_, _ = rand.Read(w.salt) // never fails
	page := make([]byte, walPageBytes)
	copy(page, w.salt)
	// Write page by page. After one large write, Linux would cache the file in large folios, which are slower to sync.
	for written := 0; written < walBytes && err == nil; written += len(page) {
		_, err = file.Write(page)
		clear(page)
	}
	if err == nil {
		err = errors.Join(file.Sync(), durable.Sync(filepath.Dir(path)))
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return w, nil
}

// encode returns both copies of a record, in whole pages.
func (w *wal) encode(entries []*raft.Log) []byte {
	var body []byte
	for _, entry := range entries {
		body = append(codec.AppendUint(codec.AppendUint(body, entry.Index), entry.Term), byte(entry.Type))
		body = codec.AppendText(codec.AppendText(body, entry.Extensions), entry.Data)
	}
	body = codec.Seal(0, body)
	head := codec.AppendUint(bytes.Clone(w.salt), uint64(len(body)))
	size := (len(head) + len(body) + walPageBytes - 1) / walPageBytes * walPageBytes
	pages := make([]byte, 2*size)
	copy(pages[copy(pages, head):], body)
	copy(pages[size:], pages[:size])
	return pages
}

func (w *wal) hasRoom(pages []byte) bool { return w.next+int64(len(pages)) <= walBytes }

// rewind lets new records overwrite all the present ones.
func (w *wal) rewind() { w.next = walPageBytes }

// append durably writes the result of encode.
func (w *wal) append(pages []byte) error {
	if _, err := w.file.WriteAt(pages, w.next); err != nil {
		return err
	}
	w.next += int64(len(pages))
	return w.file.SyncData()
}

func readWALFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }() // nothing was written
	content := make([]byte, walBytes)
	if _, err := io.ReadFull(file, content); err != nil {
		return nil, fmt.Errorf("it cannot be read to its end: %w", err)
	}
	return content, nil
}

// entryMissing describes a WAL that does not continue from the bbolt file, or ends too soon.
func entryMissing(walPath string, index uint64) error {
	return fmt.Errorf("neither it nor %s has entry %d", filepath.Join(filepath.Dir(walPath), logFile), index)
}

// readWAL returns the WAL's entries after the index last.
func readWAL(path string, salt []byte, last uint64) (entries []*raft.Log, err error) {
	content, err := readWALFile(path)
	if err != nil {
		return nil, err
	}
	if !bytes.HasPrefix(content, salt) {
		return nil, errors.New("it belongs to another log")
	}
	for at := walPageBytes; at < walBytes; at += walPageBytes {
		for _, entry := range decodeRecord(content[at:], salt) {
			if entry.Index > last+1 {
				return nil, entryMissing(path, last+1)
			} else if entry.Index > last {
				entries, last = append(entries, entry), entry.Index
			}
		}
	}
	return entries, nil
}

// hasRecord reports whether path is a WAL whose first record is whole.
func hasRecord(path string) bool {
	content, err := readWALFile(path)
	return err == nil && decodeRecord(content[walPageBytes:], content[:saltBytes]) != nil
}

// decodeRecord returns nothing unless data begins with a whole record.
func decodeRecord(data, salt []byte) (entries []*raft.Log) {
	data, salted := bytes.CutPrefix(data, salt)
	if !salted {
		return nil
	}
	body, err := codec.Unseal(0, codec.NewReader(data).Bytes())
	if err != nil {
		return nil
	}
	r := codec.NewReader(body)
	for r.More() {
		entries = append(entries, &raft.Log{Index: r.Uint(), Term: r.Uint(), Type: raft.LogType(r.Byte()), Extensions: r.Bytes(), Data: r.Bytes()})
	}
	if r.Err() != nil {
		return nil
	}
	return entries
}
