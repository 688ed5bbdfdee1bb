package datadir

import (
	"bytes"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/raft"

	"github.com/incrd/incrd/fsm/op"
)

// A walBench is a folder whose format has a WAL, and what its log must hold.
type walBench struct {
	*bench
	want   []*raft.Log
	random *rand.ChaCha8
}

func newWALBench(t *testing.T) *walBench {
	b := &walBench{bench: newBench(t, func(*Config) {}), random: rand.NewChaCha8([32]byte{})}
	id := *b.identity.Load()
	id.Format = uint64(walFormat)
	b.replaceIdentity(id)
	b.add(10) // an empty log has no wal
	b.add(10)
	return b
}

func (b *walBench) last() uint64 { return b.want[len(b.want)-1].Index }

// add appends an entry of each size, all at once. A WAL that exists gets only what is synced.
func (b *walBench) add(sizes ...int) {
	b.t.Helper()
	if wal := b.files.log.wal; wal != nil {
		wal.file = &cachedFile{syncedFile: wal.file}
		defer func() { wal.file = wal.file.(*cachedFile).syncedFile }()
	}
	for _, size := range sizes {
		entry := &raft.Log{Index: 1, Term: 3, Type: raft.LogNoop, Data: make([]byte, size)}
		if len(b.want) > 0 {
			entry.Index = b.last() + 1
		}
		_, _ = b.random.Read(entry.Data) // never fails
		b.want = append(b.want, entry)
	}
	b.check(b.log.StoreLogs(b.want[len(b.want)-len(sizes):]))
}

// A cachedFile keeps writes from the disk until they are synced.
type cachedFile struct {
	syncedFile
	writes []func() error
}

func (f *cachedFile) WriteAt(data []byte, offset int64) (int, error) {
	f.writes = append(f.writes, func() error {
		_, err := f.syncedFile.WriteAt(data, offset)
		return err
	})
	return len(data), nil
}

func (f *cachedFile) SyncData() (err error) {
	for _, write := range f.writes {
		err = errors.Join(err, write())
	}
	f.writes = nil
	return err
}

func (b *walBench) walContent() []byte {
	b.t.Helper()
	content, err := os.ReadFile(b.folder.path(walFile))
	b.check(err)
	return content
}

// afterPowerCut starts on a copy of the folder, without the high-water mark's second opinion, and
// returns its log. harm may change the WAL's file first.
func (b *walBench) afterPowerCut(harm func(path string) error) ([]*raft.Log, error) {
	b.t.Helper()
	cfg := b.cfg
	cfg.Path = b.t.TempDir()
	defer func() { b.check(os.RemoveAll(cfg.Path)) }()
	b.check(os.CopyFS(cfg.Path, os.DirFS(b.cfg.Path)))
	b.check(errors.Join(os.Remove(filepath.Join(cfg.Path, highWaterMarkFile)), harm(filepath.Join(cfg.Path, walFile))))
	d, err := Open(cfg)
	if err != nil {
		return nil, err
	}
	defer func() { b.check(d.Close()) }()
	return entriesOf(d.log)
}

func unharmed(string) error { return nil }

func replacedBy(content []byte) func(string) error {
	return func(path string) error { return os.WriteFile(path, content, 0o600) }
}

func entriesOf(log raft.LogStore) (entries []*raft.Log, err error) {
	first, firstErr := log.FirstIndex()
	last, lastErr := log.LastIndex()
	err = errors.Join(firstErr, lastErr)
	for index := first; index <= last && err == nil; index++ {
		entries = append(entries, new(raft.Log))
		err = log.GetLog(index, entries[len(entries)-1])
	}
	return entries, err
}

func sameEntries(a, b []*raft.Log) bool {
	return slices.EqualFunc(a, b, func(a, b *raft.Log) bool {
		return a.Index == b.Index && a.Term == b.Term && a.Type == b.Type && bytes.Equal(a.Data, b.Data)
	})
}

func (b *walBench) expect(got []*raft.Log, err error) {
	b.t.Helper()
	if err != nil || !sameEntries(got, b.want) {
		b.t.Fatalf("%s: it has %d entries, which are not the %d that were stored (error: %v)", lostWrite, len(got), len(b.want), err)
	}
}

func TestAPowerCutAfterAnyWriteLeavesTheWholeLog(t *testing.T) {
	t.Parallel()
	b := newWALBench(t)
	random := rand.New(b.random)
	steps := []func(){
		func() { b.add(maxWALAppendBytes + 1) },
		func() { b.add(0, walPageBytes, 100) },
		func() { b.vote(3) },
		func() { b.ShrinkLog(t.Context()) },
		func() { b.check(b.Close()); b.check(b.open()) },
		func() { // a later leader replaces the end
			b.add(10)
			b.add(10)
			b.check(b.log.DeleteRange(b.last()-1, b.last()))
			b.want = b.want[:len(b.want)-2]
		},
		func() {
			b.add(10)
			b.snapshot(b.last(), 3)
			b.Compact(t.Context(), b.last())
			b.want = b.want[len(b.want)-1:]
		},
		func() { // the wal is used again from its start
			for range walBytes / maxWALAppendBytes {
				b.add(maxWALAppendBytes - random.IntN(maxWALAppendBytes/2))
			}
		},
	}
	for range 4 {
		for _, i := range random.Perm(len(steps)) {
			for _, step := range []func(){steps[i], func() { b.add(random.IntN(2 * walPageBytes)) }} {
				step()
				b.expect(entriesOf(b.log))
				b.expect(b.afterPowerCut(unharmed))
			}
		}
	}
}

