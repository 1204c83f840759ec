package operator

import (
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/metad/metad/compute"
	"github.com/metad/metad/compute/engine/internal/state"
)

// files is a source with a split for each file under a path.
//
// It lists in passes, each of one walk. A cursor is the id of a pass, then the last path
// listed unless the pass is complete. When a followed folder changes, a new pass lists the
// new files. Such passes are saved, so that any worker can go on from a cursor. If one is
// lost, as after a restore, all is listed again, and the done marks keep it from being read twice.
type files struct {
	root        *os.Root
	store       state.Store
	path        string
	follow      bool
	skipMissing bool // A file that is gone counts as finished.
	skipLost    bool // A file that has changed is read as it is now.
	pass        pass
}

// Repeats asks for done marks.
func (*files) Repeats() bool { return true }

func (f *files) List(ctx context.Context, cursor []byte, limit int) (compute.Listing, error) {
	id, after, _ := strings.Cut(string(cursor), " ")
	if id != f.pass.id {
		f.pass = decodePass(id, f.store.Note(id))
	}
	known := id == f.pass.id
	if known && after != "" {
		return f.batch(after, limit), nil
	}
	paths, err := walk(ctx, f.root, f.path)
	if err != nil {
		return compute.Listing{}, err
	}
	if known && slices.Equal(paths, f.pass.paths) {
		return compute.Listing{Cursor: cursor, More: f.follow, Endless: f.follow}, nil
	}
	next, encoded := f.pass.next(paths)
	if f.follow {
		// The last pass stays, since this answer may be lost and its cursor come again.
		if err := f.store.SaveNote(next.id, encoded, id); err != nil {
			return compute.Listing{}, err
		}
		after = ""
	}
	f.pass = next
	return f.batch(after, limit), nil
}

func (f *files) batch(after string, limit int) compute.Listing {
	start, found := slices.BinarySearch(f.pass.todo, after)
	if found {
		start++
	}
	todo := f.pass.todo[start:]
	listing := compute.Listing{Cursor: []byte(f.pass.id), More: f.follow, Endless: f.follow}
	if len(todo) > limit {
		todo = todo[:max(limit, 1)]
		listing.Cursor, listing.More = []byte(f.pass.id+" "+todo[len(todo)-1]), true
	}
	for _, path := range todo {
		split := compute.Split{ID: splitID(path), Data: []byte(path)}
		if info, err := f.root.Stat(path); err == nil { // Otherwise its reader reports the trouble.
			split.Size = uint64(info.Size())
		}
		listing.Splits = append(listing.Splits, split)
	}
	return listing
}

// splitID is the path itself where that makes a valid id. No two paths have the same.
func splitID(path string) string {
	if !utf8.ValidString(path) || strings.HasPrefix(path, `"`) {
		path = strconv.QuoteToASCII(path)
	}
	if len(path) > 4096 {
		return fmt.Sprintf(`"%x`, sha256.Sum256([]byte(path)))
	}
	return path
}
