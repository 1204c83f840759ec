package server

import (
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/cockroachdb/errors"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator"
)

// errPartlyApplied marks the failure of one step of a request whose earlier steps have been applied.
var errPartlyApplied = errors.New("partly applied")

// ApplyJobs has the coordinator rehearse all the steps, and then submits each as a request of its own.
// So each holds only its own dataflow, and a retry finds the steps that are left.
func (s jobService) ApplyJobs(ctx context.Context, r *metadv1.ApplyJobsRequest) (*metadv1.Outcome, error) {
	rehearsed, err := s.submit(ctx, &metadv1.ApplyJobsRequest{
		Specs: r.GetSpecs(), Set: r.GetSet(), Prune: r.GetPrune(), AllowStateLoss: r.GetAllowStateLoss(), DryRun: true,
	})
	if err != nil || r.GetDryRun() {
		return rehearsed, err
	}
	specs := map[string]*metadv1.JobSpec{}
	for _, spec := range r.GetSpecs() {
		specs[spec.GetName()] = spec
	}
	all := &metadv1.Outcome{Revision: rehearsed.GetRevision(), Differences: rehearsed.GetDifferences()}
	for _, d := range rehearsed.GetDifferences() {
		step := stepOf(r, d, specs[d.GetName()])
		if step == nil {
			continue
		}
		done, err := s.submit(ctx, step)
		if err == nil && done.GetRevision() < rehearsed.GetRevision() { // the answer is from a receipt, and the job has changed since
			err = catalog.Refuse(catalog.ErrExists, "give each apply an id of its own", "request id %q was used for an earlier change to it", r.GetRequestId())
		}
		if err != nil {
			return nil, failedStep(err, d.GetName(), all.GetJobs())
		}
		all.Revision, all.Jobs = done.GetRevision(), append(all.Jobs, done.GetJobs()...)
		all.Notes, all.Warnings = append(all.Notes, done.GetNotes()...), append(all.Warnings, done.GetWarnings()...)
	}
	return all, nil
}

// stepOf returns the request that removes a difference, or nil if there is none.
func stepOf(r *metadv1.ApplyJobsRequest, d *metadv1.JobDifference, spec *metadv1.JobSpec) coordinator.Request {
	var id string
	if r.GetRequestId() != "" {
		// A step's id starts as the caller's does, so that the caller recognises it in an error.
		sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %d", r.GetRequestId(), d.GetName(), d.GetAction()))
		id = fmt.Sprintf("%.20s/%x", r.GetRequestId(), sum[:16])
	}
	switch d.GetAction() {
	case metadv1.JobAction_JOB_ACTION_CREATE:
		return &metadv1.CreateJobRequest{Spec: spec, Set: r.GetSet(), RequestId: id}
	case metadv1.JobAction_JOB_ACTION_UPDATE:
		return &metadv1.UpdateJobRequest{Spec: spec, AllowStateLoss: r.GetAllowStateLoss(), RequestId: id}
	case metadv1.JobAction_JOB_ACTION_DROP:
		return &metadv1.DropJobRequest{Job: d.GetName(), RequestId: id}
	default:
		return nil
	}
}

func failedStep(err error, job string, changed []*metadv1.JobName) error {
	if err = errors.Wrapf(err, "job %s", job); len(changed) == 0 {
		return err
	}
	return errors.WithHintf(errors.Mark(err, errPartlyApplied),
		"the jobs up to %s were applied, and those after %s were not; apply again to go on", changed[len(changed)-1].GetName(), job)
}

func (s jobService) ExportJob(_ context.Context, r *metadv1.ExportJobRequest) (*metadv1.JobSpec, error) {
	view, err := s.view()
	if err != nil {
		return nil, err
	}
	j, err := view.Catalog.FindJob(r.GetJob())
	if err != nil {
		return nil, err
	}
	return view.Spec(j), nil
}
