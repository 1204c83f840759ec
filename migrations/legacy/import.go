package legacy

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/catalog"
	format0 "github.com/metad/metad/migrations/legacy/internal/format0/v1"
	"github.com/metad/metad/workerslot"
)

// A Result is a converted store, and an account of it for people.
type Result struct {
	// Records are a whole store in the current format, sorted by key.
	Records            []catalog.Record
	Converted, LeftOut []string
	// Warnings say where the dump's records disagree, and which of them was believed.
	Warnings []string
}

// Import converts the output of: etcdctl get "" --prefix -w json
func Import(r io.Reader) (Result, error) {
	d, err := readDump(r)
	if err != nil {
		return Result{}, err
	}
	slices.SortStableFunc(d.workers, func(a, b keyed[*format0.Worker]) int { return cmp.Compare(a.value.Id, b.value.Id) })
	slices.SortStableFunc(d.jobs, func(a, b keyed[*format0.Job]) int { return cmp.Compare(a.value.Id, b.value.Id) })
	im := &importer{
		dump: d, catalog: catalog.New(), next: catalog.IDs{Job: 1, Fragment: 1, Actor: 1},
		units: map[uint32]workerslot.WorkerID{}, homes: map[uint32]*stage{}, stages: map[catalog.FragmentID]*stage{},
	}
	if err := im.convert(); err != nil {
		return Result{}, err
	}
	records := im.catalog.Seal().Write().Puts
	if _, err := catalog.LoadRecords(records); err != nil {
		return Result{}, errors.Newf("the dump gives a store that metad would refuse: %s", err.Error())
	}
	return Result{Records: records, Converted: im.converted, LeftOut: im.leftOut, Warnings: im.warnings}, nil
}

type importer struct {
	*dump
	catalog *catalog.Catalog
	next    catalog.IDs
	units   map[uint32]workerslot.WorkerID // as the workers' records have them
	stages  map[catalog.FragmentID]*stage
	homes   map[uint32]*stage // by actor
	drafts  []*catalog.Job    // in id order

	mappings, moved              int
	converted, leftOut, warnings []string
}

// A stage is a fragment in both formats.
type stage struct {
	*catalog.Fragment
	job    *catalog.Job
	old    *format0.Fragment
	key    string // of the job's record
	inputs []catalog.FragmentID
}

func (im *importer) convert() error {
	for _, w := range im.workers {
		if err := im.addWorker(w.value); err != nil {
			return broken(w.key, err)
		}
	}
	if err := im.straightenPlan(); err != nil {
		return broken(planKey, err)
	}
	for _, j := range im.jobs {
		if err := im.addJob(j.key, j.value); err != nil {
			return broken(j.key, errors.Wrapf(err, "job %d", j.value.Id))
		}
	}
	// Edges come last, as they lead into other jobs.
	for _, id := range descending(im.stages) {
		s := im.stages[id]
		if err := im.addOutputs(s); err != nil {
			return broken(s.key, errors.Wrapf(err, "job %d: fragment %d", s.job.ID, id))
		}
	}
	for _, id := range descending(im.stages) {
		im.reviewInputs(im.stages[id])
	}
	for _, j := range im.drafts {
		im.catalog.PutJob(j)
	}
	im.settleWorkers()
	header := im.catalog.Header()
	header.Revision, header.Reserved = catalog.Revision(im.revision), im.next
	im.catalog.SetHeader(header)
	im.account()
	return nil
}

// account puts the totals before the remarks on single records.
func (im *importer) account() {
	var edges, splits int
	for j := range im.catalog.Jobs() {
		edges += len(j.Edges)
	}
	for _, s := range im.stages {
		if s.Source != nil {
			splits += len(s.Source.Splits)
		}
	}
	totals := fmt.Sprintf("workers: %d, jobs: %d, fragments: %d, actors: %d, edges: %d, splits: %d",
		len(slices.Collect(im.catalog.Workers())), len(im.drafts), len(im.stages), len(im.homes), edges, splits)
	im.converted = slices.Insert(im.converted, 0, totals)
	if im.moved > 0 {
		im.notef("actors that an unfinished migration plan has moved: %d", im.moved)
	}
	im.leftOut = slices.Insert(im.leftOut, 0,
		fmt.Sprintf("parallel units: %d", len(im.units)),
		fmt.Sprintf("stored vnode mappings, which all agree with their actors: %d", im.mappings),
		fmt.Sprintf("records of other kinds: %d", im.ignored),
		"the operators' plans and their state")
}

func (im *importer) notef(format string, args ...any) {
	im.converted = append(im.converted, fmt.Sprintf(format, args...))
}

func (im *importer) omitf(format string, args ...any) {
	im.leftOut = append(im.leftOut, fmt.Sprintf(format, args...))
}

// checkID refuses the ids that metad has no use for: zero is none, and the last leaves none to come.
func checkID(kind string, id uint32) error {
	if id == 0 || id == math.MaxUint32 {
		return errors.Newf("%s id %d is out of range", kind, id)
	}
	return nil
}

// descending sorts fragments from the sources to the sinks, since RisingWave numbers them the other way.
func descending[ID ~uint32, V any](fragments map[ID]V) []ID {
	return slices.SortedFunc(maps.Keys(fragments), func(a, b ID) int { return cmp.Compare(b, a) })
}