func TestATornAppendIsWholeOrAbsentAndHarmsNoOther(t *testing.T) {
	t.Parallel()
	b := newWALBench(t)
	b.add(3 * walPageBytes)
	b.add(maxWALAppendBytes + 1) // the torn append then lands on old records
	b.add(10)
	before, start := b.walContent(), int(b.files.log.wal.next)
	b.add(walPageBytes, 10)
	after := b.walContent()
	const pages, firstCopy, secondCopy = 4, 0b0011, 0b1100
	for landed := range 1 << pages {
		torn := slices.Clone(before)
		for page := range pages {
			if at := start + page*walPageBytes; landed>>page&1 == 1 {
				copy(torn[at:], after[at:at+walPageBytes])
			}
		}
		want := b.want
		if landed&firstCopy != firstCopy && landed&secondCopy != secondCopy {
			want = want[:len(want)-2]
		}
		if got, err := b.afterPowerCut(replacedBy(torn)); err != nil || !sameEntries(got, want) {
			t.Errorf("with the pages %04b, the log has %d of %d entries (error: %v)", landed, len(got), len(want), err)
		}
	}
}

func TestDamageToAnyPageOfTheWALLosesNoEntry(t *testing.T) {
	t.Parallel()
	b := newWALBench(t)
	b.add(walPageBytes)
	b.add(100)
	for at := walPageBytes; at < int(b.files.log.wal.next); at += walPageBytes {
		for _, offset := range []int{0, saltBytes, saltBytes + 3, saltBytes + 12} {
			damaged := b.walContent()
			damaged[at+offset] ^= 1
			b.expect(b.afterPowerCut(replacedBy(damaged)))
		}
	}
}

func TestALogWithoutItsWholeWALIsRefused(t *testing.T) {
	t.Parallel()
	b := newWALBench(t)
	b.add(10)
	holed := b.walContent()
	clear(holed[walPageBytes : 3*walPageBytes])
	for name, harm := range map[string]func(string) error{
		"deleted":                 os.Remove,
		"cut":                     replacedBy(b.walContent()[:3*walPageBytes]),
		"zeroed":                  replacedBy(make([]byte, walBytes)),
		"another log's":           replacedBy(newWALBench(t).walContent()),
		"both copies of a record": replacedBy(holed),
	} {
		if _, err := b.afterPowerCut(harm); err == nil || !strings.Contains(err.Error(), walFile+" is damaged") {
			t.Errorf("%s: %s, but the start gave %v", lostWrite, name, err)
		}
	}
}

func TestAnOlderCopyOfTheWALIsRefusedByName(t *testing.T) {
	t.Parallel()
	b := newWALBench(t)
	older := b.walContent()
	b.add(10)
	promised, err := os.ReadFile(b.folder.path(highWaterMarkFile))
	b.check(err)
	_, err = b.afterPowerCut(func(path string) error {
		return errors.Join(replacedBy(older)(path), replacedBy(promised)(filepath.Join(filepath.Dir(path), highWaterMarkFile)))
	})
	if err == nil || !strings.Contains(err.Error(), walFile+" is damaged") {
		t.Fatalf("got %v", err)
	}
}

func TestALogThatHasForgottenItsWALIsRefused(t *testing.T) {
	t.Parallel()
	b := newWALBench(t)
	_, err := b.afterPowerCut(func(walPath string) error {
		path := filepath.Join(filepath.Dir(walPath), logFile)
		content, err := os.ReadFile(path)
		b.check(err)
		flipped := []byte(keyWALSalt)
		flipped[len(flipped)-1] ^= 1
		return os.WriteFile(path, bytes.ReplaceAll(content, []byte(keyWALSalt), flipped), 0o600)
	})
	if err == nil || !strings.Contains(err.Error(), logFile+" is damaged") {
		t.Fatalf("%s, but the start gave %v", lostWrite, err)
	}
}

func TestAWALThatIsNotInUseIsIgnored(t *testing.T) {
	t.Parallel()
	b := newWALBench(t)
	givenUp := b.walContent()
	b.check(b.log.DeleteRange(b.last(), b.last()))
	b.want = b.want[:1]
	b.ShrinkLog(t.Context())
	b.expect(b.afterPowerCut(replacedBy(givenUp)))

	// The log's first WAL is made before bbolt hears of it.
	first := &walBench{bench: newBench(t, func(*Config) {}), random: b.random}
	first.add(10)
	first.expect(first.afterPowerCut(func(path string) error {
		made, err := createWAL(path)
		first.check(err)
		return made.file.Close()
	}))
}

func TestASurvivorsWALIsReadAndLeftAsItIs(t *testing.T) {
	b := newWALBench(t)
	b.add(10)
	copied := &folder{dir: t.TempDir()}
	b.check(os.CopyFS(copied.dir, os.DirFS(b.cfg.Path)))
	h, err := copied.openRaftFiles(b.NodeID(), true, func(*raft.Log, op.Header) {})
	b.check(err)
	b.expect(entriesOf(h.log))
	b.check(h.log.Close())
	if left, err := os.ReadFile(copied.path(walFile)); !bytes.Equal(left, b.walContent()) {
		t.Fatalf("the WAL has changed (error: %v)", err)
	}
}

func TestOnlyARunningNodeOfANewerFormatHasAWAL(t *testing.T) {
	old, stopped := newBench(t, func(*Config) {}), newWALBench(t)
	for index := range uint64(3) {
		old.fill(index+1, index+1, 2, 10)
	}
	stopped.check(stopped.Close())
	for _, b := range []*bench{old, stopped.bench} {
		if _, err := os.Stat(b.folder.path(walFile)); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a folder of format %d has a WAL (error: %v)", b.identity.Load().Format, err)
		}
	}
	stopped.check(stopped.open())
	stopped.expect(entriesOf(stopped.log))
}
