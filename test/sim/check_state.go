package sim

import (
	"slices"
	"strings"

	metadv1 "github.com/metad/metad/api/metad/v1"
	"github.com/metad/metad/catalog"
)

// checkStateKept has an update lose a fragment's state only if it allows that. The exception is a job whose
// workers do not review, and then the answer warns of it.
func (a *audit) checkStateKept(w *write, r applied) {
	request, isUpdate := r.request.(*metadv1.UpdateJobRequest)
	was := w.before.JobNamed(request.GetSpec().GetName())
	if !isUpdate || request.GetAllowStateLoss() || was == nil || catalog.Revision(r.outcome.GetRevision()) != w.before.Header().Revision+1 {
		return // or else an earlier change in this write may have given the job other operators
	}
	warned := slices.ContainsFunc(r.outcome.GetWarnings(), func(warning string) bool { return strings.Contains(warning, "do not review") })
	for _, next := range request.GetSpec().GetFragments() {
		if f := was.FragmentNamed(next.GetName()); f != nil && losesState(f.Operator, next.GetOperator()) && !warned {
			a.failf(stateKept, "%s loses the state of %s/%s unasked", r.id, was.Name, f.Name)
		}
	}
}
