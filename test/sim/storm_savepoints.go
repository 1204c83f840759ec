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
	acts := []func(){s.backUp}
	for _, draw := range []func() coordinator.Request{s.save, s.save, s.rollBack, s.rollBack, s.rollBack, s.clone, s.deleteSavepoint, s.resumeAll} {
		acts = append(acts, func() { s.ask(draw()) })
	}
	return acts
}

func (s *storm) anySavepoint() *catalog.Savepoint {
	return pick(s.dice, slices.Collect(s.store.catalog.Savepoints())...)
}

func (s *storm) save() coordinator.Request {
	return &metadv1.CreateSavepointRequest{Job: s.anyJob().Name, Name: fmt.Sprint("p", s.between(1, maxSavepoints))}
}

func (s *storm) deleteSavepoint() coordinator.Request {
	return &metadv1.DeleteSavepointRequest{Name: fmt.Sprint("p", s.between(1, maxSavepoints))}
}

func (s *storm) resumeAll() coordinator.Request { return &metadv1.ResumeAllJobsRequest{} }

func (s *storm) rollBack() coordinator.Request {
	savepoint := s.anySavepoint()
	if savepoint == nil {
		return s.save()
	}
	if s.oneIn(5) { // to race with the rollback
		s.after(s.upTo(10*ms), func() { s.ask(&metadv1.DeleteSavepointRequest{Name: savepoint.Name}) })
	}
	return &metadv1.RollbackJobRequest{Job: pick(s.dice, savepoint.JobNames()...), Savepoint: savepoint.Name, Force: s.oneIn(4), DryRun: s.oneIn(12)}
}

// clone creates a job from a savepoint, with some definition that the saved job has had.
func (s *storm) clone() coordinator.Request {
	savepoint := s.anySavepoint()
	if savepoint == nil {
		return s.save()
	}
	saved := pick(s.dice, savepoint.JobNames()...)
	var specs []*metadv1.JobSpec
	for _, c := range s.calls {
		if defined, ok := c.request.(defining); ok && defined.GetSpec().GetName() == saved {
			specs = append(specs, defined.GetSpec())
		}
	}
	spec := proto.CloneOf(pick(s.dice, specs...))
	spec.Name, spec.Parallelism = s.anyJobName(), s.anyPolicy()
	if s.oneIn(3) { // to race with the creation
		s.after(s.upTo(10*ms), func() { s.ask(&metadv1.DeleteSavepointRequest{Name: savepoint.Name}) })
	}
	return &metadv1.CreateJobRequest{Spec: spec, FromSavepoint: savepoint.Name + "/" + saved, AllowStateLoss: !s.oneIn(4)}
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
