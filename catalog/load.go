package catalog

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/cockroachdb/errors"

	storedv1 "github.com/metad/metad/catalog/internal/stored/v1"
)

// LoadRecords returns the sealed catalog that these records, in any order, hold. With none it is New.
// It neither changes nor keeps them, and gives times in UTC.
//
// It skips nothing: a record that is damaged, missing or left over is an error that names its key.
func LoadRecords(records []Record) (*Catalog, error) {
	if len(records) == 0 {
		return New(), nil
	}
	p, err := newPile(records)
	if err != nil {
		return nil, err
	}
	l := loader{pile: p, catalog: New()}
	for _, step := range []func() error{l.format, l.header, l.workers, l.jobs, l.checkEdges, l.history, l.retained, l.checkAllTaken} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	l.catalog.stored = true
	l.catalog.Seal()
	return l.catalog, nil
}

type loader struct {
	*pile
	catalog *Catalog
	layouts layoutDecoder
}

func (l *loader) format() error {
	value, err := l.take(FormatKey)
	if err == nil && string(value) != strconv.Itoa(Format) {
		return damaged(FormatKey, errors.Newf("it says %.20q, but this release reads format %d", value, Format))
	}
	return err
}

func (l *loader) header() error {
	var m storedv1.Header
	if err := l.read(headerKey, &m); err != nil {
		return err
	}
	h, err := decodeHeader(&m)
	l.catalog.SetHeader(h)
	return damaged(headerKey, err)
}

func (l *loader) workers() error {
	var m storedv1.Worker
	return l.each(workerKeys, &m, func() (string, error) {
		w, err := decodeWorker(&m)
		if err != nil {
			return "", err
		}
		if other := l.catalog.WorkerNamed(w.Name); other != nil {
			return "", errors.Newf("worker %d is named %s too", other.ID, w.Name)
		}
		l.catalog.PutWorker(w)
		return workerKey(w.ID), nil
	})
}

// bareJobs returns the jobs without the parts that have records of their own.
func (l *loader) bareJobs() (jobs []*Job, err error) {
	var m storedv1.Job
	err = l.each(jobKeys, &m, func() (string, error) {
		j, err := decodeJob(&m)
		if err != nil {
			return "", err
		}
		jobs = append(jobs, j)
		return jobKey(j.ID), nil
	})
	return jobs, err
}

func (l *loader) jobs() error {
	jobs, err := l.bareJobs()
	if err != nil {
		return err
	}
	loads := loadDelta{}
	for _, j := range jobs {
		if other := l.catalog.JobNamed(j.Name); other != nil {
			return damaged(jobKey(j.ID), errors.Newf("job %d is named %s too", other.ID, j.Name))
		}
		if err := l.jobParts(j); err != nil {
			return err
		}
		l.catalog.putJob(j, loads)
	}
	l.catalog.addLoads(loads)
	return nil
}

func (l *loader) jobParts(j *Job) error {
	var commit storedv1.Commit
	if err := l.read(commitKey(j.ID), &commit); err != nil {
		return err
	}
	j.Committed, j.CommittedAt = Epoch(commit.Epoch), decodeTime(commit.Time)
	for _, f := range j.Fragments {
		if err := l.fragmentParts(f, j.VNodes); err != nil {
			return errors.Wrapf(err, "fragment %s of %q", f.Name, jobKey(j.ID))
		}
	}
	return nil
}

func (l *loader) fragmentParts(f *Fragment, vnodes int) (err error) {
	var config storedv1.Config
	var layout storedv1.Layout
	if err := cmp.Or(l.read(configKey(f.ID), &config), l.read(layoutKey(f.ID), &layout)); err != nil {
		return err
	}
	f.Config = config.Config
	if f.Layout, err = l.layouts.decode(&layout, vnodes); err != nil {
		return damaged(layoutKey(f.ID), err)
	}
	if f.Source == nil {
		return nil
	}
	return l.source(f)
}

func (l *loader) source(f *Fragment) error {
	var source storedv1.Source
	if err := l.read(sourceKey(f.ID), &source); err != nil {
		return err
	}
	*f.Source = decodeSource(&source)
	var m storedv1.Split
	err := l.each(splitKeys(f.ID), &m, func() (string, error) {
		s := decodeSplit(&m)
		if _, ok := f.Layout.Actor(s.Actor); !ok {
			return "", errors.Newf("its fragment has no actor %d", s.Actor)
		}
		f.Source.Splits = append(f.Source.Splits, s)
		return splitKey(f.ID, s.ID), nil
	})
	slices.SortFunc(f.Source.Splits, func(a, b Split) int { return cmp.Compare(a.ID, b.ID) }) // escaping reorders
	return err
}

func (l *loader) checkEdges() error {
	c := l.catalog
	for j := range c.Jobs() {
		for _, e := range j.Edges {
			if c.JobOf(e.From) == nil || c.JobOf(e.To) != j {
				return damaged(jobKey(j.ID), errors.Newf("the edge from fragment %d to %d leads from nowhere, or not into this job", e.From, e.To))
			}
		}
		if cycle := j.cycle(); cycle != nil {
			return damaged(jobKey(j.ID), errors.Newf("its edges form a cycle: %s", path(cycle, c.FragmentName)))
		}
	}
	if cycle := findCycle(c.jobs.Keys(), func(id JobID) []JobID { return c.upstreams(c.Job(id)) }); cycle != nil {
		slices.Reverse(cycle)
		return damaged(jobKey(cycle[0]), errors.Newf("it is in a cycle of jobs: %s", path(cycle, c.jobName)))
	}
	return nil
}

func (l *loader) history() error {
	var event storedv1.Event
	var receipt storedv1.Receipt
	var gone storedv1.Tombstone
	c := l.catalog
	return cmp.Or(
		l.each(eventKeys, &event, func() (string, error) {
			c.events.Set(event.Sequence, decodeEvent(&event))
			return eventKey(event.Sequence), nil
		}),
		l.each(receiptKeys, &receipt, func() (string, error) {
			r := decodeReceipt(&receipt)
			c.receipts.Set(r.ID, r)
			return receiptKey(r.ID), nil
		}),
		l.each(tombstoneKeys, &gone, func() (string, error) {
			id := FragmentID(gone.Fragment)
			if c.JobOf(id) != nil {
				return "", errors.Newf("fragment %s is not gone", c.FragmentName(id))
			}
			c.tombstones.Set(id, tombstone{heldSince: Revision(gone.HeldSince)})
			return tombstoneKey(id), nil
		}),
	)
}
