package durable

import (
	"bytes"
	"errors"
	"slices"
	"testing"
)

func TestAPacedWriterSyncsAsItGoes(t *testing.T) {
	var file bytes.Buffer
	var syncedAt []int
	var failure error
	w := Paced(&file, func() error {
		syncedAt = append(syncedAt, file.Len())
		return failure
	})
	for range 11 {
		_, err := w.Write(make([]byte, paceBytes/4))
		succeeds(t, err)
	}
	if !slices.Equal(syncedAt, []int{paceBytes, 2 * paceBytes}) {
		t.Errorf("synced at %v", syncedAt)
	}
	// The system reports a lost write to one sync only.
	failure = errors.New("the disk has failed")
	if _, err := w.Write(make([]byte, paceBytes/4)); !errors.Is(err, failure) {
		t.Errorf("after a failed sync, got %v", err)
	}
}
