package legacy

import (
	"cmp"
	"fmt"

	"github.com/cockroachdb/errors"

	"github.com/metad/metad/catalog"
	format0 "github.com/metad/metad/migrations/legacy/internal/format0/v1"
	"github.com/metad/metad/vnode"
)

const (
	stateInitial, stateCreating, stateCreated = 1, 2, 3
	distributionSingle, distributionHash      = 1, 2

	// firstEpoch is below any that a leader gives. A fragment has no state as of its first epoch,
	// so an imported job that is resumed starts empty, and its engine misses nothing.
	firstEpoch catalog.Epoch = 1
)

func (im *importer) addJob(key string, old *format0.Job) error {
	if err := checkID("job", old.Id); err != nil {
		return err
	}
	if catalog.JobID(old.Id) < im.next.Job {
		return errors.New("it has another record too")
	}
	im.reserveIDs(old)
	switch {
	case old.State == stateInitial:
		im.omitf("job %d, which never ran", old.Id)
		return nil
	case old.State != stateCreating && old.State != stateCreated:
		return errors.Newf("state %d is unknown", old.State)
	case len(old.Fragments) == 0:
		return errors.New("it has no fragments")
	case old.State == stateCreating:
		im.notef("job-%d was still being created", old.Id)
	}
	j := &catalog.Job{
		ID: catalog.JobID(old.Id), Name: fmt.Sprintf("job-%d", old.Id),
		Settings: catalog.Settings{VNodes: vnodeCount(old), SplitBatch: catalog.DefaultSplitBatch},
		State:    catalog.Suspended, Revision: catalog.Revision(im.revision), Run: 1, Committed: firstEpoch,
	}
	if err := im.setPolicy(j, old.Policy); err != nil {
		return err
	}
	for _, id := range descending(old.Fragments) {
		if err := im.addFragment(&stage{job: j, old: old.Fragments[id], key: key}, old); err != nil {
			return errors.Wrapf(err, "fragment %d", id)
		}
	}
	im.drafts = append(im.drafts, j)
	return im.checkSplitOwners(j, old)
}

// reserveIDs keeps new ids above a job's, even if it is left out.
func (im *importer) reserveIDs(old *format0.Job) {
	reserve(&im.next.Job, old.Id)
	for _, f := range old.Fragments {
		reserve(&im.next.Fragment, f.GetId())
		for _, a := range f.GetActors() {
			reserve(&im.next.Actor, a.Id)
		}
	}
}

func reserve[ID ~uint32](next *ID, used uint32) { *next = max(*next, ID(used+1)) }

// vnodeCount returns the length of one of the job's bitmaps. The others are held to it.
func vnodeCount(old *format0.Job) int {
	for _, id := range descending(old.Fragments) {
		for _, a := range old.Fragments[id].GetActors() {
			if n := bitCount(a.Bitmap.GetBody()); n > 0 && n <= vnode.MaxCount {
				return n
			}
		}
	}
	return vnode.DefaultCount
}

func (im *importer) setPolicy(j *catalog.Job, old *format0.Policy) error {
	switch fixed := int(old.GetFixed().GetParallelism()); {
	case old.GetAdaptive() != nil || old.GetAuto() != nil:
		j.Policy = catalog.Adaptive
	case old.GetFixed() == nil:
		j.Policy = catalog.Custom
	case fixed == 0:
		return errors.New("its parallelism is fixed at 0")
	case fixed > j.VNodes:
		j.Policy = catalog.Policy(j.VNodes)
		im.notef("%s has parallelism %d, not %d: each actor needs a vnode", j.Name, j.VNodes, fixed)
	default:
		j.Policy = catalog.Policy(fixed)
	}
	return nil
}

func (im *importer) addFragment(s *stage, job *format0.Job) (err error) {
	id, distribution := catalog.FragmentID(s.old.GetId()), s.old.GetDistribution()
	switch err := checkID("fragment", uint32(id)); {
	case err != nil:
		return err
	case im.stages[id] != nil:
		return errors.Newf("job %d has a fragment %d too", im.stages[id].job.ID, id)
	case distribution != distributionSingle && distribution != distributionHash:
		return errors.Newf("distribution %d is unknown", distribution)
	}
	s.Fragment = &catalog.Fragment{ID: id, Name: fmt.Sprintf("f%d", id), Single: distribution == distributionSingle, FirstEpoch: firstEpoch}
	if s.Layout, err = im.layout(s, job); err != nil {
		return err
	}
	im.stages[id], s.job.Fragments = s, append(s.job.Fragments, s.Fragment)
	return cmp.Or(im.checkMapping(s, job), im.addSplits(s, job))
}
