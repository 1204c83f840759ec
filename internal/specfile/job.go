package specfile

import (
	"io"
	"math"
	"strconv"

	"github.com/cockroachdb/errors"
	"go.yaml.in/yaml/v4"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/internal/spelling"
)

const jobHint = "The least job is {name: demo, fragments: [{name: only}]}."

// Jobs reads a file of one or more jobs: one to a document, or a list of them.
// The name is for errors.
func Jobs(name string, r io.Reader) ([]*metadv1.JobSpec, error) {
	var jobs []*metadv1.JobSpec
	err := eachDocument(name, r, func(root *yaml.Node) error {
		for _, n := range oneOrMany(root) {
			job, err := readJob(n)
			if err != nil {
				return err
			}
			jobs = append(jobs, job)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(jobs) == 0 {
		return nil, errors.WithHint(errors.Newf("%s has no job in it", name), jobHint)
	}
	return jobs, nil
}

func readJob(n *yaml.Node) (*metadv1.JobSpec, error) {
	job := &metadv1.JobSpec{}
	err := fields{
		"name":                text(&job.Name),
		"parallelism":         parallelism(&job.Parallelism),
		"autoscale":           autoscale(&job.Autoscale),
		"balance":             keyword(&job.Balance, metadv1.Balance_value, "BALANCE_"),
		"vnodes":              count(&job.Vnodes),
		"hash":                keyword(&job.Hash, metadv1.Hash_value, "HASH_"),
		"placement":           labels(&job.Placement),
		"deploy":              keyword(&job.Deploy, metadv1.Deploy_value, "DEPLOY_"),
		"max_concurrent":      count(&job.MaxConcurrent),
		"split_batch":         count(&job.SplitBatch),
		"checkpoint_interval": duration(&job.CheckpointInterval),
		"fragments":           list(&job.Fragments, readFragment),
		"edges":               list(&job.Edges, readEdge),
	}.read("a job", n)
	switch {
	case err != nil:
		return nil, err
	case job.Name == "":
		return nil, errorAt(n.Line, jobHint, "the job has no name")
	case len(job.Fragments) == 0:
		return nil, errorAt(n.Line, jobHint, "the job has no fragments")
	}
	return job, nil
}

func readFragment(n *yaml.Node) (*metadv1.FragmentSpec, error) {
	f := &metadv1.FragmentSpec{}
	var raw []byte
	err := fields{
		"name":          text(&f.Name),
		"operator":      text(&f.Operator),
		"config":        config(&f.Config),
		"config_base64": rawConfig(&raw),
		"source":        boolean(&f.Source),
		"distribution":  keyword(&f.Distribution, metadv1.Distribution_value, "DISTRIBUTION_"),
		"parallelism":   parallelism(&f.Parallelism),
	}.read("a fragment", n)
	switch {
	case err != nil:
		return nil, err
	case f.Name == "":
		return nil, errorAt(n.Line, "Give it one, as in {name: count}.", "the fragment has no name")
	case raw != nil && f.Config != nil:
		return nil, errorAt(n.Line, "Keep one of the two.", "the fragment has both config and config_base64")
	case raw != nil:
		f.Config = raw
	}
	return f, nil
}

func readEdge(n *yaml.Node) (*metadv1.EdgeSpec, error) {
	e := &metadv1.EdgeSpec{}
	err := fields{
		"from": text(&e.From),
		"to":   text(&e.To),
		"type": keyword(&e.Type, metadv1.EdgeType_value, "EDGE_TYPE_"),
	}.read("an edge", n)
	if err == nil && (e.From == "" || e.To == "") {
		err = errorAt(n.Line, "Write it as {from: words, to: count}.", `the edge needs both "from" and "to"`)
	}
	return e, err
}

func parallelism(to *string) reader {
	return func(name string, n *yaml.Node) error {
		if word := spelling.Fold(n.Value); word == "adaptive" || word == "load" {
			*to = word
			return nil
		}
		v, err := integer(name, n, 0, math.MaxUint32)
		if err != nil {
			return wrongValue(name, n, `"adaptive" or a whole number`, "Write adaptive to use every slot, load to follow the load, or a number of actors such as 4.")
		}
		*to = strconv.FormatInt(v, 10)
		return nil
	}
}

func labels(to *map[string]string) reader {
	return func(name string, n *yaml.Node) error {
		*to = map[string]string{}
		return eachEntry(name, n, func(key, value *yaml.Node) error {
			if value.Kind != yaml.ScalarNode || isNull(value) {
				return wrongValue("the label "+quote(key.Value), value, "text", "Write it as {zone: a}.")
			}
			(*to)[key.Value] = value.Value
			return nil
		})
	}
}
