package playground

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cockroachdb/errors"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/internal/specfile"
)

const jobFile = jobName + ".yaml"

const jobTemplate = `# Counts words. For a word that occurs n times, the output has the lines
# "word<TAB>1" to "word<TAB>n", once each. The rate is lines a second per reader.
name: wordcount
parallelism: adaptive
fragments:
  - {name: read,  operator: files, source: true, config: {path: input%s}}
  - {name: words, operator: words}
  - {name: count, operator: count}
  - {name: write, operator: sink, config: {path: output}}
edges:
  - {from: read,  to: words, type: no_shuffle}
  - {from: words, to: count, type: hash}
  - {from: count, to: write, type: no_shuffle}
`

// folder is a playground's folder and, once prepared, what its job file says.
type folder struct {
	path      string
	temporary bool

	resumed bool // it had its job and input already
	job     *metadv1.JobSpec
	rate    int
	endless bool
}

func (f *folder) join(name ...string) string { return filepath.Join(f.path, filepath.Join(name...)) }

func (f *folder) has(name string) bool {
	_, err := os.Lstat(f.join(name))
	return !errors.Is(err, fs.ErrNotExist)
}

func (f *folder) hasOutput() bool {
	entries, _ := os.ReadDir(f.join("output"))
	return len(entries) > 0
}

// prepare fills a new folder, and reads the job file of a new or an old one.
func (f *folder) prepare(ctx context.Context, files []file, rate *int) error {
	if f.resumed = f.has(jobFile) && f.has("input"); !f.resumed {
		if err := f.fill(ctx, files, rate); err != nil {
			return errors.WithHint(err, "Give a --dir that is new, or that a playground has used, and files that can be read.")
		}
	}
	text, err := os.ReadFile(f.join(jobFile))
	if err != nil {
		return err
	}
	jobs, err := specfile.Jobs(f.join(jobFile), bytes.NewReader(text))
	if err != nil {
		return err
	}
	f.job = jobs[0]
	var source struct {
		Rate   int
		Follow bool
	}
	_ = json.Unmarshal(f.job.Fragments[0].Config, &source) // if it was edited, it is for the engine to judge
	f.rate, f.endless = source.Rate, source.Follow
	return f.offerSlowJob()
}

// fill writes the job file and the input. The input is renamed into place last.
func (f *folder) fill(ctx context.Context, files []file, rate *int) error {
	const staging = ".input-partial"
	interrupted := f.has(staging)
	for _, name := range []string{"input", jobFile} {
		if f.has(name) && !interrupted {
			return errors.Newf("%s is there already, and is not a playground's", f.join(name))
		}
	}
	if err := os.RemoveAll(f.join(staging)); err != nil {
		return err
	}
	pace, err := copyFiles(ctx, files, f.join(staging))
	if err != nil {
		return err
	}
	options := ""
	if len(files) == 0 {
		pace, options = generatedRate, ", follow: true"
	}
	if rate != nil {
		pace = *rate
	}
	if pace > 0 {
		options += fmt.Sprintf(", rate: %d", pace)
	}
	if err := os.WriteFile(f.join(jobFile), fmt.Appendf(nil, jobTemplate, options), 0o644); err != nil {
		return err
	}
	return os.Rename(f.join(staging), f.join("input"))
}
