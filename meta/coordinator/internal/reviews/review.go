package reviews

import (
	"fmt"
	"slices"
	"strings"

	"github.com/metad/metad/catalog"
	"github.com/metad/metad/meta/coordinator/internal/quote"
)

// A Review is the questions about one plan, and what has come of them.
type Review struct {
	asker     Asker
	inquiries []*inquiry
}

// Pending reports whether a question is still open.
func (r *Review) Pending() bool {
	return slices.ContainsFunc(r.inquiries, func(in *inquiry) bool { return in.result == open })
}

// Covers reports whether the review holds for the questions of a new plan for the same request.
// A nil Review covers none.
func (r *Review) Covers(questions []Question) bool {
	return r != nil && slices.EqualFunc(r.inquiries, questions, func(in *inquiry, q Question) bool { return in.sameAs(q) })
}

// Stands reports whether the sources that the review was about have listed as they had then. A listing
// raises no revision, so the plan's own acceptance cannot tell. A nil Review stands.
func (r *Review) Stands(head *catalog.Catalog) bool {
	return r == nil || !slices.ContainsFunc(r.inquiries, func(in *inquiry) bool { return !in.sameListings(head.Job(in.before.ID)) })
}

// Findings are what the answer to a request should add about its review.
type Findings struct{ Notes, Warnings []string }

// Conclude returns the findings of a review that is over, or the refusal of its request.
func (r *Review) Conclude(allowStateLoss bool) (Findings, error) {
	var f Findings
	for _, in := range r.inquiries {
		conclude := f.addVerdict
		if in.result != judged {
			conclude = f.addSilence
		}
		if err := conclude(in, allowStateLoss); err != nil {
			return Findings{}, err
		}
	}
	return f, nil
}

func (f *Findings) addVerdict(in *inquiry, allowStateLoss bool) error {
	if text := in.verdict.GetError(); text != "" {
		return catalog.Refuse(catalog.ErrForbidden, "nothing has changed; mend the job or that worker, then try again",
			"worker %s cannot run job %s: %s", in.judge, in.after.Name, quote.Error(text, in.configs()))
	}
	reasons := map[catalog.FragmentID]string{}
	for _, loss := range in.verdict.GetLosses() {
		reasons[catalog.FragmentID(loss.GetFragmentId())] = loss.GetReason()
	}
	var lost []string
	for _, fragment := range in.before.Fragments {
		if reason, loses := reasons[fragment.ID]; loses && in.after.Fragment(fragment.ID) != nil {
			if len(lost) < maxNamed { // only these are shown, and hiding configs takes time
				reason = quote.Error(reason, in.configs())
			}
			lost = append(lost, fmt.Sprintf("%s/%s (%s)", in.before.Name, fragment.Name, reason))
		}
	}
	switch {
	case len(lost) == 0:
	case !allowStateLoss:
		return catalog.Refuse(catalog.ErrForbidden, "to go ahead and lose it, pass --allow-state-loss",
			"the update would lose the state of %s", abridge(lost))
	default:
		f.Notes = append(f.Notes, "this plan loses the state of "+abridge(lost))
	}
	return nil
}

// addSilence decides a question that got no verdict. Only a new operator is likely enough to lose state
// to be refused for that. Workers that do not review keep what they could always do.
func (f *Findings) addSilence(in *inquiry, allowStateLoss bool) error {
	var why string
	switch in.result {
	case incapable:
		why = fmt.Sprintf("its workers (%s) do not review changes", abridge(in.workers))
	case timedOut:
		why = fmt.Sprintf("its workers (%s) gave no answer within %v", abridge(in.workers), patience)
	default:
		why = "no worker that could run it is alive"
	}
	replaced := in.newOperator()
	if replaced == nil {
		if in.result != incapable {
			f.Warnings = append(f.Warnings, fmt.Sprintf("the change to job %s is unchecked: %s", in.before.Name, why))
		}
		return nil
	}
	doubt := fmt.Sprintf("%s/%s gets another operator, and may lose its state: %s", in.before.Name, replaced.Name, why)
	if in.result != incapable && !allowStateLoss {
		return catalog.Refuse(catalog.ErrForbidden, "try again when a worker can be asked, or pass --allow-state-loss", "%s", doubt)
	}
	f.Warnings = append(f.Warnings, doubt)
	return nil
}

// maxNamed is how many fragments or workers a message names.
const maxNamed = 5

func abridge(names []string) string {
	if len(names) > maxNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNamed], ", "), len(names)-maxNamed)
	}
	return strings.Join(names, ", ")
}
