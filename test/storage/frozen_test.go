package storage

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/test/internal/wordcount"
)

// eachFrozen runs a test on a copy of each format's frozen site.
func eachFrozen(t *testing.T, test func(*site)) {
	t.Parallel()
	frozen, err := filepath.Glob("testdata/format*.zip")
	require.NoError(t, err)
	require.Len(t, frozen, catalog.Format, "each format needs its frozen store")
	for format := 1; format <= len(frozen); format++ {
		t.Run(fmt.Sprint("format", format), func(t *testing.T) {
			s := newSite(t)
			archive, err := zip.OpenReader(frozenPath(format))
			require.NoError(t, err)
			require.NoError(t, os.CopyFS(s.dir, archive))
			require.NoError(t, archive.Close())
			test(s)
		})
	}
}

func TestAFrozenStoreOpensAndResumes(t *testing.T) {
	eachFrozen(t, func(s *site) {
		s.serve("data")
		then, err := os.ReadFile(s.path("shown.json"))
		require.NoError(s.t, err)
		now := leaves(s.t, s.shown())
		for path, value := range leaves(s.t, then) {
			assert.Equal(s.t, value, now[path], "%s: later builds may show more, but nothing else", path)
		}

		s.computeAs(zoned)
		s.compute("w2", "w3")
		s.requireGoesOn("numbers")
		s.requireWordCountEndsExact()
		s.AwaitState("choosy", running)
		s.suspend("choosy")
		require.Equal(s.t, map[string]uint32{"preferring": s.Worker("w2").GetId()}, s.splits("choosy"))
		s.AwaitState("fussy", running) // it was frozen in mid-restart
	})
}

func TestAFrozenBackupRestoresAndResumes(t *testing.T) {
	eachFrozen(t, func(s *site) {
		s.metad(0, "restore @/cluster.backup --data-dir @/restored")
		s.serve("restored")
		s.computeAs(zoned)
		s.compute("w2", "w3")
		s.unpublish("wordcount", "output")
		s.resume("wordcount")
		s.unpublish("dropped", "dropped")
		s.requireGoesOn("dropped")
		s.requireWordCountEndsExact()
	})
}

func (s *site) requireWordCountEndsExact() {
	s.AwaitState("wordcount", finished)
	require.NoError(s.t, wordcount.Check(s.path("files/output"), s.inputCounts()))
}

func (s *site) inputCounts() wordcount.Counts {
	files, err := filepath.Glob(s.path("files/input/*"))
	require.NoError(s.t, err)
	require.NotEmpty(s.t, files)
	counts := wordcount.Counts{}
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(s.t, err)
		counts.Add(string(text))
	}
	return counts
}

// shown returns what the API says of every worker and job, and of the jobs' creation.
func (s *site) shown() []byte {
	all := map[string]json.RawMessage{}
	add := func(name string, m proto.Message) {
		var err error
		all[name], err = protojson.MarshalOptions{UseProtoNames: true}.Marshal(m)
		require.NoError(s.t, err)
	}
	for _, w := range s.Workers() {
		w.Avoided = nil // it expires
		add("worker "+w.GetName(), w)
	}
	jobs, err := s.ListJobs(s.Ctx())
	require.NoError(s.t, err)
	for _, j := range jobs.GetJobs() {
		whole := s.Job(j.GetName())
		for _, h := range whole.GetHoldups() {
			h.Since = nil // each leader begins its own wait
		}
		add("job "+j.GetName(), whole)
	}
	for _, event := range s.Events("job_created") {
		add(fmt.Sprint("event ", event.GetSequence()), event)
	}
	text, err := json.MarshalIndent(all, "", " ")
	require.NoError(s.t, err)
	return text
}

// leaves returns each plain value in some JSON, by its path.
func leaves(t *testing.T, text []byte) map[string]any {
	found := map[string]any{}
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for name, field := range value {
				walk(path+"."+name, field)
			}
		case []any:
			found[path+".length"] = len(value)
			for i, item := range value {
				walk(fmt.Sprint(path, ".", i), item)
			}
		default:
			found[path] = value
		}
	}
	var root any
	require.NoError(t, json.Unmarshal(text, &root))
	walk("", root)
	return found
}
