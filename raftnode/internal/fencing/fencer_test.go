package fencing

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/incrd/incrd/raftnode/internal/peer"
)

type file[T any] struct {
	value  T
	writes int
	// stall, if set, holds each write back until it is closed.
	stall chan struct{}
}

func (f *file[T]) Load() T { return f.value }

func (f *file[T]) Save(value T) {
	if f.stall != nil {
		<-f.stall
	}
	f.value = value
	f.writes++
}

// A folder is a node's data. A copy of the value is a copy of the folder.
type folder struct {
	id, cluster string
	position    peer.Position
	history     file[IncarnationHistory]
	notes       file[Notes]
	log         *bytes.Buffer
}

func newFolder(id string) *folder {
	return &folder{id: id, cluster: "c", position: at(2, 10), log: new(bytes.Buffer)}
}

func at(term, index uint64) peer.Position { return peer.Position{Term: term, Index: index} }

func (f *folder) Cluster() string         { return f.cluster }
func (f *folder) Position() peer.Position { return f.position }

func (f *folder) copied() *folder {
	c := *f
	c.history.value.EarlierNonces = slices.Clone(c.history.value.EarlierNonces)
	return &c
}

func (f *folder) begin() (*Fencer, error) {
	return Begin(Config{
		Self: peer.Member{ID: f.id, Name: f.id}, Data: f, History: &f.history, Notes: &f.notes,
		Dir: "data", Log: slog.New(slog.NewTextHandler(f.log, nil)),
	})
}

func (f *folder) start(t *testing.T) *Fencer {
	t.Helper()
	w, err := f.begin()
	if err != nil {
		t.Fatal(err)
	}
	w.Enter(peer.Running)
	return w
}

func accepts(t *testing.T, w, caller *Fencer) context.Context {
	t.Helper()
	admitted, err := w.JudgeCaller(caller.Self())
	if err != nil {
		t.Fatalf("an honest node was refused: %v", err)
	}
	return admitted
}

func refuses(t *testing.T, w, caller *Fencer, cause string) {
	t.Helper()
	if _, err := w.JudgeCaller(caller.Self()); err == nil || !strings.Contains(err.Error(), cause) {
		t.Fatalf("got %v, want a refusal with %q", err, cause)
	}
}

func TestAnIncarnationMustDescendFromTheNotedOne(t *testing.T) {
	for starts := 1; starts <= maxEarlierNonces+1; starts++ {
		w, f := newFolder("w").start(t), newFolder("m")
		clone := f.copied()
		accepts(t, w, f.start(t))
		for range starts - 1 {
			clone.start(t)
		}
		refuses(t, w, clone.start(t), "has seen a start")
	}
}

func TestAFencerMayMissAnyNumberOfIncarnations(t *testing.T) {
	for missed := range 3 * maxEarlierNonces {
		w, f := newFolder("w").start(t), newFolder("m")
		accepts(t, w, f.start(t))
		for range missed {
			f.start(t)
		}
		accepts(t, w, f.start(t))
		if len(f.history.value.EarlierNonces) > maxEarlierNonces {
			t.Fatal("the history has no bound")
		}
	}
}

func TestAnIncarnationMustBeginAtTheNotedPosition(t *testing.T) {
	for began, honest := range map[peer.Position]bool{at(2, 10): true, at(2, 11): true, at(3, 4): true, at(2, 9): false, at(1, 99): false} {
		w, f := newFolder("w").start(t), newFolder("m")
		accepts(t, w, f.start(t))
		w.Reached("m", at(2, 10))
		w.Reached("m", at(2, 0))
		f.position = began
		next := f.start(t)
		f.position = at(9, 99) // catching up through others makes no difference
		if honest {
			accepts(t, w, next)
		} else {
			refuses(t, w, next, "log reach entry 10 in term 2")
		}
	}
}

