package catalog

import (
	"slices"
	"strings"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/internal/spelling"
)

func (b *builder) addEdges() error {
	joined := map[[2]FragmentID]bool{}
	for i, spec := range b.spec.Edges {
		e, err := b.edge(spec)
		if err != nil {
			return errors.Wrapf(err, "edges[%d]", i)
		}
		ends := [2]FragmentID{e.From, e.To}
		if joined[ends] {
			return Refuse(ErrInvalid, "remove one, or lead it through a fragment of its own",
				"edges[%d]: there is already an edge from %s to %s", i, spec.From, spec.To)
		}
		joined[ends] = true
		b.job.Edges = append(b.job.Edges, e)
	}
	return nil
}

func (b *builder) edge(spec EdgeSpec) (Edge, error) {
	upstream, from, err := b.start(spec.From)
	if err != nil {
		return Edge{}, errors.Wrap(err, "from")
	}
	to := b.named[spec.To]
	switch {
	case to == nil:
		return Edge{}, errors.Wrap(noFragment(ErrInvalid, b.job, spec.To), "to")
	case spec.Type < Hash || spec.Type > NoShuffle:
		return Edge{}, Refuse(ErrInvalid, "give hash, broadcast, simple or no_shuffle", "type %d is unknown", spec.Type)
	case from == to:
		return Edge{}, Refuse(ErrInvalid, "remove the edge: a job has no cycles", "fragment %s leads to itself", to.Name)
	case to.Source != nil:
		return Edge{}, Refuse(ErrInvalid, "remove the edge, or source: true", "to: %s is a source, and so can have no input", to.Name)
	}
	e := Edge{From: from.ID, To: to.ID, Type: spec.Type}
	switch {
	case e.Type == NoShuffle && upstream.VNodes != b.job.VNodes:
		return Edge{}, Refuse(ErrForbidden, "give both jobs the same vnodes, or use a hash edge",
			"no_shuffle needs equal vnode counts, but job %s has %d and job %s has %d",
			upstream.Name, upstream.VNodes, b.job.Name, b.job.VNodes)
	case e.Type == NoShuffle && upstream.Hash != b.job.Hash:
		return Edge{}, Refuse(ErrForbidden, "give both jobs the same hash, or use a hash edge",
			"no_shuffle needs equal hashes, but job %s has %s and job %s has %s", upstream.Name, upstream.Hash, b.job.Name, b.job.Hash)
	case upstream.State != b.job.State && !slices.Contains(b.old.Edges, e):
		return Edge{}, refuseStates(upstream, b.job)
	}
	return e, nil
}

// start resolves "fragment" or "job/fragment".
func (b *builder) start(ref string) (*Job, *Fragment, error) {
	jobName, name, qualified := strings.Cut(ref, "/")
	if !qualified {
		jobName, name = b.job.Name, ref
	}
	if jobName != b.job.Name {
		job, err := b.catalog.FindJob(jobName)
		if err != nil {
			return nil, nil, err
		}
		if job != b.old {
			if f := job.FragmentNamed(name); f != nil {
				return job, f, nil
			}
			return nil, nil, noFragment(ErrNotFound, job, name)
		}
	}
	if f := b.named[name]; f != nil {
		return b.job, f, nil
	}
	return nil, nil, noFragment(ErrInvalid, b.job, name)
}

func refuseStates(upstream, reader *Job) error {
	words := [...]string{Running: "running", Suspended: "suspended", Finished: "finished"}
	hint := "a finished job gives and takes no more records: create it anew"
	switch {
	case upstream.State == Suspended && reader.State == Running:
		hint = "first run: metad job resume " + upstream.Name
	case upstream.State == Running && reader.State == Suspended:
		hint = "first run: metad job resume " + reader.Name
	}
	return Refuse(ErrForbidden, hint, "from: job %s is %s, so a %s job cannot start to read it",
		upstream.Name, words[upstream.State], words[reader.State])
}

func noFragment(kind error, job *Job, name string) error {
	hint := "an edge leads from a fragment of this job, or from otherjob/fragment, to a fragment of this job"
	var names []string
	for _, f := range job.Fragments {
		names = append(names, f.Name)
	}
	if nearest, found := spelling.Nearest(name, names); found {
		hint = "did you mean " + nearest + "?"
	}
	return Refuse(kind, hint, "job %s has no fragment %.200q", job.Name, name)
}
