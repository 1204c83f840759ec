package compute

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/cockroachdb/errors"
	"github.com/stretchr/testify/require"
)

// files is a Storage in memory.
type files struct {
	mu     sync.Mutex
	names  map[string]bool
	writes int
	fault  func() error // If set, it comes before each write.
}

func newFiles(names ...string) *files {
	f := &files{names: map[string]bool{}}
	for _, name := range names {
		f.names[name] = true
	}
	return f
}

func (f *files) WriteFile(_ context.Context, name string, _ []byte) error {
	if f.fault != nil {
		if err := f.fault(); err != nil {
			return err
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.names[name] = true
	f.writes++
	return nil
}

func (f *files) List(_ context.Context, prefix string) ([]string, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.DeleteFunc(slices.Collect(maps.Keys(f.names)), func(name string) bool { return !strings.HasPrefix(name, prefix) }), nil
}

func (f *files) Remove(_ context.Context, names ...string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	maps.DeleteFunc(f.names, func(name string, _ bool) bool { return slices.Contains(names, name) })
	return nil
}

func idOf(t *testing.T, storage Storage) string {
	return newStorageCheck(t.Context(), storage, slog.New(slog.DiscardHandler)).id
}

func full() error { return errors.New("no space left") }

func TestWorkersThatShareAStorageGiveItOneID(t *testing.T) {
	shared := newFiles()
	id := idOf(t, shared)
	require.NotEmpty(t, id)
	shared.names[markerPrefix+"0 (copy)"] = true
	require.Equal(t, id, idOf(t, shared))
	require.NotEqual(t, id, idOf(t, newFiles()))
	require.Empty(t, idOf(t, &files{fault: full}))
}

func TestANewWorkerNeedsTheJobsStorage(t *testing.T) {
	first, second := strings.Repeat("A", 26), strings.Repeat("B", 26) // Two workers found it empty at once.
	withRig(t, newFiles(markerPrefix+first, markerPrefix+second), func(r *rig) {
		for job, id := range map[string]string{"1": "", "2": first, "3": second} {
			prepared, _ := r.prepare(job, "1", "1,1", `storage_id:"`+id+`"`)
			require.Empty(r, prepared.GetError())
		}
		prepared, _ := r.prepare("4", "1", "1,1", `storage_id:"other"`)
		require.Contains(r, prepared.GetError(), "not the one that the other workers share")
		require.True(r, prepared.GetBlame().GetSelf())
	})
}

func TestAWorkerThatCannotWriteTakesNoJobButLetsOneGo(t *testing.T) {
	storage := newFiles()
	withRig(t, storage, func(r *rig) {
		r.start("1", "1,1")
		storage.fault = full
		time.Sleep(writableFor)
		prepared, _ := r.prepare("2", "1", "1,1", "")
		require.Equal(r, "its state storage cannot be written: no space left", prepared.GetError())
		require.True(r, prepared.GetBlame().GetSelf())

		prepared, _ = r.prepare("1", "2", "2,3", `storage_id:"other"`)
		require.Empty(r, prepared.GetError())
	})
}

func TestOneWriteCheckStandsForABurstUnlessAJobFails(t *testing.T) {
	storage := newFiles()
	withRig(t, storage, func(r *rig) {
		r.start("1", "1,1")
		r.start("2", "1,1")
		require.Equal(r, 2, storage.writes, "the marker, and one check")
		require.Len(r, storage.names, 1)

		storage.fault = full
		(&Host{Run: r.w.runs[0].id, worker: r.w}).Fail(0, full())
		r.report()
		prepared, _ := r.prepare("3", "1", "1,1", "")
		require.True(r, prepared.GetBlame().GetSelf())
	})
}

func TestAHungStorageIsBlamedAndHoldsOneGoroutine(t *testing.T) {
	storage := newFiles()
	withRig(t, storage, func(r *rig) {
		hung := make(chan struct{}, 2)
		storage.fault = func() error {
			hung <- struct{}{}
			<-r.Context().Done()
			return nil
		}
		for _, change := range []string{"1", "2"} {
			prepared, _ := r.prepare("1", change, "1,1", "")
			require.Contains(r, prepared.GetError(), "no answer for 10s")
			require.True(r, prepared.GetBlame().GetSelf())
		}
		require.Len(r, hung, 1)
	})
}

func TestAStorageThatWasEmptiedGetsItsMarkerBack(t *testing.T) {
	storage := newFiles()
	withRig(t, storage, func(r *rig) {
		clear(storage.names)
		r.start("1", "1,1")
		require.Equal(r, r.w.storage.id, idOf(r.T, storage))
	})
}