func TestANewIncarnationCutsOffTheFormerOnlyOnceItRegisters(t *testing.T) {
	home, f := newFolder("w"), newFolder("m")
	w, former := home.start(t), f.start(t)
	admitted, next := accepts(t, w, former), f.start(t)
	next.Enter(peer.Checking)
	accepts(t, w, next)
	next.Enter(peer.Registering)
	if _, err := w.ExpectAnswer()(next.Self()); err != nil || admitted.Err() != nil {
		t.Fatalf("before the registration: %v, %v", err, admitted.Err())
	}
	accepts(t, w, next)
	if admitted.Err() == nil {
		t.Fatal("the former incarnation keeps its connections")
	}
	refuses(t, w, former, "has seen a start")
	if home.log.Len() > 0 {
		t.Fatalf("a message that may be late was logged: %s", home.log)
	}
	for range 2 {
		_, _ = w.ExpectAnswer()(former.Self())
	}
	if strings.Count(home.log.String(), "refusing a process") != 1 {
		t.Fatalf("a live former incarnation must be logged once: %s", home.log)
	}
}

func TestAnAnswerFromBeforeAKnownPositionIsRefused(t *testing.T) {
	home, f := newFolder("w"), newFolder("m")
	w, m := home.start(t), f.start(t)
	admitted := accepts(t, w, m)

	// What is learnt while a message is on its way does not count against it.
	judge, slow := w.ExpectAnswer(), m.Self()
	w.Reached("m", at(2, 11))
	if _, err := judge(slow); err != nil {
		t.Fatal(err)
	}
	accepts(t, w, m)

	if _, err := w.ExpectAnswer()(m.Self()); err == nil || admitted.Err() == nil {
		t.Fatal("an incarnation that has lost entries takes part")
	}
	f.position = at(3, 20)
	refuses(t, w, m, "lose entries while it ran")
	refuses(t, home.start(t), f.start(t), "lose entries while it ran")
}

func TestAnIncarnationIsOnTheDiskBeforeItTakesPart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		home := newFolder("w")
		w, m := home.start(t), newFolder("m").start(t)
		home.notes.stall = make(chan struct{})
		verdicts := make(chan error, 1)
		go func() { _, err := w.JudgeCaller(m.Self()); verdicts <- err }()
		synctest.Wait()
		w.Reached("m", at(2, 10)) // a commit does not wait for the disk
		early := len(verdicts) > 0
		close(home.notes.stall)
		if err := <-verdicts; early || err != nil {
			t.Fatalf("a verdict came before the write: %t, %v", early, err)
		}
	})
}

func TestNotesAreWrittenOnlyWhenTheyChange(t *testing.T) {
	home, f := newFolder("w"), newFolder("m")
	w, m := home.start(t), f.start(t)
	for range 3 {
		accepts(t, w, m)
		w.Reached("m", at(2, 11))
		w.Forget(func(string) bool { return false })
		w.Flush()
	}
	if home.notes.writes != 2 {
		t.Fatalf("%d writes, want one for the incarnation and one for the position", home.notes.writes)
	}
	refuses(t, home.start(t), f.start(t), "log reach entry 11")
}

func TestOnlyMembersAreNotedButAnyProcessIsJudged(t *testing.T) {
	home, f, stranger := newFolder("w"), newFolder("m"), newFolder("s")
	w := home.start(t)
	f.cluster, stranger.cluster = "", "other"
	accepts(t, w, f.start(t))
	accepts(t, w, stranger.start(t))
	if _, err := w.JudgeCaller(peer.Process{}); err != nil || home.notes.writes > 0 {
		t.Fatalf("%v, after %d writes", err, home.notes.writes)
	}
	blank := f.copied()
	f.cluster = "c"
	accepts(t, w, f.start(t))
	refuses(t, w, blank.start(t), "has seen a start")

	for i := range 2 * maxNotes {
		accepts(t, w, newFolder(fmt.Sprint(i)).start(t))
	}
	if len(home.notes.value) != maxNotes {
		t.Fatalf("it keeps %d notes", len(home.notes.value))
	}
	w.Forget(func(id string) bool { return id != "m" })
	w.Flush()
	if len(home.notes.value) != 1 {
		t.Fatalf("it keeps %v", home.notes.value)
	}
}

func TestAFencedProcessIsCutOffAndItsFolderNeverStartsAgain(t *testing.T) {
	f := newFolder("w")
	w := f.start(t)
	admitted := accepts(t, w, newFolder("m").start(t))
	first := w.FenceSelf("the cause")
	w.Enter(peer.Running)
	if admitted.Err() == nil || w.Self().IsRunning() {
		t.Fatal("it still takes part")
	}
	if _, err := f.begin(); err == nil || err.Error() != first.Error() {
		t.Fatalf("got %v, want %v", err, first)
	}
}
