package sim

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator"
)

// maxSavepoints bounds the names of a storm's savepoints, so that requests collide.
const maxSavepoints = 3

// savepointActs returns what clients do with savepoints and backups.
func (s *storm) savepointActs() []func() {
	acts, r := []func(){s.backUp}, s.requester
	for _, draw := range []func() coordinator.Request{r.save, r.save, r.rollBack, r.rollBack, r.rollBack, r.clone, r.deleteSavepoint, r.resumeAll} {
		acts = append(acts, func() { s.ask(draw()) })
	}
	return acts
}

func (r requester) anySavepoint() *catalog.Savepoint {
	return pick(r.dice, slices.Collect(r.store.catalog.Savepoints())...)
}

func (r requester) save() coordinator.Request {
	return &metadv1.CreateSavepointRequest{Job: r.anyJob().Name, Name: fmt.Sprint("p", r.between(1, maxSavepoints))}
}

func (r requester) deleteSavepoint() coordinator.Request {
	return &metadv1.DeleteSavepointRequest{Name: fmt.Sprint("p", r.between(1, maxSavepoints))}
}

func (r requester) resumeAll() coordinator.Request { return &metadv1.ResumeAllJobsRequest{} }

func (r requester) rollBack() coordinator.Request {
	savepoint := r.anySavepoint()
	if savepoint == nil {
		return r.save()
	}
	if r.oneIn(5) { // to race with the rollback
		r.after(r.upTo(10*ms), func() { r.ask(&metadv1.DeleteSavepointRequest{Name: savepoint.Name}) })
	}
	return &metadv1.RollbackJobRequest{Job: pick(r.dice, savepoint.JobNames()...), Savepoint: savepoint.Name, Force: r.oneIn(4), DryRun: r.oneIn(12)}
}

// clone creates a job from a savepoint, with some definition that the saved job has had.
func (r requester) clone() coordinator.Request {
	savepoint := r.anySavepoint()
	if savepoint == nil {
		return r.save()
	}
	saved := pick(r.dice, savepoint.JobNames()...)
	var specs []*metadv1.JobSpec
	for _, c := range r.calls {
		if defined, ok := c.request.(defining); ok && defined.GetSpec().GetName() == saved {
			specs = append(specs, defined.GetSpec())
		}
	}
	spec := proto.CloneOf(pick(r.dice, specs...))
	spec.Name, spec.Parallelism = r.anyJobName(), r.anyPolicy()
	if r.oneIn(3) { // to race with the creation
		r.after(r.upTo(10*ms), func() { r.ask(&metadv1.DeleteSavepointRequest{Name: savepoint.Name}) })
	}
	return &metadv1.CreateJobRequest{Spec: spec, FromSavepoint: savepoint.Name + "/" + saved, AllowStateLoss: !r.oneIn(4)}
}

// backUp has the leader pin a backup. Most are confirmed a little later.
func (s *storm) backUp() {
	s.beginBackup()
	if !s.oneIn(4) {
		s.after(s.upTo(300*ms), s.confirmBackup)
	}
}

func (w *world) beginBackup() {
	l := w.leader
	l.do(func() { l.post(coordinator.SnapshotWanted{}) })
}

// confirmBackup confirms the last backup that the store has.
func (w *world) confirmBackup() {
	backups := w.store.catalog.Backups()
	if len(backups) == 0 {
		return
	}
	last := backups[len(backups)-1]
	b := &metadv1.Backup{ClusterId: w.config.ClusterID, Revision: uint64(last.Revision), Epochs: map[uint32]uint64{}}
	for id, epoch := range last.Epochs {
		b.Epochs[uint32(id)] = uint64(epoch)
	}
	w.ask(&metadv1.ConfirmBackupRequest{Backup: b})
}

// letGo deletes every savepoint of a cluster at rest, and takes enough backups to pass all the earlier ones.
// At the next rest, no state of the storm may be left.
func (w *world) letGo() {
	for s := range w.store.catalog.Savepoints() {
		w.ask(&metadv1.DeleteSavepointRequest{Name: s.Name})
	}
	for i := 0; i < w.config.KeepBackups && len(w.store.catalog.Backups()) > 0; i++ {
		w.run(50 * ms)
		w.beginBackup()
		w.run(50 * ms)
		w.confirmBackup()
	}
}
