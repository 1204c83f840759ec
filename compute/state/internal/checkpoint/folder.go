package checkpoint

import (
	"context"
	"fmt"
	"path"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/state/internal/storage"
	"github.com/metad/metad/workerslot"
)

// Folder is where one fragment's keyed state is.
type Folder struct {
	storage *storage.Storage
	prefix  string
}

// FolderOf returns a fragment's folder.
func FolderOf(s *storage.Storage, cluster string, fragment compute.FragmentID) Folder {
	return Folder{storage: s, prefix: fmt.Sprintf("%s/%d/keyed/", cluster, fragment)}
}

// String returns the folder's path as a user would look for it.
func (f Folder) String() string { return f.storage.Path(path.Clean(f.prefix)) }

// File identifies a file in a Folder. Part 0 is a barrier's, and ends with a manifest. The others
// are from the compaction that began when the epoch committed.
type File struct {
	Epoch  compute.Epoch
	Worker workerslot.WorkerID
	Part   uint32
}

const fileName = "%d-%d.%d"

func fileOf(p *Piece) File {
	return File{Epoch: compute.Epoch(p.GetFileEpoch()), Worker: workerslot.WorkerID(p.GetFileWorker()), Part: p.GetFilePart()}
}

func (f Folder) name(file File) string {
	return f.prefix + fmt.Sprintf(fileName, file.Epoch, file.Worker, file.Part)
}

// listing is the size of each file.
type listing map[File]int64

// list returns the files whose names begin with start. It passes over names that are not ours.
func (f Folder) list(ctx context.Context, start string) (listing, error) {
	entries, err := f.storage.List(ctx, f.prefix+start)
	files := listing{}
	for _, e := range entries {
		var file File
		if _, err := fmt.Sscanf(path.Base(e.Name), fileName, &file.Epoch, &file.Worker, &file.Part); err == nil && f.name(file) == e.Name {
			files[file] = e.Size
		}
	}
	return files, err
}

// Newest returns the highest epoch that has a file, or 0 if the folder cannot be listed.
func (f Folder) Newest(ctx context.Context) (newest compute.Epoch) {
	files, _ := f.list(ctx, "") // It only explains another error.
	for file := range files {
		newest = max(newest, file.Epoch)
	}
	return newest
}

// SavePart saves a compaction's draft, which is of no use afterwards.
func (f Folder) SavePart(ctx context.Context, file File, draft *Draft) error {
	defer draft.discard()
	draft.name(file)
	return f.storage.Write(ctx, f.name(file), draft.content)
}

func errDamaged(why string) error { return errors.Newf("the file is damaged: %s", why) }
